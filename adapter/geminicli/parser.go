package geminicli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const subagentKind = "subagent"

var (
	errNotJSON  = errors.New("not a whole JSON object")
	errNoHeader = errors.New("a message comes before the session's id")
)

// A parser reads one file. A message is written again, whole, at each change,
// and its sightings merge by id. What the agent later takes out of its
// conversation has happened and was billed all the same, so it stays.
type parser struct {
	path string
	// records are those of the line that is being parsed.
	records []event.Record

	Session, Subagent string
	Started           time.Time
	// Announced is set once the session has a record. One in which nothing
	// was ever said gets none.
	Announced bool
	// Imported marks a session that began as a copy of another.
	Imported bool
	// At is the latest time in the file, for the lines that have none.
	At time.Time

	// Turn is the id of the message that began the turn under way, if any.
	Turn   string
	Ending ending
	// Open lists the tool calls that have no result yet.
	Open []string

	restating
}

func newParser(path string) *parser { return &parser{path: path} }

// Parse implements [tail.Parser].
func (p *parser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	entry := gjson.ParseBytes(line)
	if !entry.IsObject() || !gjson.Valid(entry.Raw) {
		return records, errNotJSON
	}
	p.records = records
	err := p.entry(entry.Map())
	records, p.records = p.records, nil
	return records, err
}

// fields are the members of a JSON object.
type fields = map[string]gjson.Result

func (p *parser) entry(e fields) error {
	switch {
	case e["sessionId"].Str != "":
		p.header(e)
	case p.Session == "":
		return errNoHeader
	case e["$set"].Exists():
		p.set(e["$set"].Map())
	case e["$patch"].Exists():
		p.removed(e["$patch"].Get("removeIds").Array())
	case e["$rewindTo"].Exists():
		p.removed(e["$rewindTo"].Array())
	default:
		p.message(e)
	}
	return nil
}

func (p *parser) header(h fields) {
	p.Session, p.Started = strings.Clone(h["sessionId"].Str), h["startTime"].Time()
	p.At = p.Started
	if _, parent := locate(p.path); parent != "" || h["kind"].Str == subagentKind {
		p.Session = cmp.Or(parent, p.Session)
		p.Subagent = strings.TrimSuffix(filepath.Base(p.path), filepath.Ext(p.path))
	}
	for _, m := range h["messages"].Array() {
		p.message(m.Map())
	}
	p.title(h["summary"].Str)
}

func (p *parser) set(changes fields) {
	if changes["sessionId"].Exists() {
		p.Reloaded = true
	}
	// These have been seen before, some under other ids.
	for _, m := range changes["messages"].Array() {
		if m := m.Map(); m["type"].Str == "gemini" {
			p.response(m)
		}
	}
	if at := changes["lastUpdated"].Time(); !at.IsZero() {
		p.advance(at)
		p.confirmHeld()
		if p.Ending.Outcome == event.Failed {
			p.Ending.At = p.At
		}
	}
	p.title(changes["summary"].Str)
}

func (p *parser) title(summary string) {
	// A subagent's summary is its result.
	if summary != "" && p.Subagent == "" {
		p.emit(event.Record{Kind: event.KindSession, Start: p.At, Info: &event.SessionInfo{Title: strings.Clone(summary)}})
	}
}

// removed takes the ids of messages that have left the conversation. A prompt
// that is taken back during its turn is the only sign of some failures.
func (p *parser) removed(ids []gjson.Result) {
	hasPrompt := slices.ContainsFunc(ids, func(id gjson.Result) bool { return id.Str == p.Turn })
	if !p.endRestating() && hasPrompt && p.Ending.ID == "" {
		p.Ending = ending{ID: p.Turn, At: p.At, Outcome: event.Failed}
	}
}

func (p *parser) advance(at time.Time) {
	if at.After(p.At) {
		p.At = at
	}
}

func (p *parser) emit(r event.Record) {
	if !p.Announced {
		p.Announced = true
		info := &event.SessionInfo{}
		if store, _ := locate(p.path); p.Subagent == "" {
			info.Project = projectOf(store)
		}
		p.emit(event.Record{Kind: event.KindSession, Start: p.Started, Info: info})
	}
	r.ID, r.Parent, r.Name, r.Text = strings.Clone(r.ID), strings.Clone(r.Parent), strings.Clone(r.Name), strings.Clone(r.Text)
	r.Session.ID, r.Subagent, r.Source = p.Session, cmp.Or(r.Subagent, p.Subagent), event.SourceFile
	r.Copied = p.Imported && r.Start.Before(p.Started)
	// The copy does not name its source, and only a model call's id holds across sessions.
	if !r.Copied || r.Kind == event.KindModelCall {
		p.records = append(p.records, r)
	}
}
