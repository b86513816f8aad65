package adapter

import (
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A TelemetryReader is an adapter that knows the spans and log records that its
// agent exports with OpenTelemetry. Its methods are called concurrently.
type TelemetryReader interface {
	// Exports reports whether a signal is its agent's. Such a signal becomes
	// only what ReadTelemetry makes of it, and is no part of a trace.
	Exports(Signal) bool

	// ReadTelemetry returns what the agent's signals in one export tell. Each
	// record has its Session.ID. Tenant is empty for the owner of host; what
	// is on host, or was sent by another, has no bearing on a tenant's records.
	ReadTelemetry(host Host, tenant string, signals []Signal) []event.Record
}

// A Signal is a span or a log record of OpenTelemetry.
type Signal struct {
	IsSpan bool
	// Name is a span's, or the event that a log record tells of. Body is a log
	// record's, if it is text.
	Name, Body string
	// TraceID and SpanID are in hex. Those of a log record are of the span that it was made in, if any.
	TraceID, SpanID string
	// Start and End are equal for a log record.
	Start, End time.Time
	// Failed marks a span's status, or a log record's severity, as an error.
	Failed bool
	// Attrs include the resource's.
	Attrs event.Attributes
}

// Count returns an attribute that is a number, sent as one or as text. It
// is zero for any other value, and for one too great to be a count of anything.
func (s Signal) Count(name string) int64 {
	const limit = 10_000_000_000
	if n, err := strconv.ParseFloat(s.Attrs.Text(name), 64); err == nil && n > 0 && n <= limit {
		return int64(n)
	}
	return 0
}

// Millis returns an attribute that is a number of milliseconds.
func (s Signal) Millis(name string) time.Duration {
	return time.Duration(s.Count(name)) * time.Millisecond
}
