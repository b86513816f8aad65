package otlp

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/otlpwire"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/span"
	"github.com/agent-monitor-proxy/amp/server"
)

// inferenceEvent is the GenAI conventions' log record of a model call.
const inferenceEvent = "gen_ai.client.inference.operation.details"

// An export sorts the items of one request by whose they are.
type export struct {
	Options
	caller server.Caller
	// signals has those of each of the Adapters, and traced the records of all other programs.
	signals  [][]adapter.Signal
	traced   []event.Record
	rejected otlpwire.Rejected
}

func newExport(o Options, caller server.Caller) *export {
	return &export{Options: o, caller: caller, signals: make([][]adapter.Signal, len(o.Adapters))}
}

func (e *export) readTraces(body []byte, encoding otlpwire.Encoding) error {
	spans, rejected, err := otlpwire.Traces(body, encoding)
	e.rejected = rejected
	for _, s := range spans {
		signal := adapter.Signal{
			IsSpan: true, Name: s.Name, TraceID: s.TraceID, SpanID: s.ID,
			Start: s.Start, End: cmp.Or(s.End, s.Start), Failed: s.Status == "ERROR", Attrs: s.Attrs,
		}
		if !e.claim(signal) {
			e.traced = append(e.traced, span.Records(s)...)
		}
	}
	return err
}

func (e *export) readLogs(body []byte, encoding otlpwire.Encoding) error {
	logs, rejected, err := otlpwire.Logs(body, encoding)
	e.rejected = rejected
	for _, log := range logs {
		switch {
		case e.claim(log):
		case log.Name == inferenceEvent:
			e.addInference(log)
		case log.Failed && log.TraceID != "":
			e.addError(log)
		}
	}
	return err
}

// claim reports whether a signal is an adapter's agent's, and sets it aside if so.
func (e *export) claim(s adapter.Signal) bool {
	service := s.Attrs.Text("service.name")
	for i, a := range e.Adapters {
		reader, reads := a.(adapter.TelemetryReader)
		switch {
		case reads && reader.Exports(s):
			e.signals[i] = append(e.signals[i], s)
			return true
		case !reads && e.caller.Tenant == "" && service == a.Identity().Type:
			e.rejected.Add(fmt.Errorf("amp reads %s from its files, and would count its calls twice", a.Identity().Name))
			return true
		}
	}
	return false
}

// addInference counts a call by its response id, which alone shows it to be the same as a span's.
func (e *export) addInference(log adapter.Signal) {
	session := cmp.Or(log.TraceID, log.Attrs.Text("gen_ai.conversation.id", "session.id"))
	asSpan := span.Span{TraceID: session, Start: log.Start, End: log.End, Span: event.Span{ID: log.SpanID, Attrs: log.Attrs}}
	records := span.Records(asSpan)
	i := slices.IndexFunc(records, func(r event.Record) bool { return r.Call != nil && !r.Call.LocalID })
	if i < 0 || session == "" {
		e.rejected.Add(fmt.Errorf("%s needs gen_ai.operation.name, gen_ai.response.id, and a trace or gen_ai.conversation.id", inferenceEvent))
		return
	}
	records[i].Span = nil
	e.traced = append(e.traced, records[i])
}

func (e *export) addError(log adapter.Signal) {
	e.traced = append(e.traced, event.Record{
		Kind: event.KindNote, Name: event.NoteError, ID: log.SpanID + ":" + strconv.FormatInt(log.End.UnixNano(), 10), Parent: log.SpanID,
		Session: event.Session{ID: log.TraceID}, Start: log.Start, Text: cmp.Or(log.Body, log.Attrs.Text("exception.message"), log.Name),
	})
}

func (e *export) submissions() []pipeline.Submission {
	from := adapter.Origin{Tenant: e.caller.Tenant, Unverified: !e.caller.Verified}
	all := span.Group(e.traced, from)
	for i, a := range e.Adapters {
		if reader, reads := a.(adapter.TelemetryReader); reads && len(e.signals[i]) > 0 {
			from.Agent = a.Identity()
			all = append(all, span.Group(reader.ReadTelemetry(e.Host, from.Tenant, e.signals[i]), from)...)
		}
	}
	for i := range all {
		all[i].HaltsOnLoop = e.caller.HaltsOnLoop
	}
	return all
}
