package claudecode

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// inlineSubagent names the subagents of the oldest versions, which write into
// their parent's transcript and have no ids.
const inlineSubagent = "sidechain"

// A parser turns one transcript into records. Its exported fields are its
// checkpoint.
type parser struct {
	// Session is the root session that the file belongs to.
	Session string `json:"session,omitempty"`
	// Info is what the latest session record said.
	Info event.SessionInfo `json:"info,omitzero"`
	// Named is true once the user has chosen the title.
	Named bool `json:"named,omitempty"`
	// Turn is that of the file's own agent, and Inline that of an [inlineSubagent].
	Turn   turn    `json:"turn,omitzero"`
	Inline turn    `json:"inline,omitzero"`
	Fork   history `json:"fork,omitzero"`
	Birth  birth   `json:"birth,omitzero"`
	// Latest is the time of the session's latest own line that has one.
	Latest time.Time `json:"latest,omitzero"`

	path string
	// handed is the whole of a transcript that has no path.
	handed string
	// subagent is set for a subagent's own file.
	subagent string
	// endsSubagents adds what a parent hears of its subagents' ends, which
	// mostly repeats what their own files say.
	endsSubagents bool
	// usageOnly passes over what bears on no model call or root session record.
	usageOnly bool

	line    line
	decoded decoded
	records []event.Record
}

// A turn is how far one agent has come.
type turn struct {
	Open bool `json:"open,omitempty"`
	// Asked is when the model was last given something to answer.
	Asked time.Time `json:"asked,omitzero"`
	// Message is the latest response, and Tools the calls seen in it.
	Message string   `json:"message,omitempty"`
	Tools   []string `json:"tools,omitempty"`
}

func newParser(path string) *parser {
	p := &parser{path: path}
	name := sessionOf(path)
	if id, ok := strings.CutPrefix(name, "agent-"); ok {
		p.subagent = id
	}
	if parent, _, ok := strings.Cut(afterLast(filepath.ToSlash(path), "/projects/"), "/subagents/"); ok && isUUID(filepath.Base(parent)) {
		p.Session, p.subagent = filepath.Base(parent), cmp.Or(p.subagent, name)
	} else if isUUID(name) {
		p.Session = name
	}
	return p
}

func afterLast(s, separator string) string {
	return s[max(strings.LastIndex(s, separator), 0):]
}

func isUUID(s string) bool { return len(s) == 36 && strings.Count(s, "-") == 4 }

// Parse implements [tail.Parser].
func (p *parser) Parse(text []byte, records []event.Record) ([]event.Record, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return records, nil
	}
	p.records = records
	defer func() { p.line, p.records = line{}, nil }()
	l := &p.line
	if err := l.decode(text); err != nil {
		return records, err
	}
	if p.Session == "" {
		p.Session = textOf(l.get("sessionId"))
	}
	p.Birth.see(l)
	if l.isConversation() {
		p.conversation()
		if l.at.After(p.Latest) && !p.copied() {
			p.Latest = l.at
		}
	} else {
		p.bookkeeping()
	}
	return p.records, nil
}

func (p *parser) conversation() {
	switch p.line.kind {
	case "user":
		p.user()
	case "assistant":
		p.assistant()
	case "attachment":
		p.attachment()
	case "system":
		p.system()
	case "call-started":
		p.callStarted()
	}
}

func (p *parser) bookkeeping() {
	l := &p.line
	switch l.kind {
	case "api-request":
		p.Fork = history{Over: true} // requests are never copied
		if at := timeOf(value(l.raw).member("timestamp").str()); !at.IsZero() {
			p.Turn.Asked = at
		}
	case "ai-title":
		if !p.Named {
			p.setTitle(l.get("aiTitle"))
		}
	case "custom-title":
		p.Named = true
		p.setTitle(l.get("customTitle"))
	}
}

func (p *parser) system() {
	l := &p.line
	switch l.get("subtype").Str {
	case "turn_duration":
		// Some versions never write a response's stop reason.
		if p.turn().Open {
			p.endTurn(event.Succeeded, "")
		}
	case "compact_boundary":
		p.add(event.Record{Kind: event.KindNote, ID: l.id(), Name: event.NoteCompaction, Text: textOf(l.get("compactMetadata.trigger"))})
	case "stop_hook_summary":
		p.noteStopHooks()
	case "api_error":
		text := cmp.Or(textOf(l.get("error.formatted")), textOf(l.get("error.message")), strings.TrimSpace("API error "+l.get("error.status").String()))
		p.add(event.Record{Kind: event.KindNote, ID: l.id(), Name: event.NoteError, Text: text})
	}
}

// speaker is the subagent that wrote the current line, if one did.
func (p *parser) speaker() string {
	if p.subagent == "" && p.line.sidechain {
		return cmp.Or(strings.Clone(p.line.agent), inlineSubagent)
	}
	return p.subagent
}

func (p *parser) turn() *turn {
	if p.subagent == "" && p.line.sidechain {
		return &p.Inline
	}
	return &p.Turn
}

// add appends a fact of the current line.
func (p *parser) add(r event.Record) {
	r.Session = event.Session{Agent: Type, ID: cmp.Or(p.Fork.Origin, p.Session)}
	r.Copied = p.copied()
	if r.Copied && p.Fork.Origin == "" && r.Kind != event.KindModelCall {
		// It is not the fork's, and no session is known to take it. A model
		// call finds its maker by its id.
		return
	}
	r.Subagent = cmp.Or(r.Subagent, p.speaker())
	r.Source = event.SourceFile
	if r.Start.IsZero() && r.End.IsZero() {
		r.Start = p.line.at
	}
	p.records = append(p.records, r)
}

// openTurn notes that the agent is at work. Unless a prompt is about to say
// so, it reports that too.
func (p *parser) openTurn(prompted bool) {
	t := p.turn()
	if t.Open {
		return
	}
	t.Open = true
	switch {
	case p.speaker() != "":
		p.startSubagent()
	case !prompted:
		p.infer(event.Thinking, "")
	}
}

func (p *parser) endTurn(outcome event.Outcome, text string) {
	p.turn().Open = false
	p.add(event.Record{Kind: event.KindTurnEnd, ID: p.line.id(), Outcome: outcome, Text: text})
}

func (p *parser) infer(state event.State, reason event.Reason) {
	if !p.copied() {
		p.add(event.Record{Kind: event.KindStatus, Status: &event.Status{State: state, Reason: reason}})
	}
}

func (p *parser) setTitle(title gjson.Result) {
	info := p.Info
	info.Title = cmp.Or(title.Str, info.Title)
	// A title's line has no time. It gets one that keeps titles in their order.
	if info != p.Info && !p.Latest.IsZero() {
		p.Latest = p.Latest.Add(time.Millisecond)
		p.line.at = p.Latest
	}
	p.describe(info)
}
