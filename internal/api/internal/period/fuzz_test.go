package period

import (
	"testing"
	"time"
)

// A period is an instant, or one whole day of its zone.
func FuzzParse(f *testing.F) {
	f.Add("2018-11-04", "America/Sao_Paulo")
	f.Add("2011-12-30", "Pacific/Apia")
	f.Add("yesterday", " 05:30")
	f.Add("9999w", "-14")
	f.Add("2026-01-01T00:00:00 01:00", "UTC")
	f.Add("1767225600000", "Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, text, zoneName string) {
		zone, err := Zone(zoneName)
		if err != nil {
			return
		}
		start, end, err := Parse(text, time.Date(2026, 3, 8, 12, 0, 0, 0, zone))
		if err != nil || start.Equal(end) {
			return
		}
		day := func(at time.Time) string { return at.In(zone).Format(time.DateOnly) }
		if end.Before(start) || day(start) != day(end.Add(-1)) || day(start) == day(start.Add(-1)) || day(start) == day(end) {
			t.Fatalf("%q in %s is from %v to %v", text, zone, start, end)
		}
	})
}
