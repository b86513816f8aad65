import { LiveView } from "../live";
import { SessionsView } from "../sessions";
import { Button, Icon } from "../ui";
import { InsightView, UsageView } from "../usage";
import { href, useRoute } from "./router";
import { theme, toggleTheme } from "./theme";

const views = [
  { id: "live", label: "Live", View: LiveView },
  { id: "sessions", label: "Sessions", View: SessionsView },
  { id: "usage", label: "Usage", View: UsageView },
  { id: "insight", label: "Insight", View: InsightView },
];

export function App() {
  const [id = "live"] = useRoute().path;
  const view = views.find((each) => each.id === id);
  return (
    <>
      <header class="top">
        <a class="brand" href="#/live">
          <Icon name="pulse" />
          amp
        </a>
        <nav aria-label="Views">
          {views.map((each) => (
            <a key={each.id} href={href([each.id])} aria-current={each === view ? "page" : undefined}>
              {each.label}
            </a>
          ))}
        </nav>
        <Button
          variant="quiet"
          icon={theme.use() === "dark" ? "sun" : "moon"}
          aria-label="Switch theme"
          onClick={toggleTheme}
        />
      </header>
      <main>{view && <view.View />}</main>
    </>
  );
}
