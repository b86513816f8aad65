package opencode

import (
	"cmp"
	"net/http"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// NameRequest implements [adapter.RequestNamer]. A subagent is a session that names its parent.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	if !detour.SentBy(header, "opencode/") {
		return adapter.Caller{}, false
	}
	session := cmp.Or(header.Get("X-Opencode-Session-Id"), header.Get("X-Opencode-Session"), header.Get("X-Session-Id"))
	purpose := detour.ParseRequest(body).SideJob(
		[2]string{"title generator", "title"}, [2]string{"You name conversations", "title"}, [2]string{"summariz", "compaction"})
	caller := detour.Caller(a.Identity(), session, purpose)
	if parent := header.Get("X-Parent-Session-Id"); parent != "" {
		caller.Origin.SessionID, caller.Subagent = parent, session
	}
	return caller, true
}
