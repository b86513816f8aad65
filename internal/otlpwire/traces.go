package otlpwire

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

// statusDescription is where OpenTelemetry puts a status's message in formats that have no place for one.
const statusDescription = "otel.status_description"

// TracesJSON reads an export of traces in JSON. If only some of its spans are
// bad, it returns the others beside the error.
func TracesJSON(data []byte) ([]span.Span, error) {
	spans, rejected, err := Traces(data, JSON)
	if rejected.Count > 0 {
		err = fmt.Errorf("%d of %d spans were left out: %w", rejected.Count, rejected.Count+len(spans), rejected.First)
	}
	return spans, err
}

// Traces reads an export of traces. A span's Status is "OK", "ERROR" or empty,
// and the status's message is its attribute otel.status_description.
func Traces(data []byte, e Encoding) (spans []span.Span, rejected Rejected, err error) {
	export, err := decode(data, e, spanMessage, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONUnmarshaler).UnmarshalTraces)
	if err != nil {
		return nil, Rejected{}, err
	}
	var f flattener
	for _, resource := range export.ResourceSpans().All() {
		inherited := f.attributes(resource.Resource().Attributes(), nil)
		for _, scope := range resource.ScopeSpans().All() {
			for _, sent := range scope.Spans().All() {
				if err := checkSpan(sent); err != nil {
					rejected.Add(fmt.Errorf("the span %.80q %w", sent.Name(), err))
					continue
				}
				spans = append(spans, f.span(sent, inherited))
				if err := f.checkSize(); err != nil {
					return nil, Rejected{}, err
				}
			}
		}
	}
	return spans, rejected, nil
}

func checkSpan(s ptrace.Span) error {
	switch {
	case s.TraceID().IsEmpty():
		return errors.New("has no trace id")
	case s.SpanID().IsEmpty():
		return errors.New("has no span id")
	case s.StartTimestamp() == 0:
		return errors.New("has no start time")
	case s.EndTimestamp() != 0 && s.EndTimestamp() < s.StartTimestamp():
		return errors.New("ends before it starts")
	}
	return nil
}

func (f *flattener) span(sent ptrace.Span, inherited event.Attributes) span.Span {
	if message := sent.Status().Message(); message != "" {
		sent.Attributes().PutStr(statusDescription, message)
	}
	s := span.Span{
		TraceID: sent.TraceID().String(), Start: timeOf(sent.StartTimestamp()), End: timeOf(sent.EndTimestamp()),
		Span: event.Span{
			ID: sent.SpanID().String(), Parent: sent.ParentSpanID().String(), Name: sent.Name(),
			Open: sent.EndTimestamp() == 0, Attrs: f.attributes(sent.Attributes(), inherited),
		},
	}
	switch sent.Status().Code() {
	case ptrace.StatusCodeOk:
		s.Status = "OK"
	case ptrace.StatusCodeError:
		s.Status = "ERROR"
	case ptrace.StatusCodeUnset:
	}
	for _, e := range sent.Events().All() {
		s.Events = append(s.Events, event.SpanEvent{Name: e.Name(), Time: timeOf(e.Timestamp()), Attrs: f.attributes(e.Attributes(), nil)})
	}
	return s
}
