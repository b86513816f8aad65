import { useState } from "preact/hooks";
import { useResource } from "../api";
import { href, hrefWith } from "../app/router";
import { Button, Card, Field, formatCount, Loaded, Notice, Page, plural, Select, Text } from "../ui";
import { type Imported, importLog } from "./importLog";

const formats = [
  { value: "auto", label: "Tell from the content" },
  { value: "claude_code_jsonl", label: "Claude Code transcript" },
  { value: "codex_jsonl", label: "Codex rollout" },
  { value: "claude_code_transcript", label: "Claude Code, as text" },
  { value: "cursor_raw", label: "Cursor, as text" },
];

export function Import() {
  // A log would be taken with no token, but then could not be opened, and would count as self-reported.
  const access = useResource("/api/history/status");
  return (
    <Page title="Import a log" subtitle={<a href={hrefWith({ view: "" })}>All sessions</a>}>
      <Loaded resource={access}>{() => <ImportForm />}</Loaded>
    </Page>
  );
}

function ImportForm() {
  const [files, setFiles] = useState<File[]>([]);
  const [pasted, setPasted] = useState("");
  const [format, setFormat] = useState("auto");
  const [mergeInto, setMergeInto] = useState("");
  const [results, setResults] = useState<Imported[]>([]);
  const [busy, setBusy] = useState(false);
  const logs = pasted.trim() ? [...files, new File([pasted], "Pasted text")] : files;

  const submit = async (event: Event) => {
    event.preventDefault();
    setBusy(true);
    setResults([]);
    for (const log of logs) {
      const result = await importLog(log, format, mergeInto.trim());
      setResults((earlier) => [...earlier, result]);
    }
    setBusy(false);
  };
  return (
    <form class="stack import" onSubmit={submit}>
      <Card>
        <div class="stack">
          <p class="muted">
            amp reads this machine's agents by itself. Import a log from elsewhere: a transcript of Claude Code or
            Codex, a conversation copied as text, or another amp's export. Importing a log twice adds nothing.
          </p>
          <Field label="Files: choose them, or drop them here">
            <input type="file" multiple onChange={(event) => setFiles([...(event.currentTarget.files ?? [])])} />
          </Field>
          <Field label="Or paste a log">
            <textarea class="mono" rows={6} value={pasted} onInput={(event) => setPasted(event.currentTarget.value)} />
          </Field>
          <div class="toolbar">
            <Select label="Format" value={format} options={formats} onChange={setFormat} />
            <Field label="Id of a session to join (optional)" grow>
              <input value={mergeInto} onInput={(event) => setMergeInto(event.currentTarget.value)} />
            </Field>
            <Button type="submit" variant="primary" icon="upload" disabled={busy || logs.length === 0}>
              {busy ? "Importing…" : "Import"}
            </Button>
          </div>
        </div>
      </Card>
      {results.map((result) => (
        <Result key={result} {...result} />
      ))}
    </form>
  );
}

function Result({ name, session, reply, error }: Imported) {
  const title = (
    <strong>
      <Text>{name}</Text>
    </strong>
  );
  if (!reply) {
    return (
      <Notice tone="danger">
        {title} was not imported: <Text>{error?.message}</Text>
      </Notice>
    );
  }
  const { inserted, skipped_duplicates: known, bad_line_count: bad, bad_lines = [], guidance } = reply;
  return (
    <Notice tone={bad ? "warn" : "ok"}>
      {title}: {inserted ? `${plural(inserted, "event")} added` : "nothing new"}
      {known ? `, ${formatCount(known)} already there` : ""}
      {bad ? `, ${plural(bad, "line")} skipped` : ""}.{" "}
      {reply.merge_strategy === "fingerprint_match" && "It joined a recorded session with a like prompt and time. "}
      {session && <a href={href(["sessions", session])}>Open the session</a>}
      {guidance && reply.session_id && (
        <p class="small">
          <Text>{guidance}</Text>
        </p>
      )}
      {bad_lines.slice(0, 10).map(({ line, error }) => (
        <p key={line} class="small">
          Line {line}: <Text>{error}</Text>
        </p>
      ))}
    </Notice>
  );
}
