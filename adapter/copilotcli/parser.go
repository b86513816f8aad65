package copilotcli

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxOpen bounds the tool calls, approvals and subagents that a parser keeps
// open. Later ones are reported all the same, but an abort does not close them.
const maxOpen = 256

// A parser reads one events.jsonl.
type parser struct {
	// Began is the time of session.start. A fork has the history that it copied
	// right after that line, under its old times. It is zero once that is past.
	Began time.Time
	Last  time.Time
	Info  event.SessionInfo
	// Metered says that this release writes a usage record for each request.
	Metered bool
	// Compacting lasts until a compaction's end, and CompactionCounted says that its request was seen.
	Compacting, CompactionCounted bool
	// Sighted is the latest line that told of a model call.
	Sighted sighting

	Root      actor
	Subagents map[string]*actor
	Tools     []openTool
	Asks      []ask

	folder string
	line   line
	out    []event.Record
}

// An actor is the session's own agent or a subagent.
type actor struct {
	Busy bool
	// Call is its latest model call. Spoke and Acted say whether that gave a message, and tool calls.
	Call         string
	Spoke, Acted bool
	Background   bool
}

type line struct {
	kind, id, subagent string
	at                 time.Time
	data               gjson.Result
	copied             bool
}

func newParser(path string) tail.Parser { return &parser{folder: filepath.Dir(path)} }

func (p *parser) Parse(text []byte, records []event.Record) ([]event.Record, error) {
	if !gjson.ValidBytes(text) {
		return records, errors.New("not JSON")
	}
	entry := gjson.ParseBytes(text)
	l := line{kind: entry.Get("type").Str, id: own(entry.Get("id")), subagent: own(entry.Get("agentId")), at: entry.Get("timestamp").Time(), data: entry.Get("data")}
	if l.kind == "" || l.id == "" || l.at.IsZero() {
		return records, errors.New("the event lacks a type, an id or a timestamp")
	}
	if l.copied = l.at.Before(p.Began); !l.copied {
		p.Began = time.Time{}
	}
	p.line, p.out = l, records
	// Of copied history only the model calls are kept, since their ids hold across sessions.
	if !l.copied || l.kind == "session.usage_record" {
		p.dispatch()
	}
	records, p.Last, p.line, p.out = p.out, l.at, line{}, nil
	return records, nil
}

// own copies a short value, which would otherwise keep its whole line in memory.
func own(value gjson.Result) string { return strings.Clone(value.Str) }

func (p *parser) dispatch() {
	switch data := p.line.data; p.line.kind {
	case "session.start":
		p.start()
	case "session.resume":
		p.resume()
	case "session.shutdown":
		// Its totals repeat the usage records, those of earlier runs included.
		p.abandonAll()
		p.describe(event.SessionInfo{Title: p.title()})
	case "session.model_change":
		p.describe(event.SessionInfo{Model: own(data.Get("newModel"))})
	case "session.context_changed":
		p.describe(event.SessionInfo{Branch: own(data.Get("branch"))})
	case "session.info":
		p.describe(event.SessionInfo{ForkedFrom: forkedFrom(data)})
	case "user.message":
		p.userMessage()
	case "assistant.turn_start":
		p.requestStarted()
	case "assistant.message":
		p.assistantMessage()
	case "assistant.turn_end":
		p.requestEnded()
	case "session.task_complete":
		if data.Get("success").Type != gjson.False {
			p.endTurn(event.Succeeded, "")
		}
	case "abort":
		p.abandon(p.line.subagent)
		p.endTurn(event.Interrupted, "")
	case "session.error":
		p.failure(data.Get("message").Str)
	case "session.usage_record":
		p.usageRecord()
	case "model.model_call_success":
		p.sideCall()
	case "session.compaction_start":
		p.Compacting, p.CompactionCounted = true, false
	case "session.compaction_complete":
		p.compacted()
	case "tool.execution_start":
		p.toolStarted()
	case "tool.execution_complete":
		p.toolEnded()
	case "permission.requested":
		p.asked()
	case "permission.completed":
		p.answered()
	case "subagent.started":
		p.subagentStarted()
	case "subagent.completed", "subagent.failed":
		p.subagentEnded()
	}
}

// emit appends a record of the present line, for the caller to fill in at once.
func (p *parser) emit(kind event.Kind, id string) *event.Record {
	p.out = append(p.out, event.Record{
		Kind: kind, ID: id, Session: event.Session{ID: p.sessionID()}, Subagent: p.line.subagent,
		Copied: p.line.copied, Source: event.SourceFile, Start: p.line.at,
	})
	return &p.out[len(p.out)-1]
}

func (p *parser) status(status event.Status) *event.Record {
	r := p.emit(event.KindStatus, "")
	r.Status = &status
	return r
}

func (p *parser) actor() *actor {
	if p.line.subagent == "" {
		return &p.Root
	}
	a := p.Subagents[p.line.subagent]
	if p.Subagents == nil {
		p.Subagents = map[string]*actor{}
	}
	if a == nil {
		if a = new(actor); len(p.Subagents) < maxOpen {
			p.Subagents[p.line.subagent] = a
		}
	}
	return a
}

// userMessage passes over what Copilot itself says in the user's role.
func (p *parser) userMessage() {
	data := p.line.data
	source := cmp.Or(data.Get("source").Str, "user")
	if data.Get("isAutopilotContinuation").Bool() || source != "user" && (p.line.subagent == "" || !strings.HasPrefix(source, "agent-")) {
		return
	}
	if p.line.subagent == "" {
		p.Root.Busy = true
		p.describe(event.SessionInfo{Title: p.title()})
	}
	p.emit(event.KindPrompt, p.line.id).Text = data.Get("content").Str
}

// requestStarted begins what Copilot calls a turn: one request, with its tool calls.
func (p *parser) requestStarted() {
	a := p.actor()
	a.Call, a.Spoke, a.Acted = "", false, false
	if p.line.subagent == "" && !a.Busy {
		a.Busy = true // A notification has woken it.
		p.status(event.Status{State: event.Thinking})
	}
}

func (p *parser) assistantMessage() {
	a, data := p.actor(), p.line.data
	requests := data.Get("toolRequests").Array()
	// Copilot fetches a background agent's result in a message that no model wrote.
	staged := p.Metered && !data.Get("model").Exists() && !data.Get("apiCallId").Exists()
	if a.Call == "" && !staged {
		p.modelCall(data.Get("apiCallId"), event.ModelCall{Model: own(data.Get("model"))})
	}
	if text := data.Get("content").Str; text != "" {
		r := p.emit(event.KindReply, p.line.id)
		r.Parent, r.Text = a.Call, text
	}
	for _, request := range requests {
		p.openTool(own(request.Get("toolCallId")), request.Get("name"), request.Get("arguments"), staged)
	}
	if !staged {
		a.Spoke, a.Acted = true, a.Acted || len(requests) > 0
	}
}

// requestEnded ends the turn after a plain answer. A subagent's first task has an
// event of its own for that.
func (p *parser) requestEnded() {
	if a := p.actor(); a.Spoke && !a.Acted && (p.line.subagent == "" || !a.Busy) {
		p.endTurn(event.Succeeded, "")
	}
}

func (p *parser) endTurn(outcome event.Outcome, text string) {
	if p.line.subagent == "" {
		p.Root = actor{}
		p.describe(event.SessionInfo{Title: p.title()})
	} else {
		delete(p.Subagents, p.line.subagent)
	}
	r := p.emit(event.KindTurnEnd, p.line.id)
	r.Outcome, r.Text = outcome, text
}

func (p *parser) failure(message string) {
	if p.line.subagent == "" && p.Root.Busy {
		p.abandon("")
		p.endTurn(event.Failed, message)
		return
	}
	r := p.emit(event.KindNote, p.line.id)
	r.Name, r.Text = event.NoteError, message
}
