// Package timing has what package time lacks.
package timing

import (
	"context"
	"time"
)

// Sleep waits for d. If ctx is done first, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Latest is max for times.
func Latest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(first) {
			first = t
		}
	}
	return first
}

// Predates reports whether a fact of time t is from before a moment that has
// passed. Agents cut their times to milliseconds. If the moment seems yet to come,
// the clock has been set back since, and a fact of the last minute is after it.
func Predates(t, moment time.Time) bool {
	moment = moment.Truncate(time.Millisecond)
	if !t.Before(moment) {
		return false
	}
	now := time.Now()
	return !moment.After(now.Add(time.Second)) || now.Sub(t).Abs() > time.Minute
}
