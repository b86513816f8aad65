import { useState } from "preact/hooks";
import { ApiError, post } from "../api";
import { token } from "../api/token";
import { Button, Field, Notice, SignIn, Text } from "../ui";
import type { Instance } from "./types";

type Action = "halt" | "steer" | "resume";

const outcomes: Record<Action, string> = {
  halt: "Halted. A tool that is already running finishes first.",
  steer: "The hint goes to the model with its next step.",
  resume: "Resumed.",
};

/** Halt, steer and resume. A hint that was not taken stays in the box. */
export function Control({ instance }: { instance: Instance }) {
  const key = token.use();
  const [hint, setHint] = useState("");
  const [busy, setBusy] = useState(false);
  const [result, setResult] = useState<{ key: string; done?: Action; error?: Error }>();
  const { done, error } = result?.key === key ? result : { done: undefined, error: undefined };

  async function act(action: Action) {
    if (busy) return;
    setBusy(true);
    try {
      await post(`/api/instances/${encodeURIComponent(instance.id)}/${action}`, { hint });
      if (action === "steer") setHint("");
      setResult({ key, done: action });
    } catch (failure) {
      setResult({ key, error: failure as Error });
    }
    setBusy(false);
  }

  if (!key || (error instanceof ApiError && error.status === 401)) return <SignIn to="halt and steer" />;
  const halted = instance.halt !== undefined;
  return (
    <form
      class="stack tight"
      aria-busy={busy}
      onSubmit={(event) => {
        event.preventDefault();
        act("steer");
      }}
    >
      <Field label="Hint for the model">
        <textarea
          rows={3}
          required
          value={hint}
          placeholder="What should it do differently?"
          onInput={(event) => setHint(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
          }}
        />
      </Field>
      <div class="row">
        <Button type="submit" variant="primary" title="Ctrl+Enter">
          {halted ? "Steer and resume" : "Steer"}
        </Button>
        <Button
          icon={halted ? "play" : "pause"}
          variant={halted ? undefined : "danger"}
          disabled={!halted && !instance.haltable}
          onClick={() => act(halted ? "resume" : "halt")}
        >
          {halted ? "Resume" : "Halt"}
        </Button>
      </div>
      {error && (
        <Notice tone="danger">
          <Text>{error.message}</Text>
        </Notice>
      )}
      {done && halted === (done === "halt") && <Notice tone="ok">{outcomes[done]}</Notice>}
      {!instance.haltable && !error && (
        <p class="muted small">
          amp only watches this agent, so it cannot hold it. Start it with <code>amp run</code>, or run{" "}
          <code>amp hooks install</code>.
        </p>
      )}
    </form>
  );
}
