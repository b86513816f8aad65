package timing

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPredatesHoldsAfterTheClockIsSetBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			fact, moment time.Duration
			want         bool
		}{
			{-2 * time.Second, -time.Second, true},
			{-time.Second, -2 * time.Second, false},
			{-time.Second, -time.Second + time.Microsecond, false},
			{-time.Second, time.Hour, false},
			{-time.Hour, time.Hour, true},
			{30 * time.Minute, time.Hour, true},
		} {
			if got := Predates(time.Now().Add(c.fact), time.Now().Add(c.moment)); got != c.want {
				t.Errorf("%+v: got %t", c, got)
			}
		}
	})
}
