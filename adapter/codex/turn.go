package codex

import (
	"cmp"
	"path"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A turn is the work on one prompt.
type turn struct {
	// ID is empty between turns.
	ID string `json:"id,omitempty"`
	// Marked is true once the rollout has shown that it marks its turns.
	Marked bool `json:"marked,omitempty"`
	// Answered is true while a reply is the last thing in an unmarked turn.
	Answered  bool `json:"answered,omitempty"`
	Prompted  bool `json:"prompted,omitempty"`
	Compacted bool `json:"compacted,omitempty"`
	// LastSeen is the time of the line before the current one.
	LastSeen time.Time `json:"-"`
}

func (p *parser) turnStarted(start gjson.Result) {
	id := p.idOr(field(start, "turn_id"))
	if p.Turn.Marked && p.Turn.ID != id {
		p.abandonTurn(p.Turn.LastSeen)
	}
	p.Turn = turn{ID: id, Marked: true}
	p.Meter.Counted = event.Tokens{}
	p.setWindow(start.Get("model_context_window"))
	p.emit(event.Record{Kind: event.KindStatus, Status: &event.Status{State: event.Thinking}})
}

func (p *parser) turnComplete(end gjson.Result) {
	switch failure := end.Get("error"); {
	case failure.Type != gjson.Null:
		// The message is often the provider's whole JSON answer.
		message := cmp.Or(failure.Get("message").Str, failure.Str)
		p.endTurn(end, event.Failed, cmp.Or(gjson.Get(message, "error.message").Str, message))
	case p.Turn.Compacted && !p.Turn.Prompted && !p.Header.isSubagent():
		p.Turn = turn{Marked: true}
		p.emit(event.Record{Kind: event.KindStatus, Status: &event.Status{State: event.Idle}})
	default:
		p.endTurn(end, event.Succeeded, "")
	}
}

func (p *parser) turnAborted(end gjson.Result) {
	for _, c := range p.Pending {
		p.emit(c.result(p.Now, event.Interrupted, ""))
	}
	p.endTurn(end, event.Interrupted, "")
}

func (p *parser) endTurn(end gjson.Result, outcome event.Outcome, text string) {
	id := p.idOr(cmp.Or(field(end, "turn_id"), p.Turn.ID))
	p.emit(event.Record{Kind: event.KindTurnEnd, ID: id, Outcome: outcome, Text: text})
	p.Turn, p.Pending = turn{Marked: p.Turn.Marked}, nil
}

// abandonTurn ends a turn whose end was never written, because Codex was
// killed or was too old to write one.
func (p *parser) abandonTurn(at time.Time) {
	if p.Turn.ID != "" {
		p.emit(p.unwrittenEnd(at))
	}
	p.Turn, p.Pending = turn{Marked: p.Turn.Marked}, nil
}

func (p *parser) unwrittenEnd(at time.Time) event.Record {
	outcome := event.Interrupted
	if p.Turn.Answered {
		outcome = event.Succeeded
	}
	return event.Record{Kind: event.KindTurnEnd, ID: p.Turn.ID, Start: at, Outcome: outcome}
}

func (p *parser) prompt(id, text string) {
	id = p.idOr(id)
	if !p.Turn.Marked {
		p.abandonTurn(p.Turn.LastSeen)
		p.Turn.ID = id
	}
	p.Turn.Prompted = true
	p.emit(event.Record{Kind: event.KindPrompt, ID: id, Text: text})
}

func (p *parser) reply(id, text string) {
	p.Turn.Compacted = false
	p.emit(event.Record{Kind: event.KindReply, ID: p.idOr(id), Text: text})
}

func (p *parser) errorEvent(failure gjson.Result) {
	p.emit(event.Record{Kind: event.KindNote, ID: p.idOr(""), Name: event.NoteError, Text: failure.Get("message").Str})
}

func (p *parser) subagentActivity(callID string, activity gjson.Result) {
	if activity.Get("kind").Str != "started" {
		return // its own rollout tells the rest
	}
	title := path.Base(field(activity, "agent_path"))
	if c := p.pendingCall(callID); c != nil {
		title = cmp.Or(c.Summary, title)
	}
	p.spawned(field(activity, "agent_thread_id"), callID, title)
}

func (p *parser) spawned(thread, callID, title string) {
	if thread == "" {
		return
	}
	info := &event.SessionInfo{Title: title}
	if p.Header.isSubagent() {
		info.ParentSubagent = p.Header.Thread
	}
	p.emit(event.Record{Kind: event.KindSession, Subagent: thread, Parent: callID, Info: info})
}
