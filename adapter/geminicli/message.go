package geminicli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// compactionReply is what the agent has the model say after a summary.
const compactionReply = "Got it. Thanks for the additional context!"

// A prompt is a user message that begins a turn.
type prompt struct {
	ID string
	At time.Time
	// Command is set if a slash command sent it.
	Command bool
	// text stays out of checkpoints, which are not redacted.
	text string
}

func (p *parser) message(m fields) {
	id, at := strings.Clone(m["id"].Str), p.timeOf(m)
	if id == "" {
		return
	}
	p.advance(at)
	p.Held = prompt{}
	switch kind := m["type"].Str; kind {
	case "user":
		p.user(id, at, m)
	case "gemini":
		p.step(id, at, m)
	default:
		p.notice(id, kind, textOf(m["content"]), at)
	}
}

func (p *parser) timeOf(m fields) time.Time { return cmp.Or(m["timestamp"].Time(), p.At) }

func (p *parser) user(id string, at time.Time, m fields) {
	if responses := m["content"].Get("#.functionResponse").Array(); len(responses) > 0 {
		p.closeAbandoned(responses, at)
		return
	}
	// displayContent is what was typed, where files or a hook's words were added.
	sent, typed := textOf(m["content"]), textOf(m["displayContent"])
	given := prompt{ID: id, At: at, Command: strings.HasPrefix(typed, "/"), text: cmp.Or(typed, sent)}
	switch {
	case strings.HasPrefix(sent, "<session_context>"):
		p.context(id, at)
	case isInjected(sent), at.Before(p.BurstUntil):
	case sent == "Please continue." && typed != "", p.Subagent != "" && p.Announced:
		// The agent is urging its model on.
		p.Ending = ending{}
	case p.Reloaded:
		p.Held = given
	default:
		p.beginTurn(given)
	}
}

// isInjected holds for what the agent tells its model in the user's name.
func isInjected(text string) bool {
	return hasPrefix(text, "<hook_context>", "<state_snapshot>", "I ran the following shell command:\n```",
		"System: Potential loop detected.", "System: Please continue.",
		"Here is the user's editor context", "Here is a summary of changes in the user's editor context")
}

func (p *parser) beginTurn(given prompt) {
	p.confirmEnding()
	p.Turn = given.ID
	if given.Command {
		p.emit(event.Record{Kind: event.KindStatus, Start: given.At, Status: &event.Status{State: event.Thinking}})
	} else {
		p.emit(event.Record{Kind: event.KindPrompt, ID: given.ID, Start: given.At, Text: given.text})
	}
}

// step takes a message of the model's, which may end the turn.
func (p *parser) step(id string, at time.Time, m fields) {
	answered := p.response(m)
	switch {
	case len(m["toolCalls"].Array()) > 0:
		p.Ending = ending{}
		if len(p.Open) > 0 {
			p.Turn = cmp.Or(p.Turn, id)
		}
	case answered && p.Subagent == "" && textOf(m["content"]) != "":
		p.Ending = ending{id, at, event.Succeeded}
	}
}

// response emits the facts in a message of the model's. It reports false for
// one that the agent made up, which names no model.
func (p *parser) response(m fields) bool {
	id, at, text := m["id"].Str, p.timeOf(m), textOf(m["content"])
	model, usage, calls := m["model"].Str, m["tokens"], m["toolCalls"].Array()
	if model == "" && !usage.IsObject() && len(calls) == 0 {
		if text == compactionReply {
			p.emit(event.Record{Kind: event.KindNote, ID: id, Name: event.NoteCompaction, Start: at})
		}
		return false
	}
	// Older versions can give one response's calls a second message, without usage.
	if usage.IsObject() || len(calls) == 0 {
		call := &event.ModelCall{Provider: "google", Model: strings.Clone(model), Tokens: tokensOf(usage), LocalID: true}
		p.emit(event.Record{Kind: event.KindModelCall, ID: id, Start: at, Call: call})
	}
	if text != "" {
		p.emit(event.Record{Kind: event.KindReply, ID: id, Parent: id, Start: at, Text: text})
	}
	for _, call := range calls {
		p.toolCall(id, at, call.Map())
	}
	return true
}

// tokensOf makes the buckets disjoint: the agent's input includes what was
// cached, and its output leaves out thoughts.
func tokensOf(usage gjson.Result) *event.Tokens {
	used := follow.TokenPaths{Input: "input", Output: "output", CacheRead: "cached", Reasoning: "thoughts"}.Read(usage)
	if used == nil || !follow.Counted(usage, "input", "output", "thoughts", "tool") {
		return nil
	}
	used.Input = max(0, used.Input-used.CacheRead) + usage.Get("tool").Int()
	used.Output += used.Reasoning
	return used
}

// textOf joins the text of some content, which is a string, a part or a list of them.
func textOf(content gjson.Result) string {
	var text strings.Builder
	for n, part := range content.Array() {
		piece := part.Str
		if part.IsObject() && !part.Get("thought").Bool() {
			piece = part.Get("text").Str
		}
		if n == 0 || !strings.HasPrefix(piece, "<hook_context>") {
			text.WriteString(piece)
		}
	}
	return text.String()
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
