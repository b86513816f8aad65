package detour

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// Caller is an agent's own request, whose instance amp finds by process.
func Caller(agent adapter.Identity, session, purpose string) adapter.Caller {
	return adapter.Caller{Origin: adapter.Origin{Agent: agent, SessionID: session, ByProcess: true}, Purpose: purpose}
}

// SentBy reports whether a request's User-Agent begins with one of the names.
func SentBy(header http.Header, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(header.Get("User-Agent"), name) })
}

// A Request is a model request's body, in any protocol that amp reads.
type Request struct {
	// Instructions and Newest are the system prompt and the last message, as JSON text.
	Instructions, Newest string
	// Tools is the JSON text of the tools on offer, or empty.
	Tools string
	read  bool
}

// ParseRequest takes a body apart. A nil body gives a request that says nothing.
func ParseRequest(body []byte) (r Request) {
	root := gjson.ParseBytes(body)
	if wrapped := root.Get("request"); wrapped.IsObject() { // by Code Assist
		root = wrapped
	}
	for key, value := range root.ForEach {
		switch key.Str {
		case "system", "instructions", "systemInstruction":
			r.Instructions = value.Raw
		case "tools":
			if value.Get("0").Exists() {
				r.Tools = value.Raw
			}
		case "messages", "contents", "input":
			r.read = true
			for _, message := range value.ForEach {
				if role := message.Get("role").Str; r.Instructions == "" && (role == "system" || role == "developer") {
					r.Instructions = message.Raw
				}
				r.Newest = message.Raw
			}
		}
	}
	return r
}

// SideJob names the job of a request that offers no tools, which no step of a
// conversation does. marks pairs words of its instructions with the job that they show.
func (r Request) SideJob(marks ...[2]string) string {
	if !r.read || r.Tools != "" {
		return ""
	}
	for _, mark := range marks {
		if strings.Contains(r.Instructions, mark[0]) {
			return mark[1]
		}
	}
	return "auxiliary"
}
