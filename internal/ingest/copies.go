package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// mergedPrefix begins the id of a session that several files were fused into.
const mergedPrefix = "merged_"

// maxOverlapping bounds the sessions of a log's time in which earlier imports are looked for.
const maxOverlapping = 10_000

// A spending is an event with usage, in whichever session it was put.
type spending struct {
	id         string
	at, tokens int64
}

func spendingOf(e canonical.Event) (spending, bool) {
	usage, used := e.Usage()
	return spending{e.ID, e.Time.UnixMilli(), usage.TotalTokens}, used && e.Payload[canonical.CountedIn] == nil
}

// markImported keeps usage from counting again where an earlier import put it in a session
// other than its own: a fused one, or one named <own>_<hash>.
func (in *Ingester) markImported(ctx context.Context, name event.Session, own origins, events []canonical.Event) error {
	places := map[spending]int{}
	for i, e := range events {
		if s, counts := spendingOf(e); counts {
			places[s] = i
		}
	}
	if len(places) == 0 {
		return nil
	}
	store, err := in.options.Book.Store(ctx)
	if err != nil {
		return err
	}
	byTime := func(a, b canonical.Event) int { return a.Time.Compare(b.Time.Time) }
	first := slices.MinFunc(events, byTime).Time.Time
	span := slices.MaxFunc(events, byTime).Time.Sub(first)
	sessions, err := store.RecordedAround(ctx, name.Tenant, first.Add(span/2), span/2+slack, maxOverlapping)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		_, isOffshoot := own[session.ID[:max(0, strings.LastIndexByte(session.ID, '_'))]]
		if session.ID == name.ID || !isOffshoot && !strings.HasPrefix(session.ID, mergedPrefix) {
			continue
		}
		log, err := in.options.Book.Load(ctx, session)
		if err != nil {
			return err
		}
		for _, had := range log.Events {
			s, counts := spendingOf(had)
			if i, again := places[s]; counts && again {
				events[i] = countedIn(events[i], session.ID)
			}
		}
	}
	return nil
}
