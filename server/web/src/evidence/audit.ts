import { useEffect, useRef } from "preact/hooks";
import { type Session, useResource } from "../api";
import { href, route } from "../app/router";

/** How many events an address names. The Trust View cites as many. */
const maxCited = 50;

/** Loads a session's audit log or, with a part such as "/trust", an analysis of it. */
export const useAudit = <T>(session: Session, part = "") => useResource<T>(`/api/sessions/${session.uuid}${part}`);

/** The same for a small analysis, which is loaded again whenever the session has grown. */
export function useFollowedAudit<T>(session: Session, part: string) {
  const resource = useAudit<T>(session, part);
  const extent = `${session.endedAt} ${session.totalTokens}`;
  const loaded = useRef(extent);
  useEffect(() => {
    if (resource.loading || loaded.current === extent) return;
    loaded.current = extent;
    resource.reload();
  }, [extent, resource.loading]);
  return resource;
}

export interface Citation {
  /** The statement that the events support. */
  about: string;
  ids: string[];
  /** How many there are, where `ids` has only some. */
  total?: number;
}

/** The present session's Events tab, open at one event or narrowed to several. */
export function citationHref({ about, ids, total = ids.length }: Citation): string {
  const path = [...route.get().path.slice(0, 2), "events"];
  if (total === 1) return href(path, { event: ids[0] });
  const cited = ids.slice(0, maxCited).map(encodeURIComponent).join(" ");
  return href(path, { about, total, cited });
}

export function readCitation(query: URLSearchParams): Required<Citation> {
  const encoded = query.get("cited")?.split(" ") ?? [];
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  const ids = encoded.map((id) => new URLSearchParams(`id=${id}`).get("id") ?? "");
  return { about: query.get("about") ?? "", ids, total: Number(query.get("total")) || ids.length };
}
