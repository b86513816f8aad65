import { href, route } from "../app/router";

/** The address of the board, or of one instance on it. It keeps the chosen host. */
export const liveHref = (id?: string) =>
  href(id ? ["live", id] : ["live"], { host: route.get().query.get("host") ?? "" });
