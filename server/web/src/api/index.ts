export * from "./client";
export { localHost, useIsHub } from "./hosts";
export { type Resource, useFresh, useLoader, useRefresh, useResource } from "./resource";
export type * from "./types";
