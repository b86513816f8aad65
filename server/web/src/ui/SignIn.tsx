import { useState } from "preact/hooks";
import { ApiError, request } from "../api";
import { token } from "../api/token";
import { Button, Field } from "./controls";
import { Icon } from "./Icon";
import { Notice } from "./layout";

/** Says how to give the page the owner's token, and takes a pasted one. */
export function SignIn({ to = "see history" }: { to?: string }) {
  const [pasted, setPasted] = useState("");
  const [failure, setFailure] = useState("");
  async function submit(event: Event) {
    event.preventDefault();
    try {
      // Only the owner is given a ticket, whatever server.auth leaves open.
      await request("/api/tickets", { method: "POST", headers: { Authorization: `Bearer ${pasted.trim()}` } });
      token.set(pasted.trim());
    } catch (error) {
      setFailure(error instanceof ApiError && error.status !== 401 ? error.message : "That is not this amp's token.");
    }
  }
  return (
    <div class="state">
      <Icon name="lock" />
      <strong>Sign in to {to}</strong>
      <p>
        Run <code>amp open</code> in a terminal, or paste what <code>amp token</code> prints.
      </p>
      <form class="toolbar" onSubmit={submit}>
        <Field label="Token" grow>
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
