// The answers of the audit API, as far as the page reads them. server/openapi_audit_*.yaml has every field.

export type Basis = "observed" | "forensic" | "transcript" | "self_reported" | "none";
export type Level = "low" | "medium" | "high";

export interface AuditEvent {
  id: string;
  seq: number;
  ts: string;
  kind: string;
  actor: { type: string; id?: string };
  scope?: Record<string, string>;
  payload: Record<string, unknown>;
  basis?: string;
}

export interface AuditLog {
  events: AuditEvent[];
  unvouched_event_ids?: string[];
}

export interface Split {
  context_tokens: number;
  output_tokens: number;
  unknown_tokens: number;
}

export interface Priced {
  estimated_cost_usd?: number;
  unpriced_calls?: number;
}

export interface TokenTotals extends Split, Priced {
  total_tokens: number;
  prompt_tokens: number;
  completion_tokens: number;
  unmeasured_calls?: number;
}

export interface IntentTokens extends TokenTotals {
  intent_id: string;
  intent_title: string;
  supporting_events: { checkpoint_event_id: string }[];
}

export interface TokenBreakdown {
  totals: TokenTotals;
  intent_breakdown: IntentTokens[];
}

export interface Agent extends Split, Priced {
  agent_id: string;
  label: string;
  synthetic: boolean;
  parent_agent_id?: string;
  status: "active" | "completed" | "failed";
  start_seq: number;
  token_total: number;
  deliverable_count: number;
  event_count: number;
  evidence_event_ids: string[];
}

export interface Handoff {
  edge_id: string;
  from_agent_id: string;
  to_agent_id: string;
  guessed?: boolean;
  handoff_status: "ok" | "timeout" | "failed";
  wait_ms: number;
  retry_count: number;
  evidence_event_ids: string[];
}

export interface Bottleneck {
  type: "verification_fail" | "cost_waste" | "handoff_wait" | "retry_loop";
  severity: Level;
  agent_id?: string;
  edge_id?: string;
  reason: string;
  evidence_event_ids: string[];
}

export interface SubagentGraph {
  nodes: Agent[];
  edges: Handoff[];
  critical_path: string[];
  bottlenecks: Bottleneck[];
  summary: Priced & { token_total: number; confidence: Level };
}

export interface Cited {
  basis: Basis;
  event_count: number;
  event_ids: string[];
}

export interface Outbound extends Cited {
  endpoint: string;
  endpoint_type: string;
  data_classes: string[];
  content_visibility: string;
  risk_level: Level;
  contact: "contacted" | "requested" | "named" | "blocked" | "loopback";
  requests: number;
  bytes_out: number;
  bytes_in: number;
  paths?: string[];
  asked_for?: string[];
  points: number;
}

export interface Finding extends Cited {
  id: string;
  severity: Level;
  title: string;
  summary: string;
  points: number;
  transparency_diff?: { before_excerpt?: string; after_excerpt?: string };
}

export interface Mode extends Cited {
  mode_id: string;
  status: "pass" | "fail" | "unknown";
  title: string;
  summary: string;
}

export interface HiddenCall extends Cited {
  ts: string;
  endpoint?: string;
  model: string;
  purpose: string;
  total_tokens: number | null;
  estimated_cost_usd: number | null;
}

export interface Credential extends Cited {
  endpoint: string;
  credential_kind: string;
  in: string;
}

export interface Sight extends Record<Exclude<Basis, "none">, number> {
  basis: Basis;
  not_seen: string;
  how_to_see: string;
}

export interface TrustView {
  summary: { verdict: Level; score: number; reasons: string[] };
  outbound_matrix: Outbound[];
  control_surface: Finding[];
  transparency_findings: Finding[];
  safety_modes: Mode[];
  hidden_model_calls: HiddenCall[];
  credentials_sent: Credential[];
  coverage: Record<"network" | "model_calls" | "tools" | "prompts", Sight>;
}

export interface Support {
  event_ids: string[];
  metadata: {
    bases: Basis[];
    credential_kinds?: string[];
    requests?: number;
    blocked?: number;
    named?: number;
    failed?: number;
    loopback?: boolean;
  };
}

export interface EvidenceNode extends Support {
  id: string;
  type: "prompt" | "endpoint" | "background_worker" | "memory_store" | "file" | "output";
  label: string;
  intent_id?: string;
}

export interface EvidenceEdge extends Support {
  id: string;
  from: string;
  to: string;
  type: string;
}

export interface EvidenceGraph {
  nodes: EvidenceNode[];
  edges: EvidenceEdge[];
}

export interface FollowUpArtifact {
  intent_id: string;
  intent_title: string;
  confidence: number;
  rule_template_id: string;
  features: { risk_score: number; efficiency_waste_score: number; stability_score: number };
  evidence_refs: { event_id: string; reason: string; file?: string }[];
  rule_spec: unknown;
  skill_draft: string;
  insufficient_evidence: boolean;
}

export interface FollowUp {
  artifacts: FollowUpArtifact[];
}
