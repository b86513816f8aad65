import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { get, type Resource, type Session, url, useLoader, useRefresh, useResource } from "../api";
import { connection } from "../live/feed";
import { arrange, type Step } from "./steps";
import type { SessionRecord } from "./types";

/** A session's page reads no more records than this. An export has them all. */
export const MAX_RECORDS = 100_000;

export const REFRESH_MS = 5000;

export const sessionPath = (id: string) => `/api/history/sessions/${encodeURIComponent(id)}`;

export interface Pages<T> {
  items: T[];
  complete: boolean;
  more(): void;
  /** Why the next page did not come. */
  error?: Error;
}

/**
 * Reads a list a page at a time. The path has a query, and `field` names the list in a reply.
 * A list that is followed keeps up to date until a second page is read: a new first page would drop the reader's place.
 */
export function usePages<T>(path: string, field: string, { follow = false } = {}): Resource<Pages<T>> {
  type Page = Record<string, T[]> & { next?: string };
  const first = useResource<Page>(path);
  const [longer, setLonger] = useState<{ after: Page; items: T[]; next?: string; error?: Error }>();
  const pending = useRef<Page>();
  const after = first.data;
  const connected = connection.use() === "live";
  useRefresh(first, REFRESH_MS, !follow || !connected || !after || longer?.after === after);
  if (!after) return { ...first, data: undefined };

  const list =
    longer?.after === after ? longer : { after, items: after[field] ?? [], next: after.next, error: undefined };
  const more = async () => {
    if (!list.next || pending.current === after) return;
    pending.current = after;
    const grown = await get<Page>(`${path}&cursor=${encodeURIComponent(list.next)}`).then(
      (page) => ({ after, items: list.items.concat(page[field] ?? []), next: page.next }),
      (error: Error) => ({ ...list, error }),
    );
    if (pending.current !== after) return;
    pending.current = undefined;
    setLonger(grown);
  };
  return { ...first, data: { items: list.items, complete: !list.next, more, error: list.error } };
}

interface RecordPage {
  cursor?: string;
  next?: string;
  records: SessionRecord[];
}

export interface Steps {
  steps: Step[];
  /** While the first reading goes on, how many records have come. */
  progress?: number;
  /** Whether the session has more than MAX_RECORDS. */
  cut: boolean;
}

/** Reads a session's steps, and again when its totals change. The caller's key is the session's UUID. */
export function useSteps(session: Session): Resource<Steps> {
  const pages = useRef<RecordPage[]>([]).current;
  const [progress, setProgress] = useState(0);
  const version = [session.reachedAt, session.endedAt, session.totalTokens, session.toolErrors, session.status].join();
  const read = useRef(version);

  const resource = useLoader(session.uuid, async (signal) => {
    read.current = version;
    // A call of the last turn may have ended since, so that turn is read again.
    const lastTurn = pages.findLastIndex((page) => page.records.some((r) => r.kind === "prompt" && !r.subagent));
    let cursor = pages.splice(Math.max(0, lastTurn))[0]?.cursor;
    let count = pages.reduce((sum, page) => sum + page.records.length, 0);
    do {
      const page = await get<RecordPage>(url(`${sessionPath(session.uuid)}/records`, { limit: 1000, cursor }), signal);
      signal.throwIfAborted();
      pages.push({ ...page, cursor });
      cursor = page.next;
      count += page.records.length;
      if (cursor) setProgress(count);
    } while (cursor && count < MAX_RECORDS);
    return { steps: arrange(pages.flatMap((page) => page.records)), cut: Boolean(cursor) };
  });
  useEffect(() => {
    if (!resource.loading && read.current !== version) resource.reload();
  }, [version, resource.loading]);

  const begun = progress > 0;
  const beginning = useMemo(() => arrange(pages[0]?.records ?? []), [begun]);
  return { ...resource, data: resource.data ?? (begun ? { steps: beginning, progress, cut: false } : undefined) };
}
