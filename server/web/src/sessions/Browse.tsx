import { type Params, type UsagePage, url, useFresh, useIsHub } from "../api";
import { href, hrefWith, setQuery, useRoute } from "../app/router";
import { baseName, Card, Empty, Icon, Page, Select, visible, zone } from "../ui";
import { Hits } from "./Hits";
import { QueryField } from "./parts";
import { SessionList } from "./SessionList";
import "./browse.css";

const FILTERS = ["host", "agent", "project", "model", "branch", "since", "until"];

const periods = [
  { value: "", label: "All time" },
  { value: "today", label: "Today" },
  { value: "7d", label: "Last 7 days" },
  { value: "30d", label: "Last 30 days" },
  { value: "90d", label: "Last 90 days" },
];

const sorts = [
  { value: "", label: "Latest" },
  { value: "cost", label: "Cost" },
  { value: "tokens", label: "Tokens" },
];

const kinds = [
  { value: "", label: "Everything" },
  { value: "prompt", label: "Prompts" },
  { value: "reply", label: "Replies" },
  { value: "tool_call", label: "Tool calls" },
  { value: "note", label: "Notes" },
];

/** The list of sessions or, with a search, of its hits. */
export function Browse() {
  const { query } = useRoute();
  const param = (name: string) => query.get(name) ?? "";
  const isHub = useIsHub();
  const q = param("q").trim();
  const filter: Params = Object.fromEntries(FILTERS.map((name) => [name, param(name)]));
  const filtered = FILTERS.some(param);
  if (param("since") || param("until")) filter.tz = zone;
  const clear = filtered && <a href={href(["sessions"], { q, pick: param("pick") })}>Clear the filters</a>;

  const importLink = (
    <a class="button" href={hrefWith({ view: "import" })}>
      <Icon name="upload" />
      Import a log
    </a>
  );
  const noSessions = filtered ? (
    <Empty title="No session fits these filters">{clear}</Empty>
  ) : (
    <Empty title="No sessions yet">Work with a coding agent on this machine, or import a log from elsewhere.</Empty>
  );
  const noHits = (
    <Empty title="Nothing found">
      A hit has every word, so try fewer. Tools' output is not searched.{" "}
      {isHub && (
        <>
          Another host's text is here only if <code>forward.text</code> is set on that host.{" "}
        </>
      )}
      {clear}
    </Empty>
  );
  return (
    <Page title="Sessions" actions={importLink}>
      <search class="toolbar session-filters">
        <QueryField label="Search" name="q" placeholder="Prompts, replies and commands" />
        {(isHub || param("host")) && <Facet label="Host" name="host" />}
        <Facet label="Agent" name="agent" />
        <Facet label="Project" name="project" />
        <Facet label="Model" name="model" />
        <Facet label="Branch" name="branch" />
        <Period since={param("since")} until={param("until")} />
        {q ? (
          <Select label="Look in" value={param("kind")} options={kinds} onChange={(kind) => setQuery({ kind })} />
        ) : (
          <Select label="Sort by" value={param("sort")} options={sorts} onChange={(sort) => setQuery({ sort })} />
        )}
      </search>
      <Card flush>
        {q ? (
          <Hits
            q={q}
            path={url("/api/history/search", { ...filter, q, kind: param("kind"), limit: 100 })}
            empty={noHits}
          />
        ) : (
          <SessionList
            path={url("/api/history/sessions", { ...filter, sort: param("sort"), limit: 500 })}
            empty={noSessions}
          />
        )}
      </Card>
    </Page>
  );
}

/** A filter whose choices are the values that history has usage for. */
function Facet({ label, name }: { label: string; name: string }) {
  const value = useRoute().query.get(name) ?? "";
  const rows = useFresh<UsagePage>(url("/api/history/usage", { by: name })).data?.rows ?? [];
  const keys = [...new Set([value, ...rows.map((row) => row.key)])].filter(Boolean);
  const namesakes = (key: string) => keys.some((other) => other !== key && baseName(other) === baseName(key));
  const options = keys
    .map((key) => ({ value: key, label: visible(name === "project" && !namesakes(key) ? baseName(key) : key) }))
    .sort((a, b) => a.label.localeCompare(b.label));
  options.unshift({ value: "", label: "All" });
  return <Select label={label} value={value} options={options} onChange={(key) => setQuery({ [name]: key })} />;
}

/** An address may hold any period that the API takes, which then is one more choice. */
function Period({ since, until }: { since: string; until: string }) {
  const listed = !until && periods.some((period) => period.value === since);
  const other = { value: "other", label: visible(`${since || "the start"} to ${until || "now"}`) };
  return (
    <Select
      label="Period"
      value={listed ? since : other.value}
      options={listed ? periods : [...periods, other]}
      onChange={(value) => setQuery({ since: value, until: "" })}
    />
  );
}
