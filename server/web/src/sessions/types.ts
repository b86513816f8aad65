/** The shapes of the routes under /api/history, as far as these views use them. */

export interface SessionRecord {
  kind: "session" | "prompt" | "reply" | "model_call" | "tool_call" | "turn_end" | "status" | "quota" | "span" | "note";
  id?: string;
  parent?: string;
  subagent?: string;
  copied?: boolean;
  /** The set of places where it was seen, as bits. */
  source?: number;
  start?: string;
  end?: string;
  name?: string;
  text?: string;
  outcome?: "succeeded" | "failed" | "interrupted" | "denied";
  info?: { title?: string; role?: string };
  call?: {
    provider?: string;
    model?: string;
    purpose?: string;
    superseded?: boolean;
    /** Nanoseconds. */
    firstToken?: number;
    tokens?: { input?: number; cacheRead?: number; cacheWrite?: number; output?: number; reasoning?: number };
  };
  tool?: { input?: string; summary?: string; output?: string; exitCode?: number };
  span?: { id: string; parent?: string; name?: string; endGuessed?: boolean; attrs?: Record<string, unknown> };
  audit?: { id: string; payload?: Record<string, unknown> };
  attrs?: Record<string, string>;
  costUsd?: number;
}

export interface Hit {
  session: string;
  sessionUuid: string;
  host?: string;
  subagent?: string;
  agent: string;
  project: string;
  time: number;
  kind: SessionRecord["kind"];
  id: string;
  name?: string;
  snippet: string;
  matches: { start: number; end: number }[];
}
