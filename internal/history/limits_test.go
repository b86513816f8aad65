package history

import (
	"strconv"
	"testing"
	"time"
)

func TestCountsAndTimesPastTheirLimitsAreUnknown(t *testing.T) {
	first, last := time.Unix(1, 0), time.Date(9998, 12, 31, 23, 59, 59, 0, time.UTC)
	for output, known := range map[int64]bool{-1: false, 0: true, 10_000_000_000: true, 10_000_000_001: false} {
		same(t, strconv.FormatInt(output, 10)+" is known", storable(callOf("s", "c", first, output)).Call.Tokens != nil, known)
	}
	for at, known := range map[time.Time]bool{time.Unix(-1, 0): false, first: true, last: true, last.Add(time.Second): false} {
		same(t, at.String()+" is known", storable(callOf("s", "c", at, 1)).Start.Equal(at), known)
	}
}

func TestTheFirstOfOver10000RecordingsIsClosed(t *testing.T) {
	s, client := storeWith(t), Recorder{Client: "c"}
	_, err := s.writer.ExecContext(t.Context(), `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
		INSERT INTO recordings SELECT '', FALSE, CAST(i AS TEXT), 'c', FALSE, i FROM n`)
	check(t, err)
	check(t, s.ActivateRecording(t.Context(), client, "last"))
	for session, want := range map[string]bool{"1": false, "2": true, "last": true} {
		open, err := s.IsRecording(t.Context(), client, session)
		check(t, err)
		same(t, session+" is open", open, want)
	}
}

func TestADaysEdgeMovesToTheNextQuarterOfAnHour(t *testing.T) {
	quarter := time.Date(2026, 3, 9, 0, 0, 0, 0, time.UTC)
	s := storeWith(t, callOf("s", "before", quarter.Add(-time.Second), 1), callOf("s", "at", quarter, 10))
	got := outputBy(t, s, UsageQuery{By: "day", Zone: time.FixedZone("", 7*60)})
	same(t, "output by day", got, map[string]int64{"2026-03-08": 1, "2026-03-09": 10})
}

func TestAHostsEventsWaitTwoMinutesForAReplica(t *testing.T) {
	s, began := storeWith(t), time.Now()
	for i, step := range []struct {
		after time.Duration
		kept  string
	}{{0, "1"}, {2 * time.Minute, "2"}, {2*time.Minute + time.Millisecond, "2"}} {
		_, err := s.SaveHost(t.Context(), HostReport{Run: "r", Serial: int64(i + 1), SeenAt: began.Add(step.after), Snapshot: "{}", Events: []string{"[]"}}, "")
		check(t, err)
		same(t, "reports kept", textOf(t, s, "SELECT count(*) FROM host_events"), step.kept)
	}
}
