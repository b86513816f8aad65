package pipeline

import (
	"context"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Submission is what a program reports of one session.
type Submission struct {
	// From names the session, which its records need not. It is Unverified if
	// it came with no key.
	From    adapter.Origin
	Records []event.Record
	// HaltsOnLoop takes the place of guard.onLoop for a tenant's session.
	HaltsOnLoop bool
}

// Ingest shows submissions live at once, and returns when history has them all.
// After an error it has none of them, and they may be sent again.
func (p *Pipeline) Ingest(ctx context.Context, submissions ...Submission) error {
	var all []event.Record
	for _, s := range submissions {
		for _, r := range s.Records {
			r.Session, r.Source = event.Session{Tenant: s.From.Tenant, Agent: s.From.Agent.Type, ID: s.From.SessionID}, event.SourceReport
			all = append(all, r)
		}
	}
	if p.history == nil {
		return nil
	}
	return p.history.Write(ctx, ForStore(all, p.privacy))
}
