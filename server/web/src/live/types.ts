// The live shapes of server/openapi.yaml, as far as the page reads them.
import type { Usage } from "../api";

export type State = "idle" | "thinking" | "executing" | "waiting" | "completed" | "stopped";
export type Reason = "permission" | "question" | "halted" | "interrupted" | "failed";

export interface ToolCall {
  id?: string;
  name: string;
  inputPreview: string;
  summary?: string;
  outputPreview?: string;
  timestamp: number;
  status: "pending" | "success" | "error";
  outcome?: string;
  exitCode?: number;
}

export interface Message {
  role: "user" | "assistant" | "system";
  contentPreview: string;
  timestamp: number;
}

export interface Subagent {
  id: string;
  role?: string;
  title?: string;
  state: State;
  totalTokens: number;
}

export interface Instance {
  id: string;
  displayName: string;
  projectPath?: string;
  sessionId?: string;
  /** The machine that forwards it to this hub. While that is silent the instance is stale. */
  host?: string;
  stale?: boolean;
  staleSince?: number;
  state: State;
  reason?: Reason;
  guessed?: boolean;
  stateChangedAt: number;
  haltable: boolean;
  halt?: { cause: "user" | "loop" | "budget"; summary?: string; since: number; loop?: Loop };
  title?: string;
  branch?: string;
  model?: string;
  activity?: string;
  subagents?: Subagent[];
  context?: { usedTokens: number; windowTokens?: number; percent?: number; guessed?: boolean };
  terminal?: { tty?: string; tmux?: string };
  stats: Usage & { usageKnown: boolean; requestCount: number; tokensPerMinute: number; burnUsdPerHour: number | null };
  session: { messages: Message[]; toolCalls: ToolCall[] };
}

export interface QuotaWindow {
  windowMinutes: number;
  usedPercent: number;
  resetsAt?: number;
}

export interface Quota {
  provider: string;
  plan?: string;
  windows: QuotaWindow[];
  readAt: number;
}

export interface Summary extends Usage {
  quota: Quota[];
}

export interface Loop {
  pattern: "repeat" | "cycle" | "same_error";
  summary: string;
  evidence: ToolCall[];
}

interface Envelope<Type, Data> {
  type: Type;
  seq: number;
  instanceId: string;
  timestamp: number;
  data: Data;
}

/** The events that tell something which an instance itself does not. */
export type Note =
  | Envelope<"loop_detected", Loop>
  | Envelope<"budget_exceeded", { summary: string }>
  | Envelope<"error", { message: string; fatal: boolean }>
  | Envelope<"intervention", { action: "halt" | "steer" | "resume" | "hint_sent" | "turn_ended"; text?: string }>;

export const noteTypes: string[] = ["loop_detected", "budget_exceeded", "error", "intervention"];
