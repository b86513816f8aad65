package history

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

var noon = time.Date(2025, 3, 5, 12, 0, 0, 0, time.UTC)

// failer is what [testing.TB] and rapid's T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "history.db") }

func openAt(t testing.TB, path string, prices *price.Book) *Store {
	t.Helper()
	o := optionsAt(t, path)
	o.Prices = prices
	return openWith(t, o)
}

func storeWith(t testing.TB, records ...event.Record) *Store {
	t.Helper()
	s := openAt(t, tempPath(t), nil)
	mustWrite(t, s, Batch{Records: records})
	return s
}

func mustWrite(t testing.TB, s *Store, batches ...Batch) {
	t.Helper()
	check(t, s.Write(t.Context(), batches...))
}

func readFrom(path string, parser int, size int64, records ...event.Record) Batch {
	return Batch{Records: records, Checkpoint: &Checkpoint{Agent: "agent", Path: path, ParserVersion: parser, Size: size}}
}

func recordOf(kind event.Kind, session, id string, at time.Time) event.Record {
	return event.Record{Kind: kind, ID: id, Session: event.Session{Agent: "agent", ID: session}, Source: event.SourceFile, Start: at}
}

func callOf(session, id string, at time.Time, output int64) event.Record {
	r := recordOf(event.KindModelCall, session, id, at)
	r.Call = &event.ModelCall{Model: "model-a", Tokens: &event.Tokens{Output: output}}
	return r
}

func factOf(session string, at time.Time, info event.SessionInfo) event.Record {
	r := recordOf(event.KindSession, session, "", at)
	r.Info = &info
	return r
}

func altered(r event.Record, alter func(*event.Record)) event.Record {
	if r.Call != nil {
		r.Call = new(*r.Call)
	}
	alter(&r)
	return r
}

func usageOf(t testing.TB, s *Store, q UsageQuery) UsageReport {
	t.Helper()
	report, err := s.Usage(t.Context(), q)
	check(t, err)
	return report
}

// outputBy returns the output tokens of each row of a report.
func outputBy(t testing.TB, s *Store, q UsageQuery) map[string]int64 {
	t.Helper()
	outputs := map[string]int64{}
	for _, row := range usageOf(t, s, q).Rows {
		outputs[row.Key] = row.OutputTokens
	}
	return outputs
}

func wantTotals(t testing.TB, s *Store, requests, output int64) {
	t.Helper()
	totals := usageOf(t, s, UsageQuery{}).Totals
	same(t, "requests and output", [2]int64{totals.Requests, totals.OutputTokens}, [2]int64{requests, output})
}

func sessionsOf(t testing.TB, s *Store, q SessionQuery) []Session {
	t.Helper()
	page, err := s.Sessions(t.Context(), q)
	check(t, err)
	return page.Sessions
}
