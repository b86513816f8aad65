package opencode

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// A parser turns one session's messages into records. Each message stands
// alone, so reading can begin at any.
type parser struct {
	session session
	records []event.Record
	skipped []error
}

func newParser(s session) *parser {
	p := &parser{session: s}
	info := event.SessionInfo{Title: s.title}
	if strings.HasPrefix(s.title, "New session - ") {
		info.Title = "" // It holds the place of a title that is on its way.
	}
	if s.id == s.root {
		info.Project, info.Version, info.ForkedFrom = s.folder, s.version, s.forkedFrom
	} else {
		info.Role = s.role
		info.Title = strings.TrimSuffix(info.Title, " (@"+s.role+" subagent)")
		if s.parent != s.root {
			info.ParentSubagent = s.parent
		}
	}
	p.emit(event.Record{Kind: event.KindSession, Start: time.UnixMilli(s.created), Info: &info})
	return p
}

func (m message) isAssistant() bool {
	return m.kind == "assistant" || m.kind == "" && gjson.Get(m.data, "role").Str == "assistant"
}

func (p *parser) parse(m message) {
	data, ok := p.object("message "+m.id, m.data)
	if !ok {
		return
	}
	if created := data.Get("time.created"); created.Exists() && created.Int() < p.session.created {
		return // A fork's copy.
	}
	var parts []content
	for _, part := range m.parts {
		if data, ok := p.object("part "+part.id+" of message "+m.id, part.data); ok {
			parts = append(parts, content{part.id, data})
		}
	}
	if p.session.generation == first {
		p.parseFirst(m, data, parts)
	} else {
		p.parseSecond(m, data, parts)
	}
}

// content is a part that has been found to be JSON.
type content struct {
	id string
	gjson.Result
}

func (p *parser) object(name, data string) (gjson.Result, bool) {
	data = strings.TrimPrefix(data, "\ufeff")
	if err := jsonlist.CheckForGJSON([]byte(data)); err != nil {
		p.skipped = append(p.skipped, fmt.Errorf("%.200s: %w", name, err))
		return gjson.Result{}, false
	}
	if value := gjson.Parse(data); value.IsObject() && gjson.Valid(data) {
		return value, true
	}
	p.skipped = append(p.skipped, fmt.Errorf("%.200s is not a JSON object of at most %d MB", name, maxMessage>>20))
	return gjson.Result{}, false
}

func (p *parser) emit(r event.Record) {
	r.Session, r.Source = event.Session{Agent: Type, ID: p.session.root}, event.SourceFile
	if p.session.id != p.session.root {
		r.Subagent = p.session.id
	}
	if !r.End.IsZero() && r.End.Before(r.Start) {
		r.End = r.Start
	}
	p.records = append(p.records, r)
}

func (p *parser) emitText(kind event.Kind, id, parent, said string, at time.Time) {
	if strings.TrimSpace(said) != "" {
		p.emit(event.Record{Kind: kind, ID: id, Parent: parent, Text: said, Start: at})
	}
}

// emitCall reports a model call under OpenCode's own id, since it keeps none of the provider's.
func (p *parser) emitCall(id string, call event.ModelCall, start, end time.Time) {
	call.LocalID = true
	p.emit(event.Record{Kind: event.KindModelCall, ID: id, Call: &call, Start: start, End: end})
}

// tokensOf is nil for zeros, which OpenCode writes where it has no usage.
func tokensOf(used gjson.Result) *event.Tokens {
	t := follow.TokenPaths{Input: "input", Output: "output", CacheRead: "cache.read", CacheWrite: "cache.write", Reasoning: "reasoning"}.Read(used)
	// Output leaves reasoning out, unless the total shows that an older release put it in.
	if t != nil && (used.Get("total").Int() != t.Total() || t.Reasoning > t.Output) {
		t.Output += t.Reasoning
	}
	return t
}

// A toolState has the fields of a call's state, so that its output is passed over only once.
type toolState map[string]gjson.Result

// toolCall reads what the generations have in common. It reports false while
// the model is still writing the call.
func toolCall(state toolState) (event.Record, bool) {
	input := strings.Clone(state["input"].Raw)
	r := event.Record{Kind: event.KindToolCall, Tool: &event.ToolUse{Input: input, Summary: toolinput.Summary(input)}}
	switch state["status"].Str {
	case "running":
		return r, true
	case "completed":
		r.Outcome = event.Succeeded
	case "error":
		r.Outcome = event.Failed
	default:
		return r, false
	}
	// A command that was killed has an exit of null.
	if exit := state["metadata"].Get("exit"); exit.Type == gjson.Number {
		if r.Tool.ExitCode = new(int(exit.Int())); exit.Int() != 0 {
			r.Outcome = event.Failed
		}
	} else if exit.Exists() {
		r.Outcome = event.Failed
	}
	return r, true
}

// text shares no memory with its row, which may be large.
func text(value gjson.Result, path string) string { return strings.Clone(value.Get(path).Str) }

// timeOf is the first of some times that is set, or else the fallback.
func timeOf(value gjson.Result, fallback time.Time, paths ...string) time.Time {
	for _, path := range paths {
		if millis := value.Get(path).Int(); millis > 0 {
			return time.UnixMilli(millis)
		}
	}
	return fallback
}
