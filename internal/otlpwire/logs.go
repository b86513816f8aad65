package otlpwire

import (
	"cmp"
	"errors"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Logs reads an export of logs.
func Logs(data []byte, e Encoding) (logs []adapter.Signal, rejected Rejected, err error) {
	export, err := decode(data, e, logMessage, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONUnmarshaler).UnmarshalLogs)
	if err != nil {
		return nil, Rejected{}, err
	}
	var f flattener
	for _, resource := range export.ResourceLogs().All() {
		inherited := f.attributes(resource.Resource().Attributes(), nil)
		for _, scope := range resource.ScopeLogs().All() {
			for _, sent := range scope.LogRecords().All() {
				if sent.Timestamp() == 0 && sent.ObservedTimestamp() == 0 {
					rejected.Add(errors.New("a log record has no time"))
					continue
				}
				logs = append(logs, f.log(sent, inherited))
				if err := f.checkSize(); err != nil {
					return nil, Rejected{}, err
				}
			}
		}
	}
	return logs, rejected, nil
}

func (f *flattener) log(sent plog.LogRecord, inherited event.Attributes) adapter.Signal {
	at := timeOf(cmp.Or(sent.Timestamp(), sent.ObservedTimestamp()))
	s := adapter.Signal{
		TraceID: sent.TraceID().String(), SpanID: sent.SpanID().String(), Start: at, End: at,
		Failed: sent.SeverityNumber() >= plog.SeverityNumberError, Attrs: f.attributes(sent.Attributes(), inherited),
	}
	// The attribute comes first: Rust's SDK fills the field with a place in the source.
	s.Name = cmp.Or(s.Attrs.Text("event.name"), sent.EventName())
	if sent.Body().Type() == pcommon.ValueTypeStr {
		s.Body = sent.Body().Str()
	}
	return s
}
