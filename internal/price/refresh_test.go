package price

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// registry counts fetches, and fails them while it is down.
type registry struct {
	fetches, changes atomic.Int64
	down             atomic.Bool
}

func (r *registry) RoundTrip(*http.Request) (*http.Response, error) {
	r.fetches.Add(1)
	if r.down.Load() {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{" + listed("m", 1, 2, "") + "}"))}, nil
}

func (r *registry) serve(t *testing.T, book *Book) (refresher *Refresher, stop func()) {
	refresher = NewRefresher(RefreshOptions{Book: book, URL: "http://registry.test/", Client: &http.Client{Transport: r}, Changed: func() { r.changes.Add(1) }})
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- refresher.Run(ctx) }()
	return refresher, func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func (r *registry) wantAfter(t *testing.T, wait time.Duration, fetches, changes int64) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	if r.fetches.Load() != fetches || r.changes.Load() != changes {
		t.Errorf("%d fetches and %d changes, want %d and %d", r.fetches.Load(), r.changes.Load(), fetches, changes)
	}
}

func TestTheListIsFetchedOnlyAfterAnUnpricedModelAndAtMostDaily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r registry
		book := load(t, withUpdateFile(t))
		refresher, stop := r.serve(t, book)
		defer stop()
		r.wantAfter(t, 72*time.Hour, 0, 0)
		refresher.NoteUnpriced("m")
		r.wantAfter(t, 0, 1, 1)
		wantCost(t, book, output("m"), today, 2)
		for range 100 {
			refresher.NoteUnpriced("unlisted")
		}
		r.wantAfter(t, 23*time.Hour, 1, 1)
		r.wantAfter(t, time.Hour, 2, 1)
		r.wantAfter(t, 72*time.Hour, 2, 1)
	})
}

func TestAFailedFetchCountsAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r registry
		r.down.Store(true)
		files := withUpdateFile(t)
		refresher, stop := r.serve(t, load(t, files))
		refresher.NoteUnpriced("m")
		r.wantAfter(t, time.Hour, 1, 0)
		stop()

		refresher, stop = r.serve(t, load(t, files))
		defer stop()
		refresher.NoteUnpriced("m")
		r.wantAfter(t, 22*time.Hour, 1, 0)
		r.wantAfter(t, time.Hour, 2, 0)
		if problem := refresher.Diagnose(); !strings.Contains(problem, "unexpected EOF") {
			t.Errorf("problem %q", problem)
		}
		r.down.Store(false)
		r.wantAfter(t, 24*time.Hour, 3, 1)
		if problem := refresher.Diagnose(); problem != "" {
			t.Errorf("problem %q after a good fetch", problem)
		}
	})
}
