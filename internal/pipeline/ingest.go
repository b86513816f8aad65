package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// recordsPerLock keeps a large submission from delaying the events of others.
const recordsPerLock = 512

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
// After an error it has none of them. Sent again, they publish nothing twice.
func (p *Pipeline) Ingest(ctx context.Context, submissions ...Submission) error {
	var count int
	for _, submission := range submissions {
		count += len(submission.Records)
	}
	kept := make([]event.Record, 0, count)
	for _, submission := range submissions {
		from := newReport(submission.From, nil)
		from.via = event.SourceReport
		if from.Tenant != "" {
			p.guard.SetTenant(from.Tenant, submission.HaltsOnLoop)
		}
		shown, stored := setAside(from.own(submission.Records))
		kept = append(kept, stored...)
		for records := range slices.Chunk(shown, recordsPerLock) {
			kept = append(kept, p.show(from, records)...)
		}
	}
	if p.history == nil || len(kept) == 0 {
		return nil
	}
	return p.history.Write(ctx, ForStore(kept, p.privacy))
}

// own returns a copy of records as the report's. The ends of a trace come last,
// so that its completion has the usage of the spans that were sent with it.
func (r report) own(given []event.Record) []event.Record {
	records, ends := make([]event.Record, 0, len(given)), []event.Record(nil)
	for _, record := range given {
		record.Session, record.Source = r.session(), event.SourceReport
		switch {
		case r.Agent.Type == event.Traced && record.Kind == event.KindTurnEnd:
			ends = append(ends, record)
			continue
		case !namesItself(r.Agent.Type) && record.IsSelfNamed():
			record.Fallback = true // The agent's files know it by another id.
		}
		records = append(records, record)
	}
	return append(records, ends...)
}

// show gives records to their instance, and returns what history is to keep.
func (p *Pipeline) show(from report, records []event.Record) []event.Record {
	known, due := p.lookFor(from, records)
	if !due {
		return records
	}
	if !known && from.mayBeWatched() {
		// The agent may have started a moment ago.
		p.rescan(from.Agent.Type)
	}
	sightings, process := p.sightings(records), kin{}
	if !known {
		process = p.lookUp(from)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return records
	}
	now := time.Now()
	s := p.known(from, now)
	if s == nil {
		s = p.addReported(from, process, now)
	}
	return s.takeSubmitted(from, sightings, now)
}

// lookFor reports whether records have an instance, and whether they have or call
// for one. What is old, sent again, or of an agent that has exited is only stored.
func (p *Pipeline) lookFor(from report, records []event.Record) (known, due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known(from, time.Now()) != nil {
		return true, true
	}
	for _, gone := range p.departed {
		if slices.Contains(gone.sessions, from.session()) {
			return false, false
		}
	}
	return false, slices.ContainsFunc(records, func(r event.Record) bool {
		return r.Kind != event.KindSession && !p.isOldNews(r)
	})
}

func (p *Pipeline) isOldNews(r event.Record) bool {
	return r.Replay || !r.Time().IsZero() && timing.Predates(r.Time(), p.startedAt) || p.hasOutlived(r)
}

// takeSubmitted is [stream.take] for a submission, whose records history keeps as they came.
func (s *stream) takeSubmitted(from report, sightings []sighting, now time.Time) []event.Record {
	p := s.pipeline
	s.reached, s.reportedAt = s.reached|from.via, now
	if s.agent == event.Traced && !from.Unverified {
		p.guard.CanAsk(s.subject())
	}
	kept, shown := make([]event.Record, 0, len(sightings)), sightings[:0]
	for _, r := range sightings {
		switch {
		case !s.counts(r.Record, from.via):
		case !s.shows(r.Record, from.via):
			kept = append(kept, *r.whole)
		default:
			r.Replay, r.unverified = p.isOldNews(r.Record), from.Unverified
			shown = append(shown, r)
		}
	}
	s.apply(shown, now)
	s.settle(now)
	p.showSpending(!from.Unverified, now)

	for _, r := range shown {
		whole := *r.whole
		whole.Call = r.Call // which may have been superseded
		kept = append(kept, whole)
	}
	for _, call := range s.looped {
		kept = append(kept, event.Record{
			Kind: event.KindToolCall, ID: call.ID, Name: call.Name, Session: from.session(), Source: from.via,
			Start: now, Attrs: map[string]string{"isRetry": "true"},
		})
	}
	s.looped = nil
	return kept
}
