import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { token } from "../api/token";
import { LiveView } from "../live";
import { connect, connection, label, live } from "../live/feed";
import { SessionsView } from "../sessions";
import { Badge, Button, Empty, Failure, Icon, Notice, Page } from "../ui";
import { InsightView, UsageView } from "../usage";
import { href, useRoute } from "./router";
import { theme, toggleTheme } from "./theme";
import { ticketRefused } from "./ticket";

const views = [
  { id: "live", name: "Live", View: LiveView },
  { id: "sessions", name: "Sessions", View: SessionsView },
  { id: "usage", name: "Usage", View: UsageView },
  { id: "insight", name: "Insight", View: InsightView },
];

export function App() {
  const [id = "live", subject] = useRoute().path;
  const view = views.find((each) => each.id === id);
  const place = id === "live" ? id : `${id}/${subject}`;
  useLayoutEffect(() => {
    scrollTo(0, 0);
  }, [place]);
  return (
    <>
      <Header current={view} />
      <main class="stack">
        <Notices />
        <Boundary key={id}>{view ? <view.View /> : <NotFound />}</Boundary>
      </main>
    </>
  );
}

function Header({ current }: { current?: (typeof views)[number] }) {
  const offline = connection.use() === "lost";
  const waiting = live.use()?.instances.filter(({ state, stale }) => state === "waiting" && !stale).length ?? 0;
  const daemon = label.use();
  const signedIn = token.use() !== "";
  const other = theme.use() === "dark" ? "light" : "dark";
  const count = offline ? "(offline) " : waiting ? `(${waiting}) ` : "";
  const title = `${count}${current?.name ?? "Not found"} · amp`;
  useLayoutEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <header class="top">
      <div class="row">
        <a class="brand" href="#/live">
          <Icon name="pulse" />
          amp
        </a>
        {daemon && <Badge>{daemon}</Badge>}
      </div>
      <nav aria-label="Views">
        {views.map((view) => (
          <a key={view.id} href={href([view.id])} aria-current={view === current ? "page" : undefined}>
            {view.name}
            {view.id === "live" && waiting > 0 && (
              <Badge tone="warn">
                {waiting}
                <span class="sr-only"> waiting</span>
              </Badge>
            )}
          </a>
        ))}
      </nav>
      <div class="row">
        {signedIn && (
          <Button variant="quiet" onClick={() => token.set("")}>
            Sign out
          </Button>
        )}
        <Button
          variant="quiet"
          icon={other === "dark" ? "moon" : "sun"}
          aria-label={`Use the ${other} theme`}
          onClick={toggleTheme}
        />
      </div>
      <span class="sr-only" aria-live="polite">
        {waiting > 0 && `${waiting} waiting for you`}
      </span>
    </header>
  );
}

function Notices() {
  const link = connection.use();
  const signedIn = token.use() !== "";
  const refused = ticketRefused.use();
  const [view = "live"] = useRoute().path;
  if (link === "lost") {
    return (
      <Notice tone="warn">
        <div class="page-head">
          <span>
            <strong>Reconnecting to amp.</strong> What you see may be out of date. If amp has stopped, run{" "}
            <code>amp start</code>.
          </span>
          <Button onClick={connect}>Try now</Button>
        </div>
      </Notice>
    );
  }
  if (signedIn) return null;
  if (refused)
    return (
      <Notice tone="warn">
        That sign-in link is used or has expired. <code>amp open</code> makes a new one.
      </Notice>
    );
  if (view !== "live" || link !== "live") return null;
  return (
    <Notice tone="accent">
      To halt, steer and see history, run <code>amp open</code> in a terminal.
    </Notice>
  );
}

/** Keeps a fault in one view from taking the rest of the page with it. */
function Boundary({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((fault) => reportError(fault));
  return error ? <Failure error={error} retry={retry} /> : children;
}

function NotFound() {
  return (
    <Page title="Not found">
      <Empty title="Nothing has this address">
        Go to <a href="#/live">Live</a>.
      </Empty>
    </Page>
  );
}
