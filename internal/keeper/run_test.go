package keeper

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

func TestTouchImportsGrownAndNewFiles(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "1")
	k := newKeeper(t, options)
	run(t, k)
	awaitRequests(t, k, 1)
	for i, name := range []string{"a", "b", "a"} {
		l.add(t, name, fmt.Sprint("more", i))
		k.Touch("lines")
		awaitRequests(t, k, i+2)
	}
}

func TestABusyAgentCausesNoWalk(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "first")
	l.age(t, ".", time.Hour)
	l.age(t, "..", time.Hour)
	k := newKeeper(t, options)
	must(t, k.tend(t.Context(), true))
	for i := range 5 {
		l.add(t, "a", fmt.Sprint(i))
		k.Touch("lines")
		must(t, k.tend(t.Context(), false))
	}
	awaitRequests(t, k, 6)
	if walks := l.walks.Load(); walks != 1 {
		t.Fatalf("%d walks, want only the first", walks)
	}
}

func TestAnOldFileThatGrowsBesideABusyOneIsSwept(t *testing.T) {
	l, options := newLines(t)
	for i := range recentFiles + 1 {
		l.add(t, fmt.Sprint(i), fmt.Sprint(i))
	}
	for _, name := range []string{"0", ".", ".."} {
		l.age(t, name, time.Hour)
	}
	k := newKeeper(t, options)
	k.pace.sweep = 50 * time.Millisecond
	run(t, k)
	awaitRequests(t, k, recentFiles+1)
	l.add(t, "0", "old")
	l.add(t, "1", "busy")
	k.Touch("lines")
	awaitRequests(t, k, recentFiles+3)
}

func TestUsageOvertakesALongImport(t *testing.T) {
	for _, by := range []string{"the background", "a caller"} {
		t.Run(by, func(t *testing.T) {
			l, options := newLines(t)
			const count = 1000
			for i := range count {
				l.add(t, "a", fmt.Sprint(i))
			}
			var deep atomic.Int32
			var answered atomic.Bool
			l.before = func(pass Depth, _ string) error {
				if pass == Records && !answered.Load() {
					deep.Add(1)
					time.Sleep(50 * time.Millisecond) // a slow disk
				}
				return nil
			}
			k := newKeeper(t, options)
			ended := make(chan error, 1)
			go func() {
				_, err := k.catchUp(t.Context(), round{depth: Records, walk: true, urgent: by == "a caller"})
				ended <- err
			}()
			eventually(t, "the long import starts", func() bool { return deep.Load() > 0 })
			l.add(t, "b", "new")
			wantRequests(t, k, Usage, count+1)
			answered.Store(true)
			if deep.Load() >= count {
				t.Error("usage waited for all records")
			}
			must(t, <-ended)
		})
	}
}

func TestKeptRecordsAreWrittenPromptlyByCurrentAndAtShutdown(t *testing.T) {
	k := newKeeper(t, Options{})
	k.Keep([]event.Record{call("1")})
	wantRequests(t, k, Usage, 1)

	stop := run(t, k)
	k.Keep([]event.Record{call("2")})
	awaitRequests(t, k, 2)
	stop()

	k.pace.gather = time.Hour
	stop = run(t, k)
	k.Keep([]event.Record{call("3")})
	stop()
	awaitRequests(t, k, 3)
}

func TestAFullQueueDropsTextsBeforeCallsAndCountsThem(t *testing.T) {
	k := newKeeper(t, Options{})
	text := event.Record{Kind: event.KindReply, Text: string(make([]byte, queueLimit/4-recordWeight))}
	k.Keep([]event.Record{text, text, text, text, text, call("1")})
	if kept, _ := k.queue.peek(); len(kept) != 3 || kept[2].ID != "1" {
		t.Fatalf("%d records are queued, want two texts and the call", len(kept))
	}
	wantProblem(t, k, "3 records were dropped")
	k.queue.remove(k.queue.records)
}

func TestRetentionAppliesAtStartAndThenDaily(t *testing.T) {
	k := newKeeper(t, Options{Retention: 48 * time.Hour})
	aged := func(id string, age time.Duration) event.Record {
		r := call(id)
		r.Start = r.Start.Add(-age)
		return r
	}
	k.Keep([]event.Record{aged("1", 72*time.Hour), aged("2", 36*time.Hour), call("3")})
	wantRequests(t, k, Usage, 2)
	k.options.Retention = 24 * time.Hour
	wantRequests(t, k, Usage, 2)
	k.prunedAt = k.prunedAt.Add(-24 * time.Hour)
	wantRequests(t, k, Usage, 1)
}

func TestUnpricedModelsAreToldAndPricedOnceTheyCanBe(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "1")
	override := filepath.Join(t.TempDir(), "prices.json")
	book, err := price.Load(price.Options{OverrideFile: override})
	must(t, err)
	var told atomic.Value
	options.Prices, options.Unpriced = book, func(model string) { told.Store(model) }
	k := newKeeper(t, options)
	run(t, k)
	eventually(t, "the model is told", func() bool { return told.Load() == "made-up" })

	must(t, os.WriteFile(override, []byte(`{"made-up": {"input": 1, "output": 2}}`), 0o600))
	k.PricesChanged()
	store, err := k.Store(t.Context())
	must(t, err)
	eventually(t, "the call is priced", func() bool {
		report, err := store.Usage(context.Background(), history.UsageQuery{By: "day", Zone: time.UTC})
		return err == nil && len(report.Totals.UnpricedModels) == 0
	})
}
