import { useEffect, useRef, useState } from "preact/hooks";
import type { Session } from "../api";
import { setQuery, useRoute } from "../app/router";
import { Badge, Field, formatCount, formatDuration, Text, Unknown, visible } from "../ui";
import type { Run } from "./highlight";

export const titleOf = (session: Session) =>
  session.title || session.firstPrompt || `Session ${session.id.slice(0, 13)}`;

/** The time from a session's first record to the end of its last. */
export function lengthOf({ startedAt, endedAt, reachedAt }: Session): number | undefined {
  const end = reachedAt ?? endedAt;
  return startedAt && end ? end - startedAt : undefined;
}

/** A session's tokens, unless none of its calls gave any. */
export const tokensOf = (session: Session) =>
  session.requests > (session.unmeasuredRequests ?? 0) ? session.totalTokens : undefined;

export function Duration({ ms }: { ms: number | undefined }) {
  return ms === undefined ? (
    <Unknown why="Its source gives no length" />
  ) : (
    <span class="num">{formatDuration(ms)}</span>
  );
}

/** A count of prompts or tool calls, which is unknown if only model calls are stored. */
export function Count({ session, of }: { session: Session; of: "prompts" | "toolCalls" | "toolErrors" }) {
  if (session.countsOnly) return <Unknown why="Only this session's model calls are stored" />;
  return <span class="num">{formatCount(session[of])}</span>;
}

/** Marks a session that is not simply over and well. */
export function Standing({ session }: { session: Session }) {
  return (
    <>
      {session.status === "active" && (
        <Badge tone="accent" title="Its last turn has not ended">
          Open
        </Badge>
      )}
      {session.status === "failure" && (
        <Badge tone="danger" title="Its last turn failed, or was interrupted or refused">
          Failed or stopped
        </Badge>
      )}
      {Boolean(session.loops) && (
        <Badge tone="warn" icon="loop">
          Looped
        </Badge>
      )}
    </>
  );
}

export function Marked({ runs }: { runs: Run[] }) {
  return <bdi>{runs.map(({ text, match }) => (match ? <mark>{visible(text)}</mark> : visible(text)))}</bdi>;
}

/** Names side by side, leaving out those that are empty. */
export function Byline({ of }: { of: (string | undefined)[] }) {
  return <>{of.filter(Boolean).map((name, i) => [i > 0 && " · ", <Text key={name}>{name}</Text>])}</>;
}

/** A search field whose text goes into the address when typing pauses. */
export function QueryField({ label, name, placeholder }: { label: string; name: string; placeholder: string }) {
  const inAddress = useRoute().query.get(name) ?? "";
  const [typed, setTyped] = useState<string>();
  const timer = useRef<number>();
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string) => {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      setQuery({ [name]: text }, { replace: inAddress !== "" });
      setTyped(undefined);
    }, 200);
  };
  return (
    <Field label={label} grow>
      <input
        type="search"
        maxLength={1000}
        placeholder={placeholder}
        value={typed ?? inAddress}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </Field>
  );
}
