import { useRef, useState } from "preact/hooks";
import { ApiError, request, type Session, saveFile, url, useRefresh, useResource } from "../api";
import { href } from "../app/router";
import { evidenceTabs } from "../evidence";
import {
  Button,
  Cost,
  Empty,
  Failure,
  formatCount,
  Loading,
  Notice,
  Page,
  plural,
  Tabs,
  Text,
  Time,
  Tokens,
} from "../ui";
import { REFRESH_MS, sessionPath } from "./load";
import { Byline, Count, Duration, lengthOf, Standing, titleOf, tokensOf } from "./parts";
import { Records } from "./Records";

const recordTabs = [
  { id: "conversation", label: "Conversation" },
  { id: "waterfall", label: "Waterfall" },
];

export function SessionPage({ id, tab }: { id: string; tab: string }) {
  const { session, error, reload } = useSession(id);
  const [exportError, setExportError] = useState<Error>();
  if (!session) {
    return (
      <Page title="Session" subtitle={<a href={href(["sessions"])}>All sessions</a>}>
        {error ? <Failure error={error} retry={reload} /> : <Loading />}
      </Page>
    );
  }

  const download = (path: string, extension: string) => {
    setExportError(undefined);
    request(path)
      .then(async (response) => saveFile(`${session.id}.${extension}`, await response.blob()))
      .catch(setExportError);
  };
  const actions = (
    <>
      <a class="button" href={href(["sessions"], { pick: session.uuid })}>
        Compare
      </a>
      <Button
        icon="download"
        title="The audit log, which any amp can import"
        onClick={() => download(`/api/sessions/${session.uuid}/export`, "session.json")}
      >
        Export
      </Button>
      <Button
        icon="download"
        title="Every stored record, as JSON lines"
        onClick={() =>
          download(url("/api/history/export", { session: session.uuid, agent: session.agent }), "records.jsonl")
        }
      >
        Records
      </Button>
    </>
  );
  const tabs = [...recordTabs, ...evidenceTabs].map((each) => ({ ...each, href: href(["sessions", id, each.id]) }));
  return (
    <Page
      title={<Text class="session-title">{titleOf(session)}</Text>}
      subtitle={<About session={session} />}
      actions={actions}
    >
      {exportError && (
        <Notice tone="danger">
          The export failed: <Text>{exportError.message}</Text>
        </Notice>
      )}
      {error instanceof ApiError && error.status >= 500 && (
        <Notice tone="warn">
          This may be out of date: <Text>{error.message}</Text>
        </Notice>
      )}
      <Figures session={session} />
      <Tabs label="Parts of the session" current={tab} tabs={tabs} />
      <Tab key={session.uuid} session={session} tab={tab} />
    </Page>
  );
}

/** Follows a session's totals while the page is in view, and keeps the last that came through an outage. */
function useSession(id: string) {
  const resource = useResource<Session>(sessionPath(id));
  const { data, error, loading, reload } = resource;
  const last = useRef<{ session?: Session; error?: Error }>({});
  if (!loading) {
    const outage = error instanceof ApiError && (error.status === 0 || error.status >= 500);
    last.current = { session: outage ? last.current.session : data, error };
  }
  useRefresh(resource, REFRESH_MS, !last.current.session);
  return { ...last.current, reload };
}

function Tab({ session, tab }: { session: Session; tab: string }) {
  if (recordTabs.some((each) => each.id === tab)) return <Records session={session} waterfall={tab === "waterfall"} />;
  const View = evidenceTabs.find((each) => each.id === tab)?.View;
  return View ? <View session={session} /> : <Empty title="No such tab">Choose one of those above.</Empty>;
}

function About({ session }: { session: Session }) {
  const origin = session.forkedFrom && session.forkedFrom + (session.host ? `@${session.host}` : "");
  return (
    <div class="row">
      <Standing session={session} />
      <span>
        <Byline of={[session.host, session.agent, session.project, session.branch, session.model, session.tenant]} /> ·{" "}
        <Time at={session.startedAt} absolute />
      </span>
      {origin && <a href={href(["sessions", origin])}>Forked from another session</a>}
    </div>
  );
}

function Figures({ session }: { session: Session }) {
  const { toolErrors, unmeasuredRequests } = session;
  const figures = [
    { name: "Cost", value: <Cost of={session} /> },
    {
      name: "Tokens",
      value: <Tokens count={tokensOf(session)} />,
      hint: unmeasuredRequests && `without ${plural(unmeasuredRequests, "call")}`,
    },
    { name: "Length", value: <Duration ms={lengthOf(session)} /> },
    { name: "Prompts", value: <Count session={session} of="prompts" /> },
    { name: "Model calls", value: formatCount(session.requests) },
    {
      name: "Tool calls",
      value: <Count session={session} of="toolCalls" />,
      hint: toolErrors && `${formatCount(toolErrors)} failed`,
    },
  ];
  return (
    <dl class="session-figures">
      {figures.map(({ name, value, hint }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <strong>{value}</strong> {hint ? <span class="muted small">({hint})</span> : null}
          </dd>
        </div>
      ))}
      <div class="session-id">
        <dt>Id</dt>
        <dd>
          <Text class="mono muted wrap">{session.id}</Text>
        </dd>
      </div>
    </dl>
  );
}
