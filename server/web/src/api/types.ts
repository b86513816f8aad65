// The shapes of server/openapi.yaml that several views share. Times are Unix milliseconds.

export interface Usage {
  inputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  outputTokens: number;
  reasoningTokens: number;
  totalTokens: number;
  costUsd: number | null;
  costKnown: boolean;
}

export interface Session extends Usage {
  id: string;
  /** Tells it from another agent's or tenant's session with the same id. */
  uuid: string;
  agent: string;
  tenant?: string;
  host?: string;
  title?: string;
  /** The start of the first prompt, if there is no title. */
  firstPrompt?: string;
  project: string;
  folder?: string;
  branch?: string;
  model?: string;
  version?: string;
  forkedFrom?: string;
  status: "active" | "success" | "failure" | "timeout";
  loops?: number;
  reachedAt?: number;
  startedAt?: number;
  endedAt?: number;
  prompts: number;
  toolCalls: number;
  toolErrors: number;
  /** Only model calls are stored, so prompts, toolCalls and toolErrors are unknown. */
  countsOnly?: boolean;
  requests: number;
  unmeasuredRequests?: number;
}

export interface UsageRow extends Usage {
  key: string;
  requests: number;
  unmeasuredRequests?: number;
}

export interface UsagePage {
  totals: Usage & { requests: number; unmeasuredRequests?: number; unpricedModels: string[] };
  rows: UsageRow[];
  prunedBefore?: number;
  next?: string;
}
