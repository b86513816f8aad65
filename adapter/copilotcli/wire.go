package copilotcli

import (
	"net/http"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// NameRequest implements [adapter.RequestNamer]. No request names its session,
// and Copilot's editor extensions send the same headers.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	kind := header.Get("X-Interaction-Type")
	if kind == "" && header.Get("X-Initiator") == "" {
		return adapter.Caller{}, false
	}
	caller := detour.Caller(a.Identity(), "", detour.ParseRequest(body).SideJob())
	switch kind {
	case "conversation-subagent":
		caller.Purpose = "subagent"
	case "conversation-compaction":
		caller.Purpose = "compaction"
	}
	caller.OnlyInOwnRun = true
	return caller, true
}
