package history

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An ActiveDay is a day on which sessions began.
type ActiveDay struct {
	Date     string
	Sessions int64
	// Identities is how many ran them. Each of the Anonymous sessions counts as one.
	Identities, Anonymous int64
	// Before is the Identities of the active day before, and Returning is those of both days.
	Before, Returning int64
}

// A runner is who ran a session: the identity that it states or, if it was
// watched and states none, an agent in a project on a host.
type runner struct{ tenant, identity, agent, host, project string }

// ActiveDays returns a tenant's latest active days, or everyone's, oldest first.
// It holds the identities of two days at a time.
func (s *Store) ActiveDays(ctx context.Context, tenant string, limit int, zone *time.Location) ([]ActiveDay, error) {
	var (
		days             []ActiveDay
		present, nextDay map[runner]bool
	)
	where := Filter{Tenant: tenant}.startedWithin()
	err := s.walkRows(ctx, "SELECT s.started_at, s.tenant, s.identity, s.agent, s.host, s.project FROM sessions s WHERE "+
		where.sql()+" ORDER BY s.started_at DESC", where.args, func(rows *sql.Rows) error {
		var (
			at  int64
			who runner
		)
		if err := rows.Scan(&at, &who.tenant, &who.identity, &who.agent, &who.host, &who.project); err != nil {
			return err
		}
		if date := time.UnixMilli(at).In(zone).Format(time.DateOnly); len(days) == 0 || days[len(days)-1].Date != date {
			// The oldest day of the answer is compared with one more.
			if len(days) > limit {
				return errPageFull
			}
			days, present, nextDay = append(days, ActiveDay{Date: date}), map[runner]bool{}, present
		}
		day := &days[len(days)-1]
		day.Sessions++
		if who.identity != "" {
			who = runner{tenant: who.tenant, identity: who.identity}
		} else if who.agent == event.Traced {
			day.Identities++
			day.Anonymous++
			return nil
		}
		if !present[who] {
			present[who] = true
			day.Identities++
			if nextDay[who] {
				days[len(days)-2].Returning++
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, failed("count active days", err)
	}
	for i := 1; i < len(days); i++ {
		days[i-1].Before = days[i].Identities
	}
	days = days[:min(limit, len(days))]
	slices.Reverse(days)
	return days, nil
}
