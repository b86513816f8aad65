package geminicli

import (
	"net/http"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// NameRequest implements [adapter.RequestNamer]. No request names its session or subagent.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	if !detour.SentBy(header, "GeminiCLI") {
		return adapter.Caller{}, false
	}
	request := detour.ParseRequest(body)
	purpose := request.SideJob([2]string{"Task Routing", "routing"}, [2]string{"<state_snapshot>", "compaction"})
	switch {
	case strings.Contains(request.Tools, `"name":"complete_task"`):
		purpose = "subagent"
	case request.Tools != "" && !strings.Contains(request.Tools, `"functionDeclarations"`):
		purpose = "search" // It offers only Google's own search or fetch.
	}
	return detour.Caller(a.Identity(), "", purpose), true
}
