package hooks

import (
	"encoding/json"
	"net/http"
)

// A reply is also what an agent with an HTTP hook takes as the hook's output,
// so its first three fields have names that mean nothing there.
type reply struct {
	OK         bool   `json:"ok"`
	Event      string `json:"event,omitempty"`
	InstanceID string `json:"instanceId,omitempty"`

	Continue   *bool             `json:"continue,omitempty"`
	StopReason string            `json:"stopReason,omitempty"`
	Specific   map[string]string `json:"hookSpecificOutput,omitempty"`
}

// endTurn asks the agent to stop. The tool at hand would still run unless it is denied too.
func (r *reply) endTurn(reason string) {
	r.Continue, r.StopReason = new(false), reason
	if r.Event == "PreToolUse" {
		r.Specific = map[string]string{"hookEventName": r.Event, "permissionDecision": "deny", "permissionDecisionReason": reason}
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	write(w, status, map[string]string{"error": message})
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}
