package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/redact"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

// A Sender is who reports. Tenant is empty for the owner.
type Sender struct {
	Tenant      string
	Verified    bool
	HaltsOnLoop bool
}

func (f Sender) submission(s event.Session) pipeline.Submission {
	return pipeline.Submission{
		From:        adapter.Origin{Agent: adapter.Identity{Type: s.Agent}, Tenant: s.Tenant, SessionID: s.ID, Unverified: !f.Verified},
		HaltsOnLoop: f.HaltsOnLoop,
	}
}

// Session names the sender's trace with an id.
func (f Sender) Session(traceID string) event.Session {
	return event.Session{Tenant: f.Tenant, Agent: event.Traced, ID: traceID}
}

// endings are the ways in which a trace can end.
var endings = []string{"success", "failure", "timeout"}

// Spans returns a submission for each trace, in the order of their first spans.
// The metadata is of the first. Any fault fails the whole batch, with [Invalid].
func Spans(from Sender, spans []Span, meta map[string]any, now time.Time) ([]pipeline.Submission, error) {
	if len(spans) > MaxSpans {
		return nil, Invalid{fmt.Sprintf("spans must contain no more than %d elements", MaxSpans)}
	}
	var (
		faults Invalid
		traces []*trace
		byID   = map[string]*trace{}
	)
	for i := range spans {
		s := &spans[i]
		t := byID[s.TraceID]
		if t == nil {
			t = &trace{Submission: from.submission(from.Session(s.TraceID))}
			if i == 0 {
				t.Records = make([]event.Record, 0, len(spans)) // Most batches are of one trace.
				t.describe(meta, &faults)
			}
			byID[s.TraceID], traces = t, append(traces, t)
		}
		t.add(s, s.record(i, now, &faults))
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	submissions := make([]pipeline.Submission, len(traces))
	for i, t := range traces {
		// With no time in it, the same description is the same fact in every batch.
		submissions[i] = t.finish(time.Time{})
	}
	return submissions, nil
}

// End returns the submission that ends a session, with the status success,
// failure or timeout. The caller has checked that the sender may. It fails with [Invalid].
func End(from Sender, s event.Session, status, errorMessage string, meta map[string]any, now time.Time) (pipeline.Submission, error) {
	var faults Invalid
	if !slices.Contains(endings, status) {
		faults.Add("status must be one of the following values: %s", strings.Join(endings, ", "))
	}
	t := trace{Submission: from.submission(s), ends: []event.Record{turnEnd("end."+status, status, redact.Personal(errorMessage), now)}}
	t.describe(meta, &faults)
	if err := faults.Err(); err != nil {
		return pipeline.Submission{}, err
	}
	return t.finish(now), nil
}

func turnEnd(id, status, message string, at time.Time) event.Record {
	end := event.Record{Kind: event.KindTurnEnd, ID: id, Start: at, End: at, Text: message, Outcome: cmp.Or(failureIn(status), event.Succeeded)}
	if status == "timeout" {
		end.Name = event.EndTimeout
	}
	return end
}

// A trace gathers what one request says of a session.
type trace struct {
	pipeline.Submission
	info event.SessionInfo
	meta map[string]string
	ends []event.Record
}

func (t *trace) describe(meta map[string]any, faults *Invalid) {
	attributes := attributesOf(meta, faults)
	t.info.Title, t.info.Identity = attributes.Text("task", "title", "name"), identityIn(meta)
	t.meta = make(map[string]string, len(attributes))
	for name := range attributes {
		t.meta[name] = attributes.Text(name)
	}
}

func (t *trace) add(s *Span, r event.Record) {
	t.Records = append(t.Records, span.WithForerunner([]event.Record{r})...)
	if r.Call != nil {
		t.info.Model = cmp.Or(t.info.Model, r.Call.Model)
	}
	if len(s.Attributes) > 0 {
		t.info.Title = cmp.Or(t.info.Title, r.Span.Attrs.Text("agent.task"))
		t.info.Identity = cmp.Or(t.info.Identity, identityIn(s.Attributes))
	}
	if status, ok := s.ending(); ok {
		end := turnEnd(s.SpanID, status, r.Span.Attrs.Text("errorMessage"), r.Time())
		end.End = time.Time{} // Sent again, it keeps its first time, and does not overtake a later end.
		t.ends = append(t.ends, end)
	}
}

// ending returns the status with which the span ends its trace, if it does.
func (s *Span) ending() (status string, ok bool) {
	status, ok = strings.CutPrefix(s.Name, "trace.")
	return status, ok && s.Type == TypeSystem && slices.Contains(endings, status)
}

// finish puts the description first, and the end after the spans that it ends.
func (t *trace) finish(describedAt time.Time) pipeline.Submission {
	var description []event.Record
	if t.info != (event.SessionInfo{}) || len(t.meta) > 0 {
		description = []event.Record{{Kind: event.KindSession, Start: describedAt, Info: &t.info, Attrs: t.meta}}
	}
	t.Records = slices.Concat(description, t.Records, t.ends)
	return t.Submission
}

// identityIn takes values as they were sent, since scrubbing makes all addresses alike.
func identityIn(given map[string]any) string {
	named := event.Attributes{}
	for name, value := range given {
		if span.NamesIdentity(name) {
			named[name] = []byte(encode(value, new(Invalid))) // attributesOf tells of a bad value.
		}
	}
	return span.Identity(named)
}
