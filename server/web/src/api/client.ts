import { token } from "./token";

/** A failed request. The status is 0 when amp did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** Names the cause, for the few refusals that a client acts on. */
    readonly code?: string,
  ) {
    super(message);
  }
}

export type Params = Record<string, string | number | boolean | null | undefined>;

/** Adds a query to a path, leaving out empty values. */
export function url(path: string, params: Params = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value != null && value !== "") query.set(name, String(value));
  }
  const text = query.toString();
  return text ? `${path}?${text}` : path;
}

/** Sends a request with the token. Any reply but a 2xx throws an ApiError. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  if (token.get() && !headers.has("Authorization")) headers.set("Authorization", `Bearer ${token.get()}`);
  const response = await fetch(path, { cache: "no-store", ...init, headers }).catch(() => {
    throw new ApiError(0, "amp is not answering.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const cause = [body.error, body.detail, body.message].find((text) => typeof text === "string");
  throw new ApiError(response.status, cause ?? `amp answered ${response.status} ${response.statusText}.`, body.code);
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await request(path, { signal })).json();
}

export async function post<T>(path: string, body: unknown = {}, signal?: AbortSignal): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
}

/** Hands the browser a file to save. */
export function saveFile(name: string, content: Blob | string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
