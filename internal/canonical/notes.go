package canonical

import (
	"cmp"
	"strconv"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// intervention begins the name of the guard's note of an action.
const intervention = string(event.TypeIntervention) + ":"

func (t *teller) tellNote(r event.Record) {
	attrs := r.Attrs
	switch r.Name {
	case event.NoteConnection:
		t.add(r, "network_egress", "system", t.egress(r)).Visibility = "raw"
	case event.NoteCredential:
		t.add(r, "credential_sent", "system", fields{"endpoint": attrs["host"], "credential_kind": attrs["kind"], "in": attrs["in"]})
	case event.NoteCapability:
		t.add(r, "capability_in_use", "system", fields{"type": attrs["type"], "name": attrs["name"]}.with("event", attrs["event"]))
	case event.NoteProxied:
		t.add(r, "proxy_coverage", "system", fields{"mode": attrs["mode"]})
	case event.NoteCompaction:
		t.add(r, "prompt_transform", "system", fields{"transform_type": "summary_rewrite", "source": "compaction"}.with("trigger", titleOf(r.Text)))
	case intervention + string(event.ActionHintSent):
		payload := fields{"transform_type": "policy_injection", "source": "amp", "opaque": false}
		t.add(r, "prompt_transform", "system", payload.with("after_excerpt", excerpt(r.Text, textRunes)).with("cause", attrs["cause"]).with("via", attrs["via"]))
	case intervention + string(event.ActionHalt), intervention + string(event.ActionTurnEnded):
		t.tellBlocker(r, r.Name[len(intervention):], "high")
	case string(event.TypeLoopDetected), event.NoteError:
		t.tellBlocker(r, r.Name, "medium")
	case string(event.TypeBudgetExceeded):
		if level := cmp.Or(event.BudgetLevel(attrs["level"]), event.BudgetExceeded); level == event.BudgetExceeded {
			t.tellBlocker(r, r.Name, "high")
		} else {
			t.tellBlocker(r, "budget_"+string(level), "low")
		}
	default:
		t.add(r, "note", "system", fields{"name": r.Name}.with("summary", excerpt(r.Text, textRunes))).Visibility = "debug"
	}
}

func (t *teller) tellBlocker(r event.Record, code, severity string) {
	t.add(r, "blocker", "system", fields{"code": code, "summary": cmp.Or(excerpt(r.Text, textRunes), code), "severity": severity})
}

// egress says of a connection's content only what the proxy could read.
func (t *teller) egress(r event.Record) fields {
	attrs := r.Attrs
	payload := fields{"endpoint": attrs["host"], "content_visibility": "unknown", "user_visible": false}.with("asked_for", attrs["askedFor"])
	for _, name := range []string{"transport", "method", "path", "provider"} {
		payload.with(name, attrs[name])
	}
	for name, attr := range map[string]string{"port": "port", "status": "status", "bytes_out": "bytesOut", "bytes_in": "bytesIn", "requests": "requests"} {
		if n, err := strconv.ParseInt(attrs[attr], 10, 64); err == nil {
			payload[name] = n
		}
	}
	for _, name := range []string{"blocked", "loopback"} {
		payload[name] = attrs[name] != "" && attrs[name] != "false"
	}
	if r.Parent == "" {
		return payload
	}
	payload["model_call"], payload["endpoint_type"] = r.Parent, "model_api"
	payload["data_classes"], payload["content_visibility"] = []string{"prompt"}, "full"
	call, known := t.calls[r.Parent]
	if payload["user_visible"] = !known || !t.isHidden(call); known {
		payload.with("purpose", call.Call.Purpose)
	}
	return payload
}
