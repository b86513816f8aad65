import type { ComponentChildren } from "preact";
import { ApiError, type Resource } from "../api";
import { Button } from "./controls";
import { SignIn } from "./SignIn";
import { Text } from "./values";

/** The children say what to do about it. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="state">
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function Loading({ children = "Loading…" }: { children?: ComponentChildren }) {
  return (
    <div class="state" role="status">
      {children}
    </div>
  );
}

/** Shows the cause of a failure or, for a missing token, how to sign in. */
export function Failure({ error, retry }: { error: Error; retry?(): void }) {
  const status = error instanceof ApiError ? error.status : undefined;
  if (status === 401) return <SignIn />;
  return (
    <div class="state" role="alert">
      <strong>{status === 404 ? "Not found" : "This could not be loaded"}</strong>
      <p>
        <Text>{error.message}</Text>
      </p>
      {status === 0 && (
        <p>
          Start it with <code>amp start</code>.
        </p>
      )}
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}

/** Draws a resource's data, or else its loading, error or no-token state. */
export function Loaded<T>({ resource, children }: { resource: Resource<T>; children(data: T): ComponentChildren }) {
  if (resource.error) return <Failure error={resource.error} retry={resource.reload} />;
  return resource.data === undefined ? <Loading /> : children(resource.data);
}
