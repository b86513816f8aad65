import { useEffect, useState } from "preact/hooks";
import { get } from "./client";
import { createStore } from "./store";
import { token } from "./token";

export interface Resource<T> {
  data?: T;
  error?: Error;
  loading: boolean;
  /** Loads again, and keeps the data meanwhile. */
  reload(): void;
}

/** Counts the times that amp has come back after an outage. */
export const reconnections = createStore(0);

/** GETs a path as JSON. A null path loads nothing. */
export function useResource<T>(path: string | null): Resource<T> {
  return useLoader(path, (signal) => get<T>(path ?? "", signal));
}

/** Runs `load` when the key or the token changes, and when amp comes back. One key's data never shows under another. */
export function useLoader<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>): Resource<T> {
  const [reloads, setReloads] = useState(0);
  const [result, setResult] = useState<{ subject: string; attempt: number; data?: T; error?: Error }>();
  const subject = `${token.use()} ${key}`;
  const attempt = reloads + reconnections.use();
  useEffect(() => {
    if (key === null) return;
    const abort = new AbortController();
    load(abort.signal).then(
      (data) => abort.signal.aborted || setResult({ subject, attempt, data }),
      (error) => abort.signal.aborted || setResult({ subject, attempt, error }),
    );
    return () => abort.abort();
  }, [subject, attempt]);
  const current = result?.subject === subject ? result : undefined;
  const loading = key !== null && current?.attempt !== attempt;
  return {
    data: current?.data,
    error: loading ? undefined : current?.error,
    loading,
    reload: () => setReloads((count) => count + 1),
  };
}

/** Loads a resource again at an interval while the page is in view, and when it comes back into view. */
export function useRefresh({ loading, reload }: Resource<unknown>, everyMs: number, paused = false): void {
  useEffect(() => {
    if (loading || paused) return;
    const refresh = () => document.hidden || reload();
    const timer = setInterval(refresh, everyMs);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [loading, paused]);
}

/** A resource that is never more than half a minute old. */
export function useFresh<T>(path: string | null): Resource<T> {
  const resource = useResource<T>(path);
  useRefresh(resource, 30_000);
  return resource;
}
