package hookformat

import "github.com/agent-monitor-proxy/amp/adapter"

// An Answer is a hook's output. The zero value lets the agent go on, and need
// not be printed. It has no field beyond the format's, since an agent may
// reject an output that has.
type Answer struct {
	Continue   *bool    `json:"continue,omitempty"`
	StopReason string   `json:"stopReason,omitempty"`
	Decision   string   `json:"decision,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	Context    string   `json:"additionalContext,omitempty"`
	Specific   specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event            string `json:"hookEventName"`
	Context          string `json:"additionalContext,omitempty"`
	Permission       string `json:"permissionDecision,omitempty"`
	PermissionReason string `json:"permissionDecisionReason,omitempty"`
}

// Hint is the answer to a hook that puts text before the model.
func Hint(h adapter.Hook, text string) Answer {
	switch {
	case h.Step.Last: // what is blocked is the stopping
		return Answer{Decision: "block", Reason: text}
	case h.Step.BareHint:
		return Answer{Context: text}
	}
	return Answer{Specific: specific{Event: h.Event, Context: text}}
}

// EndTurn is the answer to an event that ends the turn, and tells the user why.
func EndTurn(hookEvent, reason string) Answer {
	a := Answer{Continue: new(false), StopReason: reason}
	if hookEvent == "PreToolUse" { // the tool at hand would still run
		a.Specific = specific{Event: hookEvent, Permission: "deny", PermissionReason: reason}
	}
	return a
}
