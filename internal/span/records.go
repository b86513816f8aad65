package span

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// Records returns the span's own record, the only one with Span set. A span
// with no parent also describes its session, before that record, and once it
// has ended it ends the turn, after it.
func Records(s Span) []event.Record {
	own := s.record()
	if s.Parent != "" {
		return []event.Record{own}
	}
	records := []event.Record{s.description(), own}
	if !own.Span.Open {
		records = append(records, s.turnEnd(own))
	}
	return records
}

// WithForerunner is for a sender that may tell of a span more than once. A model
// call is known by its span's id until it has a response id, so once it has that
// and its result, a second record takes back what was known by the span's.
func WithForerunner(records []event.Record) []event.Record {
	for i, r := range records {
		if r.Span != nil && r.Call != nil && !r.Call.LocalID && (r.Call.Tokens != nil || r.Failed()) {
			return slices.Insert(records, i+1, event.Record{
				Kind: r.Kind, ID: r.Span.ID, Session: r.Session, Source: r.Source, Start: r.Start,
				Span: &event.Span{ID: r.Span.ID}, Call: &event.ModelCall{LocalID: true, Superseded: true},
			})
		}
	}
	return records
}

// Group returns one submission for each trace, in the order in which the traces
// first appear. From tells the tenant, and whether it is verified.
func Group(records []event.Record, from adapter.Origin) []pipeline.Submission {
	from.Agent.Type = cmp.Or(from.Agent.Type, event.Traced)
	var submissions []pipeline.Submission
	places := map[string]int{}
	for _, r := range records {
		i, known := places[r.Session.ID]
		if !known {
			i, from.SessionID = len(submissions), r.Session.ID
			places[r.Session.ID] = i
			submissions = append(submissions, pipeline.Submission{From: from})
		}
		submissions[i].Records = append(submissions[i].Records, r)
	}
	return submissions
}

func (s Span) session() event.Session { return event.Session{Agent: event.Traced, ID: s.TraceID} }

func (s Span) record() event.Record {
	sent := s.Span
	sent.Attrs = withPseudonyms(sent.Attrs)
	sent.Open = sent.Open || s.End.IsZero()
	r := event.Record{
		Kind: s.kind(), ID: s.ID, Parent: s.Parent, Session: s.session(), Source: event.SourceReport,
		Start: s.Start, End: s.End, Span: &sent,
	}
	if s.failed() {
		r.Outcome, r.Text = s.failure(), s.errorDetail()
	} else if !sent.Open {
		r.Outcome = event.Succeeded
	}
	switch r.Kind {
	case event.KindModelCall:
		response := s.responseID()
		r.ID, r.Call = cmp.Or(response, s.ID), s.modelCall()
		r.Call.LocalID = response == ""
	case event.KindToolCall:
		input := s.Attrs.Text(toolInputNames...)
		r.Name = s.toolName()
		r.Tool = &event.ToolUse{Input: input, Summary: toolinput.Summary(input), Output: s.Attrs.Text(toolOutputNames...)}
	default:
		r.Name = s.Name
	}
	return r
}

// kind goes by what a span says that it does, and never by its having usage:
// the spans around a model call often repeat that.
func (s Span) kind() event.Kind {
	for _, word := range []string{s.Attrs.Text("ai.operationId"), s.Attrs.Text("gen_ai.operation.name")} {
		if word != "" {
			return cmp.Or(kindsByOperation[word], kindsByName[s.Name], event.KindSpan)
		}
	}
	return cmp.Or(kindsByName[s.Name], kindsByOperation[s.Attrs.Text(olderOperationNames...)], s.unstatedKind())
}

// unstatedKind is for the first GenAI conventions, which named no operation.
func (s Span) unstatedKind() event.Kind {
	if s.Attrs.Text(olderOperationNames...) == "" && s.Attrs.Text("gen_ai.system") != "" && s.Attrs.Text("gen_ai.request.model") != "" {
		return event.KindModelCall
	}
	return event.KindSpan
}

func (s Span) toolName() string {
	if name, ok := strings.CutPrefix(s.Name, "execute_tool "); ok {
		return cmp.Or(s.Attrs.Text(toolNames...), name)
	}
	return s.Attrs.Text(toolNames...)
}

func (s Span) description() event.Record {
	return event.Record{
		Kind: event.KindSession, Session: s.session(), Source: event.SourceReport, Start: s.Start,
		Info: &event.SessionInfo{
			Title:    s.Attrs.Text(taskNames...),
			Model:    s.Attrs.Text(modelNames...),
			Identity: Identity(s.Attrs),
		},
	}
}

func (s Span) turnEnd(own event.Record) event.Record {
	end := event.Record{
		Kind: event.KindTurnEnd, ID: s.ID, Session: own.Session, Source: own.Source,
		Start: own.Time(), Outcome: own.Outcome, Text: own.Text,
	}
	if own.Outcome == event.Succeeded {
		return end
	}
	switch strings.ToLower(s.Attrs.Text("agent.stopped_reason", "error.type")) {
	case "cancelled":
		end.Outcome = event.Interrupted
	case "timeout":
		end.Name = event.EndTimeout
	}
	return end
}
