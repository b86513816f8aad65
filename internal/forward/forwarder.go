package forward

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// batchBytes is the stored size at which a request is full.
	batchBytes = 2 << 20
	// checkEvery is how often a quiet machine asks whether the hub still has all.
	checkEvery = 30 * time.Second
	// lastChance is how long a daemon that stops goes on sending.
	lastChance = 3 * time.Second
)

// ErrLoop means that what is sent to the hub would come back.
var ErrLoop = errors.New("forward.url leads back to this amp's own history")

// Options configure [New].
type Options struct {
	ClientOptions
	// Host is forward.host, and Hostname the system's name for the machine.
	Host, Hostname string
	// Text is the value of forward.text.
	Text string
	// Store returns history as it stands, and Current once it has all that the agents have written.
	Store, Current func(context.Context) (*history.Store, error)
	Log            *zap.Logger
}

// A Forwarder keeps a hub's copy of this machine's history current.
type Forwarder struct {
	options Options
	client  *Client

	// These belong to Run.
	store  *history.Store
	sender Sender
	// stream is this run's, and cursor.Stream the last that the hub took anything of.
	stream string
	cursor history.ForwardCursor
	// heardAt is when the hub last answered, or zero if it has to be asked before anything is sent.
	heardAt time.Time
	// count is the most changes to send at once, which falls while requests are too large.
	count int

	mu    sync.Mutex
	state state
}

// New returns a forwarder that has started and opened nothing.
func New(o Options) (*Forwarder, error) {
	client, err := NewClient(o.ClientOptions)
	o.Log = cmp.Or(o.Log, zap.NewNop())
	return &Forwarder{options: o, client: client, count: MaxChanges}, err
}

// Client posts to the forwarder's hub.
func (f *Forwarder) Client() *Client { return f.client }

// Sender returns who this machine is to the hub.
func (f *Forwarder) Sender(ctx context.Context) (Sender, error) {
	store, err := f.options.Store(ctx)
	if err != nil {
		return Sender{}, err
	}
	machine, err := store.Machine(ctx, f.options.Hostname)
	return Sender{Host: cmp.Or(f.options.Host, machine.Host), Machine: machine.ID}, err
}

// Run sends until ctx is done, and then tries briefly to send the rest. No failure ends it.
func (f *Forwarder) Run(ctx context.Context) error {
	defer f.client.Close()
	for failures := 0; ctx.Err() == nil; {
		changed, err := f.catchUp(ctx, f.options.Store)
		if ctx.Err() != nil {
			break
		}
		wait := checkEvery - time.Since(f.heardAt)
		if err == nil {
			failures = 0
		} else {
			failures++
			changed, wait, f.heardAt = nil, Pause(failures, err), time.Time{}
		}
		f.noteOutcome(err)
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(wait):
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastChance)
	defer cancel()
	if _, err := f.catchUp(ctx, f.options.Current); err != nil {
		f.options.Log.Warn("the hub gets the rest when amp next runs", zap.Error(err))
	}
	return nil
}

// catchUp sends all that the hub lacks, and returns what tells of more.
func (f *Forwarder) catchUp(ctx context.Context, open func(context.Context) (*history.Store, error)) (<-chan struct{}, error) {
	store, err := open(ctx)
	if err == nil && store != f.store {
		err = f.begin(ctx, store)
	}
	if err == nil && time.Since(f.heardAt) >= checkEvery {
		err = f.send(ctx, nil, "")
	}
	for err == nil {
		changed := store.Changed()
		var changes []history.Change
		if changes, err = store.Changes(ctx, f.cursor.Position, f.count, batchBytes); len(changes) == 0 {
			f.count = MaxChanges
			return changed, err
		}
		err = f.sendWhatFits(ctx, changes)
	}
	return nil, err
}

// begin starts a new stream, so that copies of one data folder never share one.
func (f *Forwarder) begin(ctx context.Context, store *history.Store) (err error) {
	if f.sender, err = f.Sender(ctx); err != nil {
		return err
	}
	if f.cursor, err = f.storedCursor(ctx, store); err != nil {
		return err
	}
	f.store, f.stream, f.heardAt = store, rand.Text(), time.Time{}
	return nil
}

func (f *Forwarder) storedCursor(ctx context.Context, store *history.Store) (history.ForwardCursor, error) {
	return store.ForwardCursor(ctx, slices.Min(f.options.URLs), f.options.Text)
}

// sendWhatFits gives way to a size limit, which a fronting proxy may set lower than the hub's.
func (f *Forwarder) sendWhatFits(ctx context.Context, changes []history.Change) error {
	err := f.send(ctx, changes, f.options.Text)
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Status != http.StatusRequestEntityTooLarge {
		return err
	}
	if len(changes) > 1 {
		f.count = len(changes) / 2
		return nil
	}
	if err = f.send(ctx, changes, TextNone); err == nil {
		f.count = MaxChanges
		f.noteRefused(1, "it was too large, and went without its text")
	}
	return err
}

// send posts changes, or with none only asks, and moves the cursor to where the hub stands.
func (f *Forwarder) send(ctx context.Context, changes []history.Change, text string) error {
	request := Records{Sender: f.sender, Stream: f.stream, Follows: f.cursor.Stream, After: f.cursor.Position, Through: f.cursor.Position}
	for _, change := range changes {
		request.Changes, request.Through = append(request.Changes, outgoing(change, text)), change.Position
	}
	var receipt Receipt
	if err := f.client.Post(ctx, RecordsPath, request, &receipt); err != nil {
		return err
	}
	switch {
	case len(receipt.Hubs) == 0, len(changes) > 0 && receipt.Reached == request.After:
		return errors.New(f.client.URL() + " does not answer as a hub does")
	case slices.Contains(receipt.Hubs, f.sender.Machine):
		return ErrLoop
	}
	f.heardAt = time.Now()
	f.noteReceipt(receipt)
	if receipt.Reached == f.cursor.Position {
		return nil
	}
	// A hub that has less than it acknowledged may be back at the stream before.
	if receipt.Reached.Compare(request.After) > 0 {
		f.cursor.Stream = f.stream
	}
	f.cursor.Position = receipt.Reached
	return f.store.SaveForwardCursor(context.WithoutCancel(ctx), f.cursor)
}
