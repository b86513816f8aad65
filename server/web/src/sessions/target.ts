import { useMemo } from "preact/hooks";
import { type Session, useResource } from "../api";
import { useRoute } from "../app/router";
import { findStep, type Step } from "./steps";

interface AuditEvent {
  id: string;
  ts: string;
  kind: string;
  payload: { response_id?: string; details?: { call_id?: string } };
}

const toldAs: Record<string, Step["kind"]> = { intent: "prompt", artifact_created: "reply", session_end: "turn_end" };

/** A derived event names its call. Any other has only its time, and leads to the step that was under way. */
function stepOf(steps: readonly Step[], { ts, kind, payload }: AuditEvent): Step | undefined {
  const call = payload.details?.call_id
    ? findStep(steps, payload.details.call_id, "tool_call")
    : findStep(steps, payload.response_id ?? "", "model_call");
  if (call) return call;
  const at = Date.parse(ts);
  const told = steps.filter((step) => step.kind !== "model_call");
  const then = told.filter((step) => step.start === at);
  const before = told.findLast(({ start }) => start !== undefined && start < at);
  return then.find((step) => step.kind === toldAs[kind]) ?? then[0] ?? before ?? told[0];
}

/** The step that `?event=` names, by the id of a record or of an audit event. */
export function useTarget(session: Session, steps: readonly Step[], complete: boolean) {
  const { query } = useRoute();
  const id = query.get("event") ?? "";
  const kind = query.get("kind") ?? "";
  const direct = useMemo(() => findStep(steps, id, kind), [steps, id, kind]);
  const indirect = complete && !direct && id !== "";
  const log = useResource<{ events: AuditEvent[] }>(indirect ? `/api/sessions/${session.uuid}` : null);
  const target = useMemo(() => {
    const event = log.data?.events.find((each) => each.id === id);
    return direct ?? (event && stepOf(steps, event));
  }, [direct, log.data, steps, id]);
  return { target, missing: id !== "" && complete && !log.loading && !target };
}
