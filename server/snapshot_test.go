package server

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
)

func TestLargeSnapshotIsSharedForASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(Options{})
		var cache snapshotCache
		seq := func(filter bus.Filter) uint64 {
			encoded, err := cache.encode(f, f.bus, filter, own{})
			must(t, err)
			return encoded.seq
		}
		f.start("a-1")
		equal(t, "small snapshot", seq(bus.Filter{}), f.bus.Seq())
		f.start(strings.Repeat("b", sharedSnapshotBytes))
		first := seq(bus.Filter{})
		equal(t, "large snapshot", first, f.bus.Seq())
		latest := f.say("a-1", "hello")
		equal(t, "shared snapshot", seq(bus.Filter{}), first)
		equal(t, "filtered snapshot", seq(bus.Filter{Instances: []string{"a-1"}}), latest)
		time.Sleep(2 * sharedSnapshotAge)
		equal(t, "later snapshot", seq(bus.Filter{}), latest)
	})
}
