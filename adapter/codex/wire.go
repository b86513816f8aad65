package codex

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// turnMetadata names a header, and the same JSON text within a request's body.
const turnMetadata = "x-codex-turn-metadata"

// NameRequest implements [adapter.RequestNamer]. A title or a memory is made in
// a thread of its own, which names no other, so its caller has no session.
func (a *Adapter) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	// Other programs that use a ChatGPT login send the session headers too.
	client := strings.ToLower(cmp.Or(header.Get("Originator"), header.Get("User-Agent")))
	if !strings.HasPrefix(client, "codex") && header.Get(turnMetadata) == "" {
		return adapter.Caller{}, false
	}
	meta := gjson.Parse(header.Get(turnMetadata))
	kind := field(meta, "request_kind")
	// Only a socket's messages have a type. Its headers are those of the first.
	if gjson.GetBytes(body, "type").Exists() {
		own := gjson.Parse(gjson.GetBytes(body, "client_metadata."+turnMetadata).Str)
		if kind = field(own, "request_kind"); own.IsObject() {
			meta = own
		}
	}

	thread := cmp.Or(field(meta, "thread_id"), header.Get("Thread-Id"), header.Get("Conversation_id"))
	root := cmp.Or(field(meta, "session_id"), header.Get("Session-Id"), header.Get("Session_id"), thread)
	thread = cmp.Or(thread, root)
	if root == thread { // older subagents name only their parent
		root = cmp.Or(header.Get("X-Codex-Parent-Thread-Id"), root)
	}
	caller := adapter.Caller{
		Origin:  adapter.Origin{Agent: a.Identity(), SessionID: root},
		Purpose: purposeOf(kind, cmp.Or(field(meta, "thread_source"), header.Get("X-Openai-Subagent"))),
	}
	switch apart := caller.Purpose == "title" || caller.Purpose == "memory"; {
	case apart && thread == root:
		caller.Origin.SessionID = ""
	case !apart && thread != root:
		caller.Subagent = thread
	}
	return caller, true
}

// ReadResult implements [adapter.ResultReader].
func (*Adapter) ReadResult(text string) (event.Outcome, *int) {
	out := readJoined(text)
	return out.outcome, out.exitCode
}

// purposeOf names a side job by the kind of its request and the source of its thread.
func purposeOf(kind, source string) string {
	switch {
	case source == "thread_title":
		return "title"
	case source == "memory_consolidation", kind == "memory":
		return "memory"
	case source == "compact", kind == "compaction":
		return "compaction"
	case kind == "prewarm":
		return "prewarm"
	default:
		return ""
	}
}
