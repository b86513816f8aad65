package period

import (
	"testing"
	"time"
)

func TestPeriodsAreReadInTheZone(t *testing.T) {
	for _, c := range []struct{ zone, text, start, end string }{
		{"Asia/Tokyo", "today", "2026-03-09T15:00:00Z", "2026-03-10T15:00:00Z"},
		{"America/New_York", "yesterday", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"},
		{"America/Havana", "2026-03-08", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"}, // it has no midnight
		{" 05:30", "2026-01-31", "2026-01-30T18:30:00Z", "2026-01-31T18:30:00Z"},
		{"-8", "2026-01-31", "2026-01-31T08:00:00Z", "2026-02-01T08:00:00Z"},
		{"-0330", "2026-01-31", "2026-01-31T03:30:00Z", "2026-02-01T03:30:00Z"},
		{"UTC", "7d", "2026-03-02T23:30:00Z", "2026-03-02T23:30:00Z"},
		{"UTC", "1769850000000", "2026-01-31T09:00:00Z", "2026-01-31T09:00:00Z"},
		{"UTC", "2026-01-31T10:00:00 01:00", "2026-01-31T09:00:00Z", "2026-01-31T09:00:00Z"},
	} {
		zone, err := Zone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		start, end, err := Parse(c.text, time.Date(2026, 3, 9, 23, 30, 0, 0, time.UTC).In(zone))
		if err != nil || start.UTC().Format(time.RFC3339) != c.start || end.UTC().Format(time.RFC3339) != c.end {
			t.Errorf("%s in %s is %v to %v, error %v; want %s to %s", c.text, c.zone, start, end, err, c.start, c.end)
		}
	}
}
