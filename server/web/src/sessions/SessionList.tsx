import type { ComponentChildren } from "preact";
import type { Session } from "../api";
import { href, hrefWith, setQuery, useRoute } from "../app/router";
import { Button, baseName, Cost, formatCount, Loaded, Text, Time, Tokens, visible } from "../ui";
import { VirtualList } from "../ui/VirtualList";
import { ListFoot } from "./ListFoot";
import { usePages } from "./load";
import { Byline, Count, Duration, lengthOf, Standing, titleOf, tokensOf } from "./parts";

/** The session that was last opened, so that Back returns to its row. */
let opened: { path: string; uuid: string } | undefined;

/** The sessions that are chosen for comparing. */
export const picksOf = (query: URLSearchParams) => (query.get("pick") ?? "").split(",").filter(Boolean).slice(0, 2);

export function SessionList({ path, empty }: { path: string; empty: ComponentChildren }) {
  const picks = picksOf(useRoute().query);
  const resource = usePages<Session>(path, "sessions", { follow: true });
  const toggle = (uuid: string) => {
    const next = picks.includes(uuid) ? picks.filter((pick) => pick !== uuid) : [...picks.slice(0, 1), uuid];
    setQuery({ pick: next.join() }, { replace: true });
  };
  return (
    <Loaded resource={resource}>
      {(pages) =>
        pages.items.length === 0 ? (
          empty
        ) : (
          <>
            <div class="session-row session-head" aria-hidden="true">
              <span />
              <span>Session</span>
              <span class="wide">Prompts</span>
              <span class="wide">Tool calls</span>
              <span class="wide">Length</span>
              <span class="wide">Tokens</span>
              <span>Cost</span>
              <span class="session-when">Last active</span>
            </div>
            <VirtualList
              key={path}
              class="browse-list"
              label="Sessions"
              items={pages.items}
              itemKey={(session) => session.uuid}
              estimate={56}
              reveal={opened?.path === path ? opened.uuid : undefined}
              onEnd={pages.more}
            >
              {(session) => <Row session={session} path={path} picked={picks.includes(session.uuid)} toggle={toggle} />}
            </VirtualList>
            <ListFoot pages={pages} noun="session">
              <span class="row">
                {picks.length < 2 && (picks.length ? "Tick one more to compare." : "Tick two to compare them.")}
                {picks.length > 0 && <Button onClick={() => setQuery({ pick: "" }, { replace: true })}>Untick</Button>}
                {picks.length === 2 && (
                  <a class="button primary" href={hrefWith({ view: "compare" })}>
                    Compare
                  </a>
                )}
              </span>
            </ListFoot>
          </>
        )
      }
    </Loaded>
  );
}

interface RowProps {
  session: Session;
  path: string;
  picked: boolean;
  toggle(uuid: string): void;
}

function Row({ session, path, picked, toggle }: RowProps) {
  const { uuid, toolErrors } = session;
  const remember = () => {
    opened = { path, uuid };
  };
  return (
    <div class="session-row">
      <label class="session-pick">
        <input type="checkbox" checked={picked} onChange={() => toggle(uuid)} />
        <span class="sr-only">Compare {visible(titleOf(session))}</span>
      </label>
      <div class="session-name">
        <div>
          <a class="truncate row-link" href={href(["sessions", uuid])} onClick={remember}>
            <Text>{titleOf(session)}</Text>
          </a>
          <Standing session={session} />
        </div>
        <span class="truncate muted small">
          <Byline of={[session.host, session.agent, baseName(session.project), session.branch, session.model]} />
        </span>
      </div>
      <Cell label="Prompts" class="wide">
        <Count session={session} of="prompts" />
      </Cell>
      <Cell label="Tool calls" class="wide">
        <Count session={session} of="toolCalls" />
        {toolErrors > 0 && <div class="small muted">{formatCount(toolErrors)} failed</div>}
      </Cell>
      <Cell label="Length" class="wide">
        <Duration ms={lengthOf(session)} />
      </Cell>
      <Cell label="Tokens" class="wide">
        <Tokens count={tokensOf(session)} />
      </Cell>
      <Cell label="Cost" class="session-cost">
        <Cost of={session} />
      </Cell>
      <Cell label="Last active" class="session-when muted">
        <Time at={session.endedAt} />
      </Cell>
    </div>
  );
}

function Cell({ label, class: className, children }: { label: string; class: string; children: ComponentChildren }) {
  return (
    <div class={className}>
      <span class="sr-only">{label}: </span>
      {children}
    </div>
  );
}
