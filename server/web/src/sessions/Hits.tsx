import type { ComponentChildren } from "preact";
import { href } from "../app/router";
import { baseName, Loaded, Time } from "../ui";
import { VirtualList } from "../ui/VirtualList";
import { snippetRuns } from "./highlight";
import { ListFoot } from "./ListFoot";
import { usePages } from "./load";
import { Byline, Marked } from "./parts";
import type { Hit } from "./types";

const labels: Partial<Record<Hit["kind"], string>> = { prompt: "Prompt", reply: "Reply", tool_call: "Tool call" };

/** What a search found. Each hit leads to its place in its conversation. */
export function Hits({ q, path, empty }: { q: string; path: string; empty: ComponentChildren }) {
  return (
    <Loaded resource={usePages<Hit>(path, "hits")}>
      {(pages) =>
        pages.items.length === 0 ? (
          empty
        ) : (
          <>
            <VirtualList
              key={path}
              class="browse-list"
              label="Search results"
              items={pages.items}
              itemKey={(_, index) => String(index)}
              estimate={60}
              onEnd={pages.more}
            >
              {(hit) => <HitRow hit={hit} q={q} />}
            </VirtualList>
            <ListFoot pages={pages} noun="hit" />
          </>
        )
      }
    </Loaded>
  );
}

function HitRow({ hit, q }: { hit: Hit; q: string }) {
  const to = href(["sessions", hit.sessionUuid, "conversation"], { event: hit.id, kind: hit.kind, q });
  return (
    <div class="hit">
      <a class={hit.kind === "tool_call" ? "row-link wrap mono" : "row-link wrap"} href={to}>
        <Marked runs={snippetRuns(hit)} />
      </a>
      <span class="muted small wrap">
        <strong>{labels[hit.kind] ?? "Note"}</strong> ·{" "}
        <Byline
          of={[
            hit.name,
            hit.subagent && "subagent",
            hit.host,
            hit.agent,
            baseName(hit.project),
            hit.session.slice(0, 8),
          ]}
        />{" "}
        · <Time at={hit.time} />
      </span>
    </div>
  );
}
