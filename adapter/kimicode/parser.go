package kimicode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

var (
	errNotObject = errors.New("the line is not a JSON object")
	errNoTime    = errors.New("the line has no time")
)

// A parser reads the journal of one agent or subagent.
type parser struct {
	sessionID, subagent string
	state               state
	ancestors           []ancestor
	// at and records are those of the line in hand.
	at      time.Time
	records []event.Record

	// Described is set once the session has been described, with Title.
	Described bool
	Title     string
	Step      step
	// Cancelled is set from an interrupt until the next turn.
	Cancelled bool
	Waits     waits
}

func newParser(journal string) tail.Parser {
	folder, agentID := placeOf(journal)
	if agentID == "" {
		return &pythonParser{sessionID: filepath.Base(folder), project: pythonProjectOf(folder)}
	}
	s := readState(folder)
	return &parser{sessionID: filepath.Base(folder), subagent: subagentOf(agentID), state: s, ancestors: ancestorsOf(folder, s)}
}

func subagentOf(agentID string) string {
	if agentID == mainAgent {
		return ""
	}
	return agentID
}

// Parse implements [tail.Parser].
func (p *parser) Parse(raw []byte, records []event.Record) ([]event.Record, error) {
	if !isObject(raw) {
		return records, errNotObject
	}
	read := p.readerOf(gjson.GetBytes(raw, "type").Str)
	if read == nil {
		return records, nil
	}
	line := gjson.ParseBytes(raw)
	millis := line.Get("time").Int()
	if millis <= 0 {
		return records, errNoTime
	}
	p.at, p.records = time.UnixMilli(millis), nil
	read(line)

	owner, copied := p.sessionID, false
	for _, a := range p.ancestors {
		if !p.at.After(a.until) {
			owner, copied = a.id, true
		}
	}
	if owner == "" {
		return records, nil // The Python CLI's own journal tells it, with times and usage.
	}
	if !copied && p.subagent == "" && (!p.Described || p.state.title != "" && p.state.title != p.Title) {
		records = append(records, p.describe(p.at))
	}
	for _, r := range p.records {
		if copied && r.Kind != event.KindModelCall {
			continue // Only a model call finds its maker once a fork in between is deleted.
		}
		r.Session.ID, r.Copied, r.Source = owner, copied, event.SourceFile
		records = append(records, r)
	}
	return records, nil
}

func isObject(line []byte) bool {
	return gjson.ValidBytes(line) && bytes.TrimSpace(line)[0] == '{'
}

// readerOf returns what reads a type of line, or nil for one that tells nothing new.
func (p *parser) readerOf(lineType string) func(line gjson.Result) {
	switch lineType {
	case "turn.prompt", "turn.steer":
		return p.prompt
	case "llm.request":
		return p.request
	case "usage.record":
		return p.usage
	case "context.append_loop_event":
		return p.loopEvent
	case "interaction.request":
		return p.ask
	case "interaction.resolved":
		return p.answer
	case "subagent.spawned":
		return p.spawn
	case "subagent.failed", "subagent.cancelled":
		return p.dismiss
	case "turn.cancel":
		return func(line gjson.Result) { p.Cancelled = p.Cancelled || line.Get("target").Str != "queued" }
	case "turn.ended":
		return p.endTurn
	case "turn.step.retrying":
		return func(line gjson.Result) { p.note(event.NoteError, line.Get("errorMessage").Str) }
	case "context.apply_compaction":
		return func(gjson.Result) { p.note(event.NoteCompaction, "") }
	}
	return nil
}

// emit adds a record, which is of the journal's agent and the line's time unless it says otherwise.
func (p *parser) emit(r event.Record) {
	if r.Time().IsZero() {
		r.Start = p.at
	}
	r.Subagent = cmp.Or(r.Subagent, p.subagent)
	p.records = append(p.records, r)
}

// lineID names a fact that has no id, alike in a session and its forks.
func (p *parser) lineID() string {
	return fmt.Sprintf("%s:%d", cmp.Or(p.subagent, mainAgent), p.at.UnixMilli())
}

func (p *parser) describe(at time.Time) event.Record {
	p.Described, p.Title = true, p.state.title
	return event.Record{
		Kind: event.KindSession, Session: event.Session{ID: p.sessionID}, Source: event.SourceFile, Start: at,
		Info: &event.SessionInfo{Project: p.state.project, Title: p.state.title, ForkedFrom: p.state.forkedFrom},
	}
}

func (p *parser) prompt(line gjson.Result) {
	if line.Get("type").Str == "turn.prompt" {
		p.Cancelled, p.Waits = false, waits{}
	}
	// A skill, a timer or the end of a background task starts a turn too.
	if origin := line.Get("origin"); cmp.Or(origin.Get("kind").Str, "user") != "user" && origin.Get("name").Str != "subagent" {
		p.emit(working())
		return
	}
	id := cmp.Or(line.Get("promptId").Str, line.Get("messageId").Str, p.lineID())
	p.emit(event.Record{Kind: event.KindPrompt, ID: id, Text: hookformat.PartsText(line.Get("input"))})
}

func (p *parser) loopEvent(line gjson.Result) {
	switch e := line.Get("event"); e.Get("type").Str {
	case "step.begin":
		p.Step = step{ID: e.Get("uuid").Str}
	case "content.part":
		if text := e.Get("part.text").Str; strings.TrimSpace(text) != "" {
			p.emit(event.Record{Kind: event.KindReply, ID: cmp.Or(e.Get("uuid").Str, p.lineID()), Text: text})
		}
	case "tool.call":
		p.callTool(e)
	case "tool.result":
		p.finishTool(e)
	case "step.end":
		p.endStep(e)
	}
}

func (p *parser) endTurn(line gjson.Result) {
	end := event.Record{Kind: event.KindTurnEnd, ID: p.lineID()}
	switch reason := line.Get("reason").Str; reason {
	case "completed":
		end.Outcome = event.Succeeded
	case "cancelled":
		end.Outcome = event.Interrupted
	default:
		end.Outcome, end.Text = event.Failed, cmp.Or(line.Get("error.message").Str, reason)
	}
	p.Waits = waits{}
	p.emit(end)
}

func (p *parser) spawn(line gjson.Result) {
	if id := line.Get("subagentId").Str; id != "" {
		p.emit(event.Record{
			Kind: event.KindSession, Subagent: id, Parent: toolID(p.subagent, line.Get("parentToolCallId").Str),
			Info: &event.SessionInfo{Title: line.Get("description").Str, Role: line.Get("subagentName").Str, ParentSubagent: p.subagent},
		})
	}
}

// dismiss ends a subagent by its parent's word, since one that never began a turn writes no end.
func (p *parser) dismiss(line gjson.Result) {
	if id := line.Get("subagentId").Str; id != "" {
		p.emit(event.Record{Kind: event.KindStatus, Subagent: id, Status: &event.Status{State: event.Idle}})
	}
}

func (p *parser) note(name, text string) {
	p.emit(event.Record{Kind: event.KindNote, ID: name + ":" + p.lineID(), Name: name, Text: text})
}
