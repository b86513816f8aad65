package price

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	atomicfile "github.com/natefinch/atomic"
	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const refreshInterval = 24 * time.Hour

// RefreshOptions configures a [Refresher]. Only Book and URL are required.
type RefreshOptions struct {
	Book   *Book
	URL    string
	Client *http.Client
	Log    *zap.Logger
	// Changed is called from Run when the book's prices have changed.
	Changed func()
}

// Refresher updates a book after an unpriced model is met. It tries at most
// once a day, counting failures, earlier runs and updates by hand.
type Refresher struct {
	options RefreshOptions
	wanted  chan string
	problem atomic.Value // of failure
	tried   time.Time
}

// NewRefresher starts nothing.
func NewRefresher(o RefreshOptions) *Refresher {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	return &Refresher{options: o, wanted: make(chan string, 1)}
}

// NoteUnpriced asks for an update as soon as one is allowed. It never blocks.
func (r *Refresher) NoteUnpriced(model string) {
	if model == "" {
		return // no list can price it
	}
	select {
	case r.wanted <- model:
	default:
	}
}

// Diagnose returns why the last refresh failed, or "" if none did or the book
// has been updated since.
func (r *Refresher) Diagnose() (problem string) {
	if last, ok := r.problem.Load().(failure); ok && !r.options.Book.UpdatedAt().After(last.at) {
		return last.problem
	}
	return ""
}

type failure struct {
	problem string
	at      time.Time
}

// Run serves NoteUnpriced until ctx is done. A failed update never ends it.
func (r *Refresher) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case model := <-r.wanted:
			if r.awaitTurn(ctx) {
				r.refresh(ctx, model)
			}
		}
	}
}

// awaitTurn returns false if ctx is done first.
func (r *Refresher) awaitTurn(ctx context.Context) bool {
	for ctx.Err() == nil {
		// A bad file is for Load's caller to report, and no reason not to update.
		if changed, _ := r.options.Book.Reload(); changed {
			r.announce()
		}
		wait := max(untilDue(r.tried), untilDue(r.readStamp()), untilDue(r.options.Book.UpdatedAt()))
		if wait <= 0 {
			return true
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(wait, time.Hour)): // timers stand still while a laptop sleeps
		}
	}
	return false
}

func untilDue(last time.Time) time.Duration {
	if time.Until(last) > refreshInterval {
		return 0 // written by a wrong clock
	}
	return time.Until(last.Add(refreshInterval))
}

func (r *Refresher) refresh(ctx context.Context, model string) {
	o := r.options
	version := o.Book.Version()
	r.tried = time.Now().Round(0)
	// The stamp comes first, so that a daemon in a crash loop still asks only once.
	err := r.writeStamp()
	if err == nil {
		_, err = o.Book.Update(ctx, o.Client, o.URL, r.tried)
	}
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		o.Log.Warn("price refresh failed", zap.String("model", model), zap.Error(err))
		r.problem.Store(failure{err.Error(), r.tried})
		r.NoteUnpriced(model)
		return
	}
	r.problem.Store(failure{})
	select {
	case <-r.wanted: // noted before this update, which has answered it
	default:
	}
	if _, priced := o.Book.Find(model, r.tried); !priced {
		o.Log.Info("the price list lacks a model", zap.String("model", model))
	}
	if o.Book.Version() != version {
		r.announce()
	}
}

func (r *Refresher) announce() {
	if r.options.Changed != nil {
		r.options.Changed()
	}
}

// stampFile holds the time of the last try. It is "" for a book with no update file.
func (r *Refresher) stampFile() string {
	if path := r.options.Book.updates.path; path != "" {
		return path + ".tried"
	}
	return ""
}

// readStamp returns zero if there is no readable stamp.
func (r *Refresher) readStamp() time.Time {
	data, _ := plainfile.Read(r.stampFile(), maxOverrideSize)
	tried, _ := time.Parse(time.RFC3339Nano, string(data))
	return tried
}

func (r *Refresher) writeStamp() error {
	path := r.stampFile()
	if path == "" {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = atomicfile.WriteFile(path, strings.NewReader(r.tried.Format(time.RFC3339Nano)))
	}
	if err != nil {
		return fmt.Errorf("note the time of the price refresh: %w", err)
	}
	return nil
}
