package kimicode

import (
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// NameRequest implements [adapter.RequestNamer]. A subagent's requests name only the session.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	if !detour.SentBy(header, "kimi-code") {
		return adapter.Caller{}, false
	}
	return detour.Caller(a.Identity(), gjson.GetBytes(body, "prompt_cache_key").Str, detour.ParseRequest(body).SideJob()), true
}
