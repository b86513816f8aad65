import { useEffect, useMemo } from "preact/hooks";
import type { Session } from "../api";
import { href, hrefWith, setQuery, useRoute } from "../app/router";
import {
  Badge,
  Button,
  Card,
  Empty,
  Facts,
  Field,
  formatClock,
  formatCount,
  Loaded,
  Notice,
  plural,
  Select,
  Text,
  visible,
} from "../ui";
import { VirtualList } from "../ui/VirtualList";
import { readCitation, useAudit } from "./audit";
import { CopyButton } from "./CopyButton";
import { agentNames, type Entry, entriesOf, filterEvents, hasFailed, kindOf, sentence, summaryOf } from "./eventText";
import { BasisMark, bases } from "./parts";
import type { AuditEvent, AuditLog, Basis } from "./types";

/** How many characters of a payload are drawn. Copying takes it all. */
const maxPayload = 20_000;

export function EventsTab({ session }: { session: Session }) {
  const resource = useAudit<AuditLog>(session);
  return <Loaded resource={resource}>{(log) => <Log log={log} reload={resource.reload} />}</Loaded>;
}

/** The values that a field takes, as a Select's options. */
function optionsOf(values: (string | undefined)[], label = (value: string) => value) {
  const distinct = [...new Set(values)].filter((value) => value !== undefined).filter(Boolean);
  return [{ value: "", label: "All" }, ...distinct.sort().map((value) => ({ value, label: visible(label(value)) }))];
}

function Log({ log, reload }: { log: AuditLog; reload(): void }) {
  const { events } = log;
  const entries = useMemo(() => entriesOf(log), [log]);
  const { path, query } = useRoute();
  const param = (name: string) => query.get(name) ?? "";
  const citation = readCitation(query);
  const filter = {
    text: param("q"),
    kind: param("kind"),
    basis: param("basis"),
    agent: param("agent"),
    cited: citation.ids,
  };
  const shown = useMemo(() => filterEvents(entries, filter), [entries, JSON.stringify(filter)]);
  const options = useMemo(() => {
    const names = agentNames(events);
    return {
      kind: optionsOf(events.map(kindOf)),
      basis: optionsOf(
        entries.map(({ basis }) => basis),
        (basis) => bases[basis as Basis].label,
      ),
      agent: optionsOf(
        events.map((event) => event.scope?.agent_id),
        (id) => names.get(id) || id,
      ),
    };
  }, [events]);
  const selected = query.get("event") ?? undefined;
  // The list finds the row, but the list itself may be below the window's edge.
  useEffect(() => {
    document.querySelector(".audit-event.open")?.scrollIntoView({ block: "nearest" });
  }, [selected]);
  const wholeLog = href(path, { event: selected });
  const missing = selected !== undefined && !events.some((event) => event.id === selected);
  const count = plural(events.length, "event");

  return (
    <div class="stack">
      <div class="toolbar event-filters">
        <Field label="Find in events" grow>
          <input
            type="search"
            value={filter.text}
            onInput={(e) => setQuery({ q: e.currentTarget.value }, { replace: true })}
          />
        </Field>
        {(["kind", "basis", "agent"] as const).map((name) => (
          <Select
            key={name}
            label={sentence(name)}
            value={filter[name]}
            options={options[name]}
            onChange={(value) => setQuery({ [name]: value })}
          />
        ))}
      </div>
      {citation.ids.length > 0 && (
        <Notice tone="accent">
          {citation.total > citation.ids.length
            ? `${citation.ids.length} of the ${formatCount(citation.total)}`
            : "The"}{" "}
          events behind “<Text>{citation.about}</Text>”. <a href={wholeLog}>Show the whole log</a>
        </Notice>
      )}
      {missing && <Notice tone="warn">This session's log does not have the event that the address names.</Notice>}
      <Card
        title={
          <span role="status">{shown.length < events.length ? `${formatCount(shown.length)} of ${count}` : count}</span>
        }
        actions={
          <Button variant="quiet" icon="loop" onClick={reload}>
            Refresh
          </Button>
        }
        flush
      >
        {shown.length === 0 ? (
          <Empty title="No events match">
            <a href={wholeLog}>Clear the filters</a>
          </Empty>
        ) : (
          <VirtualList
            key={JSON.stringify(filter)}
            items={shown}
            itemKey={({ event }) => event.id}
            estimate={37}
            label="Events"
            reveal={selected}
          >
            {(entry) => <Row {...entry} open={entry.event.id === selected} />}
          </VirtualList>
        )}
      </Card>
    </div>
  );
}

function Row({ event, basis, open }: Entry & { open: boolean }) {
  return (
    <div class={open ? "audit-event open" : "audit-event"}>
      <a class="audit-line" href={hrefWith({ event: open ? null : event.id })} aria-expanded={open}>
        <span class="audit-seq num muted small">{event.seq}</span>
        <span class="audit-time num muted small">{formatClock(event.ts)}</span>
        <Text class="audit-kind truncate">{kindOf(event)}</Text>
        <span class="audit-summary truncate">
          {hasFailed(event) && <Badge tone="danger">Failed</Badge>} <Text>{summaryOf(event)}</Text>
        </span>
        <BasisMark basis={basis} />
      </a>
      {open && <Detail event={event} />}
    </div>
  );
}

function Detail({ event }: { event: AuditEvent }) {
  const payload = JSON.stringify(event.payload, null, 2);
  const { path } = useRoute();
  const tab = event.kind === "token_usage_checkpoint" ? "waterfall" : "conversation";
  const scope = Object.entries(event.scope ?? {}).map(([name, value]) => [
    visible(sentence(name)),
    <Text key={name}>{value}</Text>,
  ]);
  return (
    <div class="audit-detail">
      <Facts
        of={{
          Event: <Text>{event.id}</Text>,
          Time: <Text>{event.ts}</Text>,
          Actor: <Text>{[event.actor.type, event.actor.id].filter(Boolean).join(" ")}</Text>,
          ...Object.fromEntries(scope),
        }}
      />
      <div class="stack tight">
        <pre class="code-block">
          <Text>{payload.slice(0, maxPayload)}</Text>
        </pre>
        <div class="row">
          <a class="button" href={href([...path.slice(0, 2), tab], { event: event.id })}>
            Show in the {tab}
          </a>
          <CopyButton label="Copy as JSON" text={JSON.stringify(event, null, 2)} />
          {payload.length > maxPayload && (
            <span class="muted small">The payload is cut here. A copy has all of it.</span>
          )}
        </div>
      </div>
    </div>
  );
}
