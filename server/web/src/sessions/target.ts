import { useMemo } from "preact/hooks";
import { type Session, useResource } from "../api";
import { useRoute } from "../app/router";
import { findStep, type Step } from "./steps";

/** What follows the session's id in the id of an audit event that amp derived from a record. */
const DERIVED_MARK = ":0:";

interface AuditEvent {
  id: string;
  ts: string;
  kind: string;
  payload: { response_id?: string; details?: { call_id?: string } };
}

const toldAs: Record<string, Step["kind"]> = { intent: "prompt", artifact_created: "reply", session_end: "turn_end" };

/** A derived event names its call. Any other has only the time of its record. */
function stepOf(steps: readonly Step[], { ts, kind, payload }: AuditEvent): Step | undefined {
  if (payload.details?.call_id) return findStep(steps, payload.details.call_id, "tool_call");
  if (payload.response_id) return findStep(steps, payload.response_id, "model_call");
  const then = steps.filter((step) => step.start === Date.parse(ts));
  return then.find((step) => step.kind === toldAs[kind]) ?? then[0];
}

/** The step that `?event=` names, by the id of a record or of an audit event. */
export function useTarget(session: Session, steps: readonly Step[], complete: boolean) {
  const { query } = useRoute();
  const id = query.get("event") ?? "";
  const kind = query.get("kind") ?? "";
  const direct = useMemo(() => findStep(steps, id, kind), [steps, id, kind]);
  const derived = complete && !direct && id.includes(DERIVED_MARK);
  const log = useResource<{ events: AuditEvent[] }>(derived ? `/api/sessions/${session.uuid}` : null);
  const target = useMemo(() => {
    const event = log.data?.events.find((each) => each.id === id);
    return direct ?? (event && stepOf(steps, event));
  }, [direct, log.data, steps, id]);
  return { target, missing: id !== "" && complete && !log.loading && !target };
}
