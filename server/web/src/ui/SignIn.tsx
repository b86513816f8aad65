import { useState } from "preact/hooks";
import { ApiError, request } from "../api";
import { token } from "../api/token";
import { Button, Field } from "./controls";
import { Icon } from "./Icon";
import { Notice } from "./layout";

const unknownKey = "That is not this amp's token, or a key of one of its projects.";

/** Says how to give the page the owner's token or a project's key, and takes a pasted one. */
export function SignIn({ to = "see history" }: { to?: string }) {
  const [pasted, setPasted] = useState("");
  const [failure, setFailure] = useState("");
  async function submit(event: Event) {
    event.preventDefault();
    try {
      const answer = await request("/api/whoami", { headers: { Authorization: `Bearer ${pasted.trim()}` } });
      if ((await answer.json()).verified) token.set(pasted.trim());
      else setFailure(unknownKey);
    } catch (error) {
      setFailure(error instanceof ApiError && error.status !== 401 ? error.message : unknownKey);
    }
  }
  return (
    <div class="state">
      <Icon name="lock" />
      <strong>Sign in to {to}</strong>
      <p>
        Run <code>amp open</code> in a terminal, or paste what <code>amp token</code> prints. On a team's hub, paste
        your project's key.
      </p>
      <form class="toolbar" onSubmit={submit}>
        <Field label="Token or key" grow>
          <input
            type="password"
            autocomplete="off"
            required
            value={pasted}
            onInput={(event) => setPasted(event.currentTarget.value)}
          />
        </Field>
        <Button type="submit" variant="primary">
          Sign in
        </Button>
      </form>
      {failure && <Notice tone="danger">{failure}</Notice>}
    </div>
  );
}
