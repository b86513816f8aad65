package adapter

import (
	"net/http"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A RequestNamer is an adapter that knows its agent's requests to a provider.
type RequestNamer interface {
	// NameRequest tells who made a request, or reports false if it is not
	// this agent's. It is cheap, and keeps nothing of its arguments. body is
	// the decompressed request or the WebSocket message; it is nil on the
	// request's path, where only the headers are at hand.
	NameRequest(header http.Header, body []byte) (Caller, bool)
}

// A ResultReader is a [RequestNamer] whose agent tells a tool's failure only in its result's text.
type ResultReader interface {
	// ReadResult takes the start of that text. The outcome is empty unless it is a bad one.
	ReadResult(text string) (outcome event.Outcome, exitCode *int)
}

// A Caller is who made a request to a provider, and what for.
type Caller struct {
	Origin   Origin
	Subagent string
	// Purpose is as in [event.ModelCall].
	Purpose string
	// ToolsFromWire has the tool calls of the response count at once, for an
	// agent that writes them to its files late, and under the provider's ids.
	ToolsFromWire bool
	// OnlyInOwnRun is for a request that any program could have made. It is the
	// agent's only if amp run started that agent.
	OnlyInOwnRun bool
	// PrefersHooks is as in [Passage].
	PrefersHooks bool
}
