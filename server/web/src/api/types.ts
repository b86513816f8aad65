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
  agent: string;
  tenant?: string;
  host?: string;
  title?: string;
  project: string;
  folder?: string;
  branch?: string;
  model?: string;
  version?: string;
  forkedFrom?: string;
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
