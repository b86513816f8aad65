// Package period reads the times and zones that a query names.
package period

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database.
)

var (
	offsetPattern = regexp.MustCompile(`^([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$`)
	spanPattern   = regexp.MustCompile(`^(\d{1,4})([mhdw])$`)
	// Fewer digits would be a day in the 1970s, and are surely meant as seconds.
	millisPattern = regexp.MustCompile(`^(0|\d{12,13})$`)
)

// restorePlus undoes what a query string does to a + that nobody escaped.
func restorePlus(text string) string { return strings.ReplaceAll(text, " ", "+") }

// Zone takes an IANA name or an offset. Nothing is this machine's zone.
func Zone(name string) (*time.Location, error) {
	if name == "" {
		return time.Local, nil
	}
	if parts := offsetPattern.FindStringSubmatch(restorePlus(name)); parts != nil {
		offset, err := time.ParseDuration(parts[1] + parts[2] + "h0" + parts[3] + "m")
		return time.FixedZone(parts[0], int(offset.Seconds())), err
	}
	zone, err := time.LoadLocation(restorePlus(name))
	if err != nil {
		return nil, fmt.Errorf("is %q: give an IANA name such as Europe/Paris, or an offset such as +05:30", name)
	}
	return zone, nil
}

// Parse returns the first moment that text names and the first after it,
// in now's zone. The two are the same for an instant, and zero for no text.
func Parse(text string, now time.Time) (start, end time.Time, err error) {
	if text == "" {
		return start, end, nil
	}
	if instant, ok := parseInstant(text, now); ok {
		return instant, instant, nil
	}
	year, month, day := now.Date()
	switch text {
	case "today":
	case "yesterday":
		day--
	default:
		date, err := time.Parse(time.DateOnly, text)
		if err != nil {
			return start, end, fmt.Errorf("is %q: give a date such as 2026-01-31, today, yesterday, "+
				"a span such as 90m, 12h, 7d or 2w, an RFC 3339 time or Unix milliseconds", text)
		}
		year, month, day = date.Date()
	}
	return startOfDay(year, month, day, now.Location()), startOfDay(year, month, day+1, now.Location()), nil
}

func parseInstant(text string, now time.Time) (time.Time, bool) {
	if millisPattern.MatchString(text) {
		millis, err := strconv.ParseInt(text, 10, 64)
		return time.UnixMilli(millis), err == nil
	}
	if parts := spanPattern.FindStringSubmatch(text); parts != nil {
		count, err := strconv.Atoi(parts[1])
		unit := map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour}[parts[2]]
		return now.Add(-time.Duration(count) * unit), err == nil
	}
	instant, err := time.Parse(time.RFC3339, restorePlus(text))
	return instant, err == nil
}

func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Hour() == 23 { // The clocks skipped midnight, and Date chose the evening before.
		_, start = start.ZoneBounds()
	}
	return start
}
