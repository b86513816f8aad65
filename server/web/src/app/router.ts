import { type Params, url } from "../api/client";
import { createStore } from "../api/store";

/** `#/sessions/ID/trust?event=7` has the path ["sessions", "ID", "trust"]. */
export interface Route {
  path: string[];
  query: URLSearchParams;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function read(): Route {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query.join("?")) };
}

export const route = createStore(read());
addEventListener("hashchange", () => route.set(read()));

export const useRoute = route.use;

export function href(path: string[], params?: Params): string {
  return url(`#/${path.map(encodeURIComponent).join("/")}`, params);
}

/** Goes to an address made by `href`. With `replace`, as while typing, Back skips the present one. */
export function navigate(to: string, { replace = false } = {}): void {
  if (to === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", to);
  route.set(read());
}

/** The present address with some parameters changed. An empty value removes one. */
export function hrefWith(params: Params): string {
  const { path, query } = route.get();
  return href(path, { ...Object.fromEntries(query), ...params });
}

export function setQuery(params: Params, options?: { replace?: boolean }): void {
  navigate(hrefWith(params), options);
}
