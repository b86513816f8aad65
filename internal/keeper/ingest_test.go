package keeper

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestConcurrentWritesShareACommitButNotAFailure(t *testing.T) {
	for last, want := range map[string]struct {
		commits []int
		stored  int
	}{"good": {[]int{3}, 3}, "bad": {[]int{3, 1, 1, 1}, 2}} {
		k := newKeeper(t, Options{})
		var commits []int
		k.commit = func(s *history.Store, ctx context.Context, batches ...history.Batch) error {
			commits = append(commits, len(batches))
			if slices.ContainsFunc(batches, func(b history.Batch) bool { return b.Records[0].ID == "bad" }) {
				return errDiskFull
			}
			return s.Write(ctx, batches...)
		}
		k.commits.committing.Lock() // as during an earlier commit
		var writers sync.WaitGroup
		for _, id := range []string{"1", "2", last} {
			writers.Go(func() {
				if err := k.Write(t.Context(), []event.Record{call(id)}); errors.Is(err, errDiskFull) != (id == "bad") {
					t.Errorf("Write(%s) = %v", id, err)
				}
			})
		}
		eventually(t, "all wait", func() bool {
			k.commits.mu.Lock()
			defer k.commits.mu.Unlock()
			return len(k.commits.waiting) == 3
		})
		k.commits.committing.Unlock()
		writers.Wait()
		if !slices.Equal(commits, want.commits) {
			t.Errorf("batches per commit = %v, want %v", commits, want.commits)
		}
		awaitRequests(t, k, want.stored)
	}
}

func TestIndexingGivesWayToASenderButNotForASearch(t *testing.T) {
	k, ctx := newKeeper(t, Options{}), t.Context()
	prompt := call("1")
	prompt.Kind, prompt.Call, prompt.Text = event.KindPrompt, nil, "needle"
	must(t, k.Write(ctx, []event.Record{prompt}))
	k.commits.callers.Add(1) // as during another write
	for want, urgent := range []bool{false, true} {
		store, err := k.catchUp(ctx, round{depth: Search, urgent: urgent})
		must(t, err)
		page, err := store.Search(ctx, history.SearchQuery{Text: "needle"})
		must(t, err)
		if len(page.Hits) != want {
			t.Errorf("urgent %v: %d hits, want %d", urgent, len(page.Hits), want)
		}
	}
}
