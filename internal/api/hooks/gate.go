package hooks

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

const (
	// HeldHeader is sent at once if the session is held, and the body when it is
	// let go. A reply that ends with no body lets nothing go: the daemon has gone.
	HeldHeader = "Amp-Held"
	// HeldCanEnd is the value of [HeldHeader] if an answer can end the agent's turn.
	HeldCanEnd = "can-end"
	// HeldCannotEnd is its value otherwise.
	HeldCannotEnd = "cannot-end"
	// AgainParameter marks a payload that was reported before, and still waits for its answer.
	AgainParameter = "again"

	// glance bounds a call of the gate that should not block, for a hold may
	// begin just after the gate has said that there is none.
	glance = 250 * time.Millisecond
)

// answer reports a hook, and then asks the gate, so that the hook that reveals
// a loop is the one that is held.
func (h *handler) answer(w http.ResponseWriter, r *http.Request, hook adapter.Hook) {
	if h.Gate == nil || hook.Origin.Unverified {
		hook.Step = adapter.HookStep{}
	}
	passage := adapter.Passage{
		Origin: hook.Origin, Subagent: hook.Subagent, Via: event.SourceHook,
		TakesHint: hook.Step.TakesHint, CannotEnd: hook.Step.CannotEnd || !hook.Step.Waits,
	}
	var admission adapter.Admission
	if hook.Step.Last { // Here the gate decides what there is to report.
		if admission = h.glanceAt(r.Context(), passage); admission.Hint != "" {
			hook.Records = slices.DeleteFunc(hook.Records, func(r event.Record) bool { return r.Kind == event.KindTurnEnd })
		}
	}
	answer := reply{OK: true, Event: hook.Event, InstanceID: h.report(hook)}

	w.Header().Set("Content-Type", "application/json")
	switch {
	case hook.Step.Waits:
		var err error
		if admission, err = h.await(r.Context(), w, passage); err != nil {
			if passage.CannotEnd {
				announceHold(w, passage)
				return
			}
			answer.Answer = hookformat.EndTurn(hook.Event, err.Error())
		}
	case hook.Step.TakesHint && !hook.Step.Last:
		admission = h.glanceAt(r.Context(), passage)
	}
	if admission.Hint == "" {
		if w.Header().Get(HeldHeader) == "" || r.Context().Err() == nil {
			_ = json.NewEncoder(w).Encode(answer) // it fails only if the client has gone
		}
		return
	}
	answer.Answer = hookformat.Hint(hook, admission.Hint)
	sent := r.Context().Err() == nil && json.NewEncoder(w).Encode(answer) == nil && http.NewResponseController(w).Flush() == nil
	admission.Settle(sent, "")
}

// glanceAt collects a hint for a hook that must not wait.
func (h *handler) glanceAt(ctx context.Context, p adapter.Passage) adapter.Admission {
	if h.Gate.Holds(p) {
		return adapter.Admission{}
	}
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	admission, _ := h.Gate.Admit(ctx, p) // A refusal is left to a hook that waits.
	return admission
}

// await asks the gate, and tells the client first if that means waiting.
func (h *handler) await(ctx context.Context, w http.ResponseWriter, p adapter.Passage) (adapter.Admission, error) {
	if !h.Gate.Holds(p) {
		brief, cancel := context.WithTimeout(ctx, glance)
		defer cancel()
		if admission, err := h.Gate.Admit(brief, p); err == nil || brief.Err() == nil {
			return admission, err
		}
	}
	announceHold(w, p)
	return h.Gate.Admit(ctx, p)
}

func announceHold(w http.ResponseWriter, p adapter.Passage) {
	kind := HeldCanEnd
	if p.CannotEnd {
		kind = HeldCannotEnd
	}
	w.Header().Set(HeldHeader, kind)
	_ = http.NewResponseController(w).Flush() // A client that has gone ends the request's context.
}
