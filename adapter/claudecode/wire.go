package claudecode

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// NameRequest implements [adapter.RequestNamer].
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	session := header.Get("X-Claude-Code-Session-Id")
	if session == "" {
		if !strings.HasPrefix(header.Get("User-Agent"), "claude-cli/") {
			return adapter.Caller{}, false
		}
		session = sessionInUserID(gjson.GetBytes(body, "metadata.user_id").Str)
	}
	caller := adapter.Caller{
		Origin:   adapter.Origin{Agent: a.Identity(), SessionID: session},
		Subagent: header.Get("X-Claude-Code-Agent-Id"),
		// Its requests may bear a checksum, which a hint would no longer match.
		PrefersHooks: true,
	}
	// A base URL is sent the class only on request.
	switch header.Get("X-Claude-Code-Request-Class") {
	case "main", "subagent":
	case "compaction":
		caller.Purpose = "compaction"
	case "auxiliary":
		caller.Purpose = cmp.Or(purposeOf(body), "auxiliary")
	default:
		caller.Purpose = purposeOf(body)
	}
	caller.ToolsFromWire = caller.Purpose == ""
	return caller, true
}

// RecordsRetries says that a transcript tells of each failed request, and not
// only of the one that ends a turn.
func (*Adapter) RecordsRetries() bool { return true }

// sessionInUserID finds the session of versions that send no header for it.
func sessionInUserID(id string) string {
	if _, session, ok := strings.Cut(id, "_session_"); ok {
		return session
	}
	return gjson.Get(id, "session_id").Str
}

// purposeOf tells a side job from a step of the conversation by the request's body.
func purposeOf(body []byte) string {
	request := map[string]gjson.Result{}
	for key, value := range gjson.ParseBytes(body).ForEach {
		request[key.Str] = value
	}
	ask, firstTool := lastText(request["messages"]), request["tools"].Get("0")
	switch {
	// These two carry the conversation's history and tools, to share its cache.
	case hasPrefix(ask, "CRITICAL: Respond with TEXT ONLY", "Your task is to create a detailed summary of"):
		return "compaction"
	case hasPrefix(ask, "[SUGGESTION MODE"):
		return "suggestion"
	case hasPrefix(firstTool.Get("type").Str, "web_search") && !request["tools"].Get("1").Exists():
		return "search"
	// A conversation that was given no tools still has its context managed.
	case firstTool.Exists(), request["context_management"].Exists():
		return ""
	case request["output_config"].Get("format.schema.properties.title").Exists():
		return "title"
	case strings.Contains(request["messages"].Raw, "</transcript>"):
		return "classifier"
	// The next step of a thread that the provider keeps has no system prompt.
	case request["system"].Exists(), request["max_tokens"].Int() == 1:
		return "auxiliary"
	default:
		return ""
	}
}

// lastText is the last text of the newest message from the user's side.
func lastText(messages gjson.Result) string {
	var newest gjson.Result
	for _, message := range messages.ForEach {
		if message.Get("role").Str == "user" {
			newest = message
		}
	}
	content := newest.Get("content")
	text := content.Str
	eachBlock(value(content.Raw), func(b *block) {
		if b.kind == "text" {
			text = b.text.str()
		}
	})
	return strings.TrimSpace(text)
}
