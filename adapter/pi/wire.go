package pi

import (
	"net/http"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// NameRequest implements [adapter.RequestNamer]. pi's requests name no session,
// and bear the names of the providers' libraries or of other agents.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	if !detour.SentBy(header, "OpenAI/JS", "AzureOpenAI/JS", "Anthropic/JS", "google-genai-sdk", "claude-cli/", "GitHubCopilotChat/", "KimiCLI/", "pi ", "pi/") {
		return adapter.Caller{}, false
	}
	caller := detour.Caller(a.Identity(), "", "")
	if request := detour.ParseRequest(body); request.Tools == "" && strings.Contains(request.Instructions, "context summarization assistant") {
		caller.Purpose = "compaction"
	}
	caller.OnlyInOwnRun = true
	return caller, true
}
