package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/adapter/codex"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

func TestTotalsOutliveTruncatedReplacedAndDeletedTranscripts(t *testing.T) {
	agents := map[adapter.AgentAdapter]func(*sim.Machine, string) (sim.Agent, error){
		claudecode.New(claudecode.Options{}): claudesim.Start,
		codex.New(codex.Options{}):           codexsim.Start,
	}
	for a, start := range agents {
		for _, depth := range []Depth{Usage, Search} {
			t.Run(a.Identity().Type+"/"+depth.String(), func(t *testing.T) {
				machine := sim.NewMachine(t.TempDir())
				agent, err := start(machine, t.TempDir())
				must(t, err)
				k := newKeeper(t, Options{Adapters: []adapter.AgentAdapter{a}, Host: machine.Host()})
				for turn := range 3 {
					must(t, agent.Prompt("find the walrus"))
					must(t, agent.Reply("done", event.Tokens{Input: 10, Output: 5}))
					wantRequests(t, k, depth, turn+1)
				}
				must(t, agent.Exit())

				found, err := a.(adapter.Archive).Transcripts(t.Context(), machine.Host())
				must(t, err)
				path := found[0].Path
				whole, err := os.ReadFile(path)
				must(t, err)
				for _, change := range []func() error{
					func() error { return os.Truncate(path, int64(len(whole)/2)) },
					func() error { return errors.Join(os.Remove(path), os.WriteFile(path, whole, 0o600)) },
					func() error { return os.Remove(path) },
				} {
					must(t, change())
					wantRequests(t, k, depth, 3)
				}
				if depth == Search {
					store, err := k.Current(t.Context(), Search)
					must(t, err)
					page, err := store.Search(t.Context(), history.SearchQuery{Text: "walrus", Limit: 10})
					if err != nil || len(page.Hits) != 3 {
						t.Fatalf("%d hits, %v; want 3", len(page.Hits), err)
					}
				}
			})
		}
	}
}

func TestTheBackgroundReadsUsageFirstAndNewestFirst(t *testing.T) {
	l, options := newLines(t)
	for name, age := range map[string]time.Duration{"a": 2 * time.Hour, "b": time.Hour, "c": 3 * time.Hour} {
		l.add(t, name, name)
		l.age(t, name, age)
	}
	must(t, newKeeper(t, options).tend(t.Context(), true))
	l.wantRead(t, "usage b", "usage a", "usage c", "records b", "records a", "records c")
}

func TestACallerWhoWantsAllRecordsHasEachFileReadOnce(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "1", "2")
	k := newKeeper(t, options)
	wantRequests(t, k, Search, 2)
	wantRequests(t, k, Usage, 2)
	l.wantRead(t, "records 1", "records 2")
}

func TestOnlyWhatIsNewIsReadUntilTheParserIsMended(t *testing.T) {
	l, options := newLines(t)
	once := func(depth Depth, requests int, read ...string) {
		t.Helper()
		k := newKeeper(t, options)
		wantRequests(t, k, depth, requests)
		must(t, k.Close())
		l.wantRead(t, read...)
	}
	l.add(t, "a", "1")
	once(Usage, 1, "usage 1")
	once(Usage, 1)
	l.add(t, "a", "2")
	once(Usage, 2, "usage 2")
	once(Records, 2, "records 1", "records 2")
	l.add(t, "a", "3")
	once(Usage, 3, "records 3")
	once(Records, 3)
	l.version++
	once(Usage, 3, "usage 1", "usage 2", "usage 3")
	once(Records, 3, "records 1", "records 2", "records 3")

	k := newKeeper(t, options)
	wantRequests(t, k, Records, 3)
	if tasks := (&stage{Keeper: k, depth: Usage}).plan(); len(tasks) != 0 {
		t.Fatalf("%d unchanged files would be opened", len(tasks))
	}
}

func TestCheckpointsOfDeletedFilesAreForgottenUnlessTheListingFailed(t *testing.T) {
	l, options := newLines(t)
	k := newKeeper(t, options)
	wantCheckpoints := func(want int) {
		t.Helper()
		wantRequests(t, k, Records, 1)
		store, err := k.Store(t.Context())
		must(t, err)
		if got, err := store.Checkpoints(t.Context(), int(Records)); err != nil || len(got) != want {
			t.Fatalf("%d checkpoints, %v; want %d", len(got), err, want)
		}
	}
	l.add(t, "a", "1")
	wantCheckpoints(1)
	must(t, os.Remove(filepath.Join(l.dir, "a")))
	l.listErr = errors.New("the share is away")
	wantCheckpoints(1)
	wantProblem(t, k, "the share is away")
	l.listErr = nil
	wantCheckpoints(0)
}

func TestABadFileOrAPanicCostsOnlyThatFile(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "good", "bad", "after")
	l.add(t, "b", "panic")
	l.add(t, "c", "fine")
	l.before = func(_ Depth, id string) error {
		if id == "panic" {
			panic("oops")
		}
		return map[string]error{"bad": errors.New("torn")}[id]
	}
	k := newKeeper(t, options)
	wantRequests(t, k, Records, 2)
	wantProblem(t, k, "2 of lines's files could not be read")

	l.before = nil
	wantRequests(t, k, Usage, 5)
	if got := problems(t, k); got != "" {
		t.Fatalf("problems remain: %s", got)
	}
}

func TestAnImportStoppedAtAnyBatchResumes(t *testing.T) {
	for _, how := range []string{"cancel", "failed write"} {
		for at := range int32(12) {
			t.Run(fmt.Sprint(how, " ", at), func(t *testing.T) {
				l, options := newLines(t)
				l.add(t, "a", "1", "2", "3")
				l.add(t, "b", "4", "5", "6")
				k := newKeeper(t, options)
				k.pace.transaction = 1
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var writes atomic.Int32
				k.commit = func(s *history.Store, ctx context.Context, batches ...history.Batch) error {
					if writes.Add(1) == at+1 {
						if how != "cancel" {
							return errDiskFull
						}
						cancel()
					}
					return s.Write(ctx, batches...)
				}
				if _, err := k.Current(ctx, Search); err == nil && writes.Load() > at {
					t.Fatal("the stop went unreported")
				}
				must(t, k.Close())
				k = newKeeper(t, options)
				wantRequests(t, k, Usage, 6)
				wantRequests(t, k, Records, 6)
			})
		}
	}
}

func TestManyFilesShareATransactionOfBoundedWeight(t *testing.T) {
	l, options := newLines(t)
	for i := range 100 {
		l.add(t, fmt.Sprint(i), fmt.Sprint(i))
	}
	k := newKeeper(t, options)
	k.pace.transaction = 60 * recordWeight
	writes, heaviest := 0, 0
	k.commit = func(s *history.Store, ctx context.Context, batches ...history.Batch) error {
		writes, heaviest = writes+1, max(heaviest, len(batches))
		return s.Write(ctx, batches...)
	}
	wantRequests(t, k, Usage, 100)
	if writes > 6 || heaviest > 50 {
		t.Fatalf("%d transactions, the largest of %d batches", writes, heaviest)
	}
}

func TestTransactionsGrowWithALongImportUnlessItIsInTheBackground(t *testing.T) {
	k := newKeeper(t, Options{})
	for bytes, want := range map[int64]int{0: 2 << 20, 600 << 20: 2 << 20, 1 << 30: 4 << 20, 1 << 40: 8 << 20} {
		if got := (&stage{Keeper: k, rank: callerUsage}).transactionLimit(bytes); got != want {
			t.Errorf("a caller's limit for %d bytes = %d, want %d", bytes, got, want)
		}
		if got := (&stage{Keeper: k, rank: background}).transactionLimit(bytes); got != 512<<10 {
			t.Errorf("the background's limit for %d bytes = %d", bytes, got)
		}
	}
}

func TestCurrentReturnsWhileAFileKeepsGrowing(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "x")
	l.before = func(_ Depth, id string) error { return l.append("a", id+"x") }
	_, err := newKeeper(t, options).Current(t.Context(), Search)
	must(t, err)
	l.wantRead(t, "records x")
}

func TestProgressCountsFilesAndBytes(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "old")
	l.age(t, "a", time.Hour)
	l.add(t, "b", "newer")
	k := newKeeper(t, options)
	var got Progress
	l.before = func(Depth, string) error { got = k.Progress(); return nil }
	must(t, k.tend(t.Context(), true))
	want := Progress{Importing: true, Depth: "records", FilesDone: 1, Files: 2, BytesDone: 6, Bytes: 10}
	if !reflect.DeepEqual(got, want) || k.Progress().Importing {
		t.Fatalf("progress = %+v and then %+v, want %+v and then none", got, k.Progress(), want)
	}
}
