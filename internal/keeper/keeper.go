// Package keeper keeps history current. It is history's one writer: it imports
// the agents' files, and stores the records that no file holds.
//
// # Importing
//
// An import goes by [Depth], newest files first. Records commit with the
// checkpoint that follows them, so it can stop anywhere and resume. Whoever
// wants history current does the work, one at a time: a caller of
// [Keeper.Current] on several cores, or else [Keeper.Run] on part of one. Work
// gives way to a caller that needs less. A caller that needs every record has
// the files read once, with no pass for usage before.
//
// # Failure
//
// A file that cannot be read costs that file. A database that cannot be
// written fails Current, so that stale totals never pass for exact. Either is
// tried again, and told by [Keeper.Diagnose] until it is mended.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// Options configure a [Keeper].
type Options struct {
	// Dir is the data folder.
	Dir string
	// URL, if set, is the PostgreSQL database that holds history.
	URL string
	// Adapters that are an [adapter.Archive] have their files imported.
	Adapters []adapter.AgentAdapter
	Host     adapter.Host
	// Prices is required.
	Prices *price.Book
	// Privacy is the value of privacy.store.
	Privacy string
	// Retention is how long records are kept. Zero is for ever.
	Retention time.Duration
	// Unpriced, if set, is told by Run of each stored model that has no price.
	Unpriced func(model string)
	// CatchUp, if set, is called first by Current, to Write what files other than the agents' hold.
	CatchUp func(context.Context) error
	// Unread, if set, tells which of those could not be read.
	Unread func() []string
	Log    *zap.Logger
}

// Depth is how much of the agents' files history holds. Each includes those
// before it.
type Depth int

// The depths.
const (
	// Usage is the model calls and what describes their sessions.
	Usage Depth = iota
	// Records is every record.
	Records
	// Search is the search index too.
	Search
)

func (d Depth) String() string { return [...]string{"usage", "records", "search"}[d] }

// ErrOff is what those who need history answer when there is no keeper.
var ErrOff = errors.New("this amp keeps no history: that needs history.enabled and a data folder")

// A Keeper is safe for concurrent use.
type Keeper struct {
	options  Options
	log      *zap.Logger
	pace     pace
	archives []*archive

	database database
	queue    queue
	commits  commits
	turn     turn
	health   health

	// wake tells Run that there may be work.
	wake signal
	// unreleased is how many bytes were imported since memory was given back.
	unreleased atomic.Int64
	// newModel is set when the unpriced models may have changed.
	newModel atomic.Bool

	// writing orders writes, and guards models: the names written so far.
	writing sync.Mutex
	models  map[string]bool
	// commit is [history.Store.Write], unless a test makes it fail.
	commit func(*history.Store, context.Context, ...history.Batch) error

	// These belong to whoever has the turn, as do the archives' files.
	loadedFrom *history.Store
	pricedWith string
	prunedAt   time.Time
}

// New returns a keeper that has started and opened nothing.
func New(options Options) *Keeper {
	k := &Keeper{
		options:  options,
		log:      options.Log,
		pace:     usualPace(),
		database: database{dir: options.Dir, url: options.URL},
		queue:    queue{filled: newSignal()},
		turn:     turn{held: make(chan struct{}, 1)},
		wake:     newSignal(),
		models:   map[string]bool{},
		commit:   (*history.Store).Write,
	}
	if k.log == nil {
		k.log = zap.NewNop()
	}
	for _, a := range options.Adapters {
		if source, ok := a.(adapter.Archive); ok {
			k.archives = append(k.archives, &archive{agent: a.Identity().Type, source: source})
		}
	}
	return k
}

// Current returns the store once it holds, to the given depth, all that was on
// disk or given to Keep when it was called. It needs no Run. The store is the
// keeper's to close.
func (k *Keeper) Current(ctx context.Context, depth Depth) (*history.Store, error) {
	if k.options.CatchUp != nil {
		if err := k.options.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	if err := k.flush(ctx); err != nil {
		return nil, explain(err)
	}
	before := k.unreleased.Load()
	store, err := k.catchUp(ctx, round{depth: depth, walk: true, urgent: true})
	if k.unreleased.Load() != before {
		k.wake.raise() // the deeper depths are now behind
	}
	return store, explain(err)
}

// Flushed returns the store once it holds all that was given to Keep. It waits for no file.
func (k *Keeper) Flushed(ctx context.Context) (*history.Store, error) {
	if err := k.flush(ctx); err != nil {
		return nil, explain(err)
	}
	return k.Store(ctx)
}

// Store returns the store as it stands, which may be behind the files.
func (k *Keeper) Store(ctx context.Context) (*history.Store, error) {
	store, err := k.open(ctx)
	return store, explain(err)
}

// Touch says that an agent's files have grown. It never blocks.
func (k *Keeper) Touch(agent string) {
	for _, a := range k.archives {
		if a.agent == agent && !a.touched.Swap(true) {
			k.wake.raise()
		}
	}
}

// PricesChanged has Run price the stored calls again. It never blocks.
func (k *Keeper) PricesChanged() { k.wake.raise() }

// Close writes what is queued, stops any import, and lets go of history.
func (k *Keeper) Close() error {
	flushErr := k.flushAtEnd(context.Background())
	release, err := k.turn.take(context.Background(), closing)
	if err != nil {
		return err
	}
	defer release()
	if err := errors.Join(flushErr, k.database.close()); err != nil {
		return fmt.Errorf("close history: %w", err)
	}
	return nil
}

// write commits batches in one transaction. That is short, and is finished
// even for a caller that has left.
func (k *Keeper) write(ctx context.Context, store *history.Store, batches ...history.Batch) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	if err := k.commit(store, context.WithoutCancel(ctx), batches...); err != nil {
		return err
	}
	for _, batch := range batches {
		for i := range batch.Records {
			k.noteModel(batch.Records[i].Call)
		}
		for i := 0; batch.Delivery != nil && i < len(batch.Delivery.Changes); i++ {
			k.noteModel(batch.Delivery.Changes[i].Record.Call)
		}
	}
	return nil
}

func (k *Keeper) noteModel(call *event.ModelCall) {
	if call != nil && !k.models[call.Model] {
		k.models[call.Model] = true
		k.newModel.Store(true)
	}
}

// A signal wakes one goroutine. Raised many times, it is heard once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
