package history

import "github.com/agent-monitor-proxy/amp/bus/event"

// A TimelinePage is records in time order. Next is empty on the last page.
type TimelinePage struct {
	Records []TimelineRecord `json:"records"`
	Next    string           `json:"next,omitempty"`
}

// A TimelineRecord is a record and, for a model call with a price, its cost.
type TimelineRecord struct {
	event.Record
	CostUSD *float64 `json:"costUsd,omitempty"`
}
