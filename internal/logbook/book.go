// Package logbook reads and writes history's sessions as audit logs.
//
// History is the only store. A folder of logs, if there is one, is a way in and
// a copy: see [Book.CatchUp] and [Book.Flush].
package logbook

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

// MaxRecords is the most that a session may have to be read as a log.
const MaxRecords = 200_000

const maxTextBytes = 256 << 20

// The ways in which a [Book] refuses.
var (
	ErrTooLarge  = errors.New("the session is too large to read as one log")
	ErrForbidden = errors.New("adding to this session needs the owner's token or its project's key")
)

// Options configure a [Book].
type Options struct {
	// Keeper is nil without history, and then all fails with [keeper.ErrOff].
	Keeper *keeper.Keeper
	// Ingest is [pipeline.Pipeline.Ingest].
	Ingest func(context.Context, ...pipeline.Submission) error
	// Instance, if set, is [pipeline.Pipeline.Instance].
	Instance func(id string) (event.Instance, bool)
	// Dir, if set, is the folder of logs. It need not exist yet.
	Dir string
}

// A Book is safe for concurrent use.
type Book struct {
	options Options
	folder  folder
}

// New returns a book that has read nothing.
func New(options Options) *Book {
	return &Book{options: options, folder: folder{turn: make(chan struct{}, 1), woken: make(chan struct{}, 1)}}
}

// Dir is the folder of logs, or empty.
func (b *Book) Dir() string { return b.options.Dir }

// Store returns history with all that has been reported. It waits for no agent's file.
func (b *Book) Store(ctx context.Context) (*history.Store, error) {
	if b.options.Keeper == nil {
		return nil, keeper.ErrOff
	}
	return b.options.Keeper.Flushed(ctx)
}

// Current returns history with all that the agents' files hold too.
func (b *Book) Current(ctx context.Context) (*history.Store, error) {
	if b.options.Keeper == nil {
		return nil, keeper.ErrOff
	}
	return b.options.Keeper.Current(ctx, keeper.Records)
}

// Load returns a session's log as of now.
func (b *Book) Load(ctx context.Context, session history.Session) (canonical.Log, error) {
	open := b.Current
	if session.Agent == event.Recorded {
		open = b.Store
	}
	store, err := open(ctx)
	if err != nil {
		return canonical.Log{}, err
	}
	var (
		records []canonical.Priced
		size    int
	)
	for r, err := range store.Records(ctx, session) {
		if err != nil {
			return canonical.Log{}, err
		}
		if size += textBytes(r.Record); len(records) == MaxRecords || size > maxTextBytes {
			return canonical.Log{}, fmt.Errorf("%w (the limit is %d records and %d MiB of text): use `amp export --records`", ErrTooLarge, MaxRecords, maxTextBytes>>20)
		}
		records = append(records, canonical.Priced{Record: r.Record, CostUSD: r.CostUSD})
	}
	return canonical.FromRecords(session.Name(), records), nil
}

func textBytes(r event.Record) int {
	size := len(r.Text)
	if r.Tool != nil {
		size += len(r.Tool.Input) + len(r.Tool.Output)
	}
	if r.Audit != nil {
		for _, value := range r.Audit.Payload {
			size += len(value)
		}
	}
	return size
}

// A Writer is who adds to a log.
type Writer struct {
	// Tenant is empty for the owner.
	Tenant string
	// Verified is false for a report that came with no key.
	Verified bool
	// HaltsOnLoop is the tenant's own setting, which each of its reports tells the guard.
	HaltsOnLoop bool
}

// mayWrite keeps a tenant to its own sessions, and a report with no key to the owner's recorded ones.
func (w Writer) mayWrite(session event.Session) bool {
	if !w.Verified {
		return session.Tenant == "" && session.Agent == event.Recorded
	}
	return w.Tenant == "" || w.Tenant == session.Tenant
}

// Append adds events to a session, which may be new, and returns once history
// has them all. An event whose id the session has already is stored once. The
// events of a writer with no key lose their basis.
func (b *Book) Append(ctx context.Context, from Writer, session event.Session, events []canonical.Event) error {
	if b.options.Keeper == nil {
		return keeper.ErrOff
	}
	if !from.mayWrite(session) {
		return ErrForbidden
	}
	if !from.Verified {
		events = slices.Clone(events)
		for i := range events {
			events[i].Basis = canonical.SelfReported
		}
	}
	if err := b.ingest(ctx, from, session, events); err != nil {
		return err
	}
	if b.Path(session) != "" {
		b.folder.markBehind(session.ID)
		if slices.ContainsFunc(events, func(e canonical.Event) bool { return e.Kind == "session_end" }) {
			b.Flush(ctx)
		}
	}
	return nil
}

func (b *Book) ingest(ctx context.Context, from Writer, session event.Session, events []canonical.Event) error {
	origin := adapter.Origin{Agent: adapter.Identity{Type: session.Agent}, Tenant: session.Tenant, SessionID: session.ID, Unverified: !from.Verified}
	if session.Agent == event.Recorded {
		origin.Agent.Name = "Recorded session"
	}
	return b.options.Ingest(ctx, pipeline.Submission{From: origin, Records: canonical.ToRecords(events), HaltsOnLoop: from.HaltsOnLoop})
}
