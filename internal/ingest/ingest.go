// Package ingest brings logs into history: raw ones, which it reads and may
// merge into a session, and canonical ones, which it imports as they are.
package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

// ErrNoImportSet means that there is no such import set, or that its session has been pruned.
var ErrNoImportSet = errors.New("no such import set")

// Options configure an [Ingester].
type Options struct {
	Book *logbook.Book
	// Adapters read the copies of their agents' files, if they are an [adapter.CopyReader].
	Adapters []adapter.AgentAdapter
	// Ingest and StoreTranscript are the methods of [pipeline.Pipeline].
	Ingest          func(context.Context, ...pipeline.Submission) error
	StoreTranscript func(context.Context, []event.Record) error
	// Privacy is privacy.store.
	Privacy string
	// OpenReads says that history may be read with no key.
	OpenReads bool
	// MinConfidence and Window bound a match by fingerprint.
	MinConfidence float64
	Window        time.Duration
}

// An Ingester is safe for concurrent use.
type Ingester struct {
	options Options
	// mu makes logs take turns, since what one adds depends on what is there.
	mu sync.Mutex
}

// New returns an ingester that has read nothing.
func New(options Options) *Ingester { return &Ingester{options: options} }

// SessionsOf lists the sessions of an import set. The owner is tenant "", and finds any set.
func (in *Ingester) SessionsOf(ctx context.Context, tenant, importSetID string) ([]history.Session, error) {
	store, err := in.options.Book.Store(ctx)
	if err != nil {
		return nil, err
	}
	sessions, err := store.ImportSet(ctx, tenant, importSetID)
	if err == nil && len(sessions) == 0 {
		err = ErrNoImportSet
	}
	return sessions, err
}
