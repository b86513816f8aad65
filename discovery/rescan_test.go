package discovery

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

func TestRescanReturnsOnceTheTrackerKnows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &fakeAdapter{name: "a"}
		s, log := start(t, Options{}, a)
		<-s.Scanned()
		a.list(adapter.Descriptor{PID: 1})
		began := time.Now()
		s.Rescan(t.Context(), "no-such-type")
		log.want(t)
		s.Rescan(t.Context(), "a")
		log.want(t, "found a-1")
		if waited := time.Since(began); waited > maxRest {
			t.Errorf("Rescan waited %v on a fake clock", waited)
		}
	})
}
