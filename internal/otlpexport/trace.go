// Package otlpexport tells stored sessions as spans of OpenTelemetry's GenAI
// conventions, and sends them over OTLP/HTTP.
//
// A turn is a trace. Its root is the agent's span, with the model calls and
// tool calls below it, and a subagent below the tool call that started it. A
// session that was reported as a trace keeps its own shape. Ids are hashes of
// the records' natural keys, so they are the same wherever they are made.
package otlpexport

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// maxTurnRecords bounds what is held at a time. A longer turn goes on in another trace.
const maxTurnRecords = 20_000

type record = history.QueuedRecord

// A span is a record, or the work of an agent or subagent within a turn.
type span struct {
	trace      pcommon.TraceID
	id, parent pcommon.SpanID
	start, end time.Time
	// record is, for an agent, its last prompt with the outcome of its turn.
	record record
	agent  *agentWork
	// finished is false while a later record may still add to the span.
	finished bool
}

type agentWork struct{ name, provider, model, reply, failure string }

// key tells a span from all others. The trace is no part of it, since a prompt
// that is read late moves the calls after it to another.
func (s *span) key(session history.Session) int64 {
	id := s.id
	if session.Agent == event.Traced {
		id = spanID(session.UUID, id.String())
	}
	return int64(binary.BigEndian.Uint64(id[:])) //nolint:gosec // A hash, of either sign.
}

// A description is what several records have told of a subagent.
type description struct{ role, startedBy, parent string }

func (d description) with(r record) description {
	return description{cmp.Or(r.Info.Role, d.role), cmp.Or(r.Parent, d.startedBy), cmp.Or(r.Info.ParentSubagent, d.parent)}
}

// A turn is a prompt and what followed it.
type turn struct {
	session   history.Session
	subagents map[string]description
	records   []record
	// ended is true once the session's own agent has stopped, and followed once another turn has begun.
	ended, followed bool
}

// turns groups records that are in time order, but for those of
// [event.KindSession], which come first. It keeps only the given text.
func turns(session history.Session, records iter.Seq2[record, error], text Text) iter.Seq2[*turn, error] {
	return func(yield func(*turn, error) bool) {
		t := &turn{session: session, subagents: map[string]description{}}
		for r, err := range records {
			if err != nil {
				yield(nil, err)
				return
			}
			if r.Kind == event.KindSession {
				r.Info = cmp.Or(r.Info, &event.SessionInfo{})
				t.subagents[r.Subagent] = t.subagents[r.Subagent].with(r)
			}
			if !t.takes(r) {
				continue
			}
			if t.endsBefore(r) {
				if t.followed = true; !yield(t, nil) {
					return
				}
				t = &turn{session: session, subagents: t.subagents}
			}
			r.Record = text.limit(r.Record)
			t.records = append(t.records, r)
			t.ended = t.ended || r.Kind == event.KindTurnEnd && r.Subagent == ""
		}
		if len(t.records) > 0 {
			yield(t, nil)
		}
	}
}

func (t *turn) reported() bool { return t.session.Agent == event.Traced }

func (t *turn) takes(r record) bool {
	// A span that an amp made is not passed on, or it could go round for ever.
	if r.Span != nil && r.Span.Attrs.Text(sessionAttribute) != "" {
		return false
	}
	switch r.Kind {
	case event.KindModelCall:
		return r.Call != nil
	case event.KindToolCall:
		return true
	case event.KindSpan:
		return t.reported() && r.Span != nil
	case event.KindPrompt:
		return !t.reported()
	case event.KindReply, event.KindTurnEnd:
		return !t.reported() && len(t.records) > 0
	default:
		return false
	}
}

func (t *turn) endsBefore(r record) bool {
	// A slash command or a finished background task starts work with no prompt.
	resumes := t.ended && r.Kind == event.KindModelCall && r.Call.Purpose == ""
	return len(t.records) >= maxTurnRecords || len(t.records) > 0 && r.Subagent == "" && (r.Kind == event.KindPrompt || resumes)
}

// times gives a record with no time that of its session, since a span must have one.
func (t *turn) times(r record) (start, end time.Time) {
	start = cmp.Or(r.Start, r.End, t.session.StartedAt.Time(), time.UnixMilli(1))
	return start, timing.Latest(start, r.End)
}

func (t *turn) spans() []*span {
	if t.reported() {
		return t.reportedSpans()
	}
	name := nameOf(t.records[0])
	trace := traceID(t.session.UUID, name)
	var (
		spans     []*span
		agents    = map[string]*span{}
		tools     = map[string]*span{}
		lastCalls = map[string]*span{}
	)
	agentOf := func(subagent string, start time.Time) *span {
		if agents[subagent] == nil {
			s := &span{trace: trace, id: spanID(t.session.UUID, name, "agent", subagent), start: start, end: start, agent: &agentWork{name: t.session.Agent}}
			if s.record.Subagent = subagent; subagent != "" {
				s.agent.name = "subagent"
			}
			agents[subagent], spans = s, append(spans, s)
		}
		return agents[subagent]
	}
	began, _ := t.times(t.records[0])
	root := agentOf("", began)
	for _, r := range t.records {
		start, end := t.times(r)
		agent := agentOf(r.Subagent, start)
		agent.take(r, end)
		root.end, root.record.Change = timing.Latest(root.end, end), max(root.record.Change, r.Change)
		if r.Kind != event.KindModelCall && r.Kind != event.KindToolCall {
			continue
		}
		s := &span{trace: trace, id: t.idOf(r), parent: agent.id, start: start, end: end, record: r, finished: r.Outcome != ""}
		spans = append(spans, s)
		if r.Kind == event.KindToolCall {
			tools[r.ID] = s
		} else if r.Call.Purpose == "" {
			// A transcript's counts grow while the reply streams, and stand once the next call begins.
			if previous := lastCalls[r.Subagent]; previous != nil {
				previous.finished = true
			}
			lastCalls[r.Subagent] = s
		}
	}
	t.placeSubagents(agents, tools)
	for _, s := range spans {
		if s.record.Kind == event.KindModelCall && agents[s.record.Subagent].finished {
			s.finished = true
		}
	}
	return spans
}

// placeSubagents gives each its parent, and decides which agents have finished.
func (t *turn) placeSubagents(agents, tools map[string]*span) {
	root := agents[""]
	root.finished = t.ended || t.followed
	for subagent, s := range agents {
		if subagent == "" {
			continue
		}
		told := t.subagents[subagent]
		s.agent.name, s.parent = cmp.Or(told.role, s.agent.name), root.id
		if parent := agents[told.parent]; parent != nil && parent != s {
			s.parent = parent.id
		}
		starter := tools[cmp.Or(told.startedBy, s.record.Parent)]
		if starter != nil && starter.record.Subagent != subagent {
			s.parent = starter.id
			// Not all tell of their end. One that works in the background outlasts its call.
			s.finished = s.finished || t.ended && starter.finished && !starter.end.Before(s.end)
		}
		s.finished = s.finished || t.followed
		root.finished = root.finished && s.finished
	}
}

// take adds one of its records to an agent's span.
func (s *span) take(r record, end time.Time) {
	s.end, s.record.Change = timing.Latest(s.end, end), max(s.record.Change, r.Change)
	switch r.Kind {
	case event.KindPrompt:
		s.record.Text, s.record.Parent, s.finished = r.Text, r.Parent, false
	case event.KindReply:
		s.agent.reply = r.Text
	case event.KindTurnEnd:
		s.record.Outcome, s.agent.failure, s.finished = r.Outcome, r.Text, true
	case event.KindModelCall:
		if r.Call.Purpose == "" {
			s.agent.provider, s.agent.model, s.finished = r.Call.Provider, r.Call.Model, false
		}
	default:
	}
}

// reportedSpans keeps the sender's ids where OTLP can carry them.
func (t *turn) reportedSpans() []*span {
	trace := traceID(t.session.UUID)
	if sent, err := hex.DecodeString(t.session.ID); err == nil && len(sent) == len(trace) && !pcommon.TraceID(sent).IsEmpty() {
		trace = pcommon.TraceID(sent)
	}
	idOf := func(name string) pcommon.SpanID {
		if sent, err := hex.DecodeString(name); err == nil && len(sent) == len(pcommon.SpanID{}) {
			return pcommon.SpanID(sent)
		} else if name == "" {
			return pcommon.SpanID{}
		}
		return spanID(t.session.UUID, name)
	}
	spans := make([]*span, len(t.records))
	for i, r := range t.records {
		s := &span{trace: trace, id: t.idOf(r), record: r, finished: r.Outcome != ""}
		if s.start, s.end = t.times(r); r.Span != nil {
			s.id, s.parent, s.finished = cmp.Or(idOf(r.Span.ID), s.id), idOf(r.Span.Parent), !r.Span.Open
		}
		spans[i] = s
	}
	return spans
}

// idOf gives a model call the same id in whichever session holds it: one that a
// fork copied moves when the original is read.
func (t *turn) idOf(r record) pcommon.SpanID {
	if r.Call != nil && r.ID != "" && !r.Call.LocalID {
		return spanID(t.session.Tenant, nameOf(r))
	}
	return spanID(t.session.UUID, nameOf(r))
}

// nameOf tells a record from the others of its session.
func nameOf(r record) string {
	id := r.ID
	if id == "" && r.Call != nil {
		id = r.Call.RequestID
	}
	if id == "" {
		id = fmt.Sprint(r.Subagent, " ", r.Name, " ", r.Start.UnixNano(), r.End.UnixNano())
	}
	return string(r.Kind) + " " + id
}

func traceID(parts ...string) pcommon.TraceID {
	sum := sha256.Sum256(fmt.Appendf(nil, "trace %q", parts))
	return pcommon.TraceID(sum[:])
}

func spanID(parts ...string) pcommon.SpanID {
	sum := sha256.Sum256(fmt.Appendf(nil, "span %q", parts))
	return pcommon.SpanID(sum[:])
}
