package history

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestKeptCountsAgreeWithTheSessionsAfterAnyWrites(t *testing.T) {
	s, random := storeWith(t), rand.New(rand.NewPCG(7, 7))
	compare := func() {
		for _, tenant := range []string{"", "a"} {
			all := sessionsOf(t, s, SessionQuery{Filter: Filter{Tenant: tenant}})
			for i, status := range []Status{"", Active, Success, Failure, Timeout, "", Active, Timeout} {
				q, want := NumberedQuery{Tenant: tenant, Status: status, Looped: i > 4, Limit: 100}, int64(0)
				for _, session := range all {
					want += oneIf((status == "" || session.Status == status) && (!q.Looped || session.Loops > 0))
				}
				page, total, err := s.NumberedSessions(t.Context(), q)
				check(t, err)
				same(t, fmt.Sprintf("total and length of %+v", q), [2]int64{total, int64(len(page))}, [2]int64{want, want})
			}
		}
	}
	for round := range 8 {
		var batch Batch
		for i := range 15 {
			n := random.IntN(20)
			at := []time.Time{noon, time.Now().Add(-time.Minute)}[n%2].Add(time.Duration(random.IntN(100)) * time.Millisecond)
			kind := []event.Kind{event.KindPrompt, event.KindToolCall, event.KindTurnEnd, event.KindNote}[random.IntN(4)]
			r := recordOf(kind, fmt.Sprint(n), fmt.Sprint(round, "-", i), at)
			r.Session.Tenant = []string{"", "a", "b"}[n%3]
			r.Outcome = []event.Outcome{event.Succeeded, event.Failed}[random.IntN(2)]
			r.Name = []string{string(event.TypeLoopDetected), event.EndTimeout, "other"}[random.IntN(3)]
			batch.Records = append(batch.Records, r)
		}
		mustWrite(t, s, batch)
		compare()
	}
	for _, before := range []time.Time{noon.Add(50 * time.Millisecond), noon.Add(time.Hour)} {
		_, err := s.Prune(t.Context(), PruneQuery{Before: before})
		check(t, err)
		compare()
	}
}

// analysedHistory has sessions of ten records, 100 to a day, that end at noon.
// The latest thousand are written, and the older ones are copies of their rows.
func analysedHistory(b *testing.B, records int) *Store {
	const seeds, perSession, gap = 1000, 10, 24 * time.Hour / 100
	var all []event.Record
	for n := range seeds {
		id, at := fmt.Sprint("session-", n), noon.Add(-time.Duration(n)*gap)
		end := recordOf(event.KindTurnEnd, id, "end", at.Add(time.Minute))
		if end.Outcome = event.Succeeded; n%10 == 0 {
			end.Outcome = event.Failed
		}
		all = append(all, recordOf(event.KindPrompt, id, "prompt", at), end)
		for i := range (perSession - 2) / 2 {
			use := recordOf(event.KindToolCall, id, fmt.Sprint(i), at)
			use.Name, use.End, use.Outcome = fmt.Sprint("tool-", (n+i)%7), at.Add(time.Second), event.Succeeded
			all = append(all, use, callOf(id, fmt.Sprint(id, "-", i), at, 100))
		}
	}
	s, back := storeWith(b, all...), (seeds * gap).Milliseconds()
	exec := func(format string, args ...any) {
		_, err := s.writer.ExecContext(b.Context(), fmt.Sprintf(format, args...))
		check(b, err)
	}
	copies := records / (seeds * perSession)
	for table, shift := range map[string]string{
		"sessions": fmt.Sprintf("id = id + 1000000, name = (id + 1000000) || '', uuid = (id + 1000000) || '', started_at = started_at - %d", back),
		"records":  fmt.Sprintf("id = id + 1000000, session = session + 1000000, hash = id + 1000000, at = at - %d", back),
		"rollups":  fmt.Sprintf("session = session + 1000000, quarter = quarter - %d", back/quarterMillis),
	} {
		exec("CREATE TABLE copied AS SELECT * FROM %s", table)
		for range copies - 1 {
			exec("UPDATE copied SET %s; INSERT INTO %s SELECT * FROM copied", shift, table)
		}
		exec("DROP TABLE copied")
	}
	exec("UPDATE session_counts SET sessions = sessions * %d", copies)
	return s
}

// BenchmarkAnalytics asks the same of a history and of one ten times as long.
func BenchmarkAnalytics(b *testing.B) {
	ctx, month := b.Context(), Filter{Since: noon.AddDate(0, 0, -30)}
	page := func(status Status) func(*Store) error {
		return func(s *Store) error {
			_, _, err := s.NumberedSessions(ctx, NumberedQuery{Status: status, Limit: 20})
			return err
		}
	}
	sizes := []int{100_000, 1_000_000}
	stores := []*Store{analysedHistory(b, sizes[0]), analysedHistory(b, sizes[1])}
	for _, query := range []struct {
		name string
		run  func(*Store) error
	}{
		{"page", page("")},
		{"failures", page(Failure)},
		{"trace", func(s *Store) error {
			session, err := s.FindSession(ctx, "", "session-500")
			check(b, err)
			_, err = s.Subagents(ctx, session)
			check(b, err)
			_, err = s.Timeline(ctx, session, "", 0)
			return err
		}},
		{"overview", func(s *Store) error { _, err := s.SessionTotals(ctx, month); return err }},
		{"tools", func(s *Store) error {
			_, err := s.ToolTotals(ctx, ToolQuery{Filter: month, Repeats: 3, Limit: 100})
			return err
		}},
		{"retention", func(s *Store) error { _, err := s.ActiveDays(ctx, "", 30, time.UTC); return err }},
		{"scores", func(s *Store) error { return s.Episodes(ctx, "", 1000, func(Episode) {}) }},
	} {
		for i, s := range stores {
			b.Run(fmt.Sprint(query.name, "/", sizes[i]), func(b *testing.B) {
				for b.Loop() {
					check(b, query.run(s))
				}
			})
		}
	}
}
