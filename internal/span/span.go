// Package span turns the spans of a trace into records, whichever way they came.
package span

import (
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Span is one as it was sent. Its attributes include those of its resource,
// where it has none of that name.
type Span struct {
	TraceID string
	event.Span
	// End is zero for a span that is still open.
	Start, End time.Time
}
