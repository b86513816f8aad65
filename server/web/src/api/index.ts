export * from "./client";
export { type Resource, useLoader, useResource } from "./resource";
export type * from "./types";
