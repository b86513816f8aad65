export * from "./client";
export { type Resource, useFresh, useLoader, useRefresh, useResource } from "./resource";
export type * from "./types";
