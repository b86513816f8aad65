package qwencode

import (
	"net/http"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// NameRequest implements [adapter.RequestNamer]. No request names its session or subagent.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	// To gateways that speak Anthropic's protocol it gives another agent's name.
	disguised := detour.SentBy(header, "claude-cli/")
	if !disguised && !detour.SentBy(header, "QwenCode/") {
		return adapter.Caller{}, false
	}
	request := detour.ParseRequest(body)
	caller := detour.Caller(a.Identity(), "", request.SideJob([2]string{"<state_snapshot>", "compaction"}))
	if strings.Contains(request.Newest, `"[SUGGESTION MODE`) {
		caller.Purpose = "suggestion"
	}
	caller.OnlyInOwnRun = disguised
	return caller, true
}
