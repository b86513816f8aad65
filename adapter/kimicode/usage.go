package kimicode

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// A step is one request to the model, and the tools that its answer calls.
//
// The usage is written as the answer ends, but the provider's id only when the
// tools have run, and never if they are interrupted. So the call is reported at
// once under a request id made up for it, and later again under both ids.
type step struct {
	ID string
	// Model, Purpose and Sent (in Unix milliseconds) are of the latest request.
	Model, Purpose string
	Sent           int64
	// Call is the step's model call while it lacks the provider's id.
	Call *event.Record
	// ResponseID is that id, where the step's end is written before its usage.
	ResponseID string
}

func (p *parser) request(line gjson.Result) {
	p.Step.Model, p.Step.Purpose, p.Step.Sent = line.Get("model").Str, "", p.at.UnixMilli()
	if kind := line.Get("kind").Str; kind != "loop" {
		p.Step.Purpose = kind
	}
}

// usage reads the one line that counts. Three other types repeat its figures.
func (p *parser) usage(line gjson.Result) {
	tokens := follow.TokenPaths{Input: "inputOther", Output: "output", CacheRead: "inputCacheRead", CacheWrite: "inputCacheCreation"}.Read(line.Get("usage"))
	// The line's own model is an alias from the user's settings.
	call := event.ModelCall{Model: cmp.Or(p.Step.Model, line.Get("model").Str), Purpose: p.Step.Purpose, Tokens: tokens, LocalID: true}
	if line.Get("usageScope").Str == "session" {
		call.Purpose = cmp.Or(call.Purpose, "other")
	}
	r := event.Record{Kind: event.KindModelCall, Start: time.UnixMilli(cmp.Or(p.Step.Sent, p.at.UnixMilli())), End: p.at, Call: &call}
	id := localID(p.Step.ID, p.lineID(), cmp.Or(tokens, &event.Tokens{}).Total())
	switch {
	case call.Purpose != "":
		r.ID = id
	case p.Step.ResponseID != "":
		r.ID, call.LocalID, p.Step.ResponseID = p.Step.ResponseID, false, ""
	default:
		call.RequestID, p.Step.Call = id, &r
	}
	// Zeros follow an interrupt, or an answer without usage. The step's end tells which.
	if tokens != nil {
		p.emit(r)
	}
}

func (p *parser) endStep(end gjson.Result) {
	id, reason, pending := responseid.Key(end.Get("messageId").Str), end.Get("finishReason").Str, p.Step.Call
	p.Step.Call = nil
	switch {
	case pending == nil:
		p.Step.ResponseID = id
	case id != "" || reason != "interrupted" && reason != "error":
		r, call := *pending, *pending.Call
		r.ID, r.Call, call.LocalID = id, &call, id == ""
		call.FirstToken = time.Duration(end.Get("llmFirstTokenLatencyMs").Int()) * time.Millisecond
		p.emit(r)
	}
}

// localID makes an id from what tells a call apart, alike in a session and its
// forks. It is short, so that a provider's request id prevails in a merge.
func localID(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("kimi-%x", sum[:8])
}
