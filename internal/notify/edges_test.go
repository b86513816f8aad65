package notify

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestATryHasTenSecondsAndRetryAfterFiveMinutes(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{
		5 * time.Minute:             5*10*time.Second + 4*5*time.Minute,
		5*time.Minute + time.Second: 10 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			d, began := &destination{send: func(ctx context.Context, _ notice) error {
				<-ctx.Done()
				return passingError{ctx.Err(), asked}
			}}, time.Now()
			if err := d.deliver(t.Context(), nil, notice{}); err == nil || time.Since(began) != want {
				t.Errorf("asked to wait %v: %v after %v", asked, err, time.Since(began))
			}
		})
	}
}
