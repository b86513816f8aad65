package hooks

import (
	"encoding/json"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// A reply is also what an agent with an HTTP hook takes as the hook's output,
// so its first three fields have names that mean nothing there.
type reply struct {
	OK         bool   `json:"ok"`
	Event      string `json:"event,omitempty"`
	InstanceID string `json:"instanceId,omitempty"`

	hookformat.Answer
}

func refuse(w http.ResponseWriter, status int, message string) {
	write(w, status, map[string]string{"error": message})
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}
