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

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
)

const (
	// reportGap is the least time between two reports. What happens within it shares the next.
	reportGap = 100 * time.Millisecond
	// farewellPatience is how long a stopping amp tries to send its last report.
	farewellPatience = time.Second
	// maxReplacements is how often one other run is replaced before it is taken to be a copy
	// of the data folder that runs elsewhere. A restart explains once, and a restored hub twice.
	maxReplacements = 2
)

var errOtherRun = errors.New("another amp reports under this machine's name and id: give one a forward.host of its own")

// LiveOptions configure [NewLive].
type LiveOptions struct {
	Client *Client
	// Sender says who this machine is, once history can.
	Sender func(context.Context) (Sender, error)
	// Snapshot has this machine's own instances, and an exact Seq of Bus.
	Snapshot func() event.Snapshot
	Bus      *bus.Bus
	// Text lets previews of the conversation leave the machine.
	Text    bool
	Version string
	Log     *zap.Logger
}

// A Live keeps a hub told of this machine's instances.
type Live struct {
	LiveOptions
	run    string
	serial int64
	// since is the last event that the hub is known to have, and listed the instances of that moment.
	since  uint64
	listed []event.Instance
	// replaced is the other run that this one last took over from, and replacements how often it has.
	replaced     string
	replacements int
	// apart is added to the machine's id once a copy has been left the plain one.
	apart string

	mu      sync.Mutex
	failure error
}

// NewLive returns a sender that has sent nothing.
func NewLive(o LiveOptions) *Live {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	return &Live{LiveOptions: o, run: rand.Text()}
}

// Run reports at once, after each event and at each heartbeat, until ctx is
// done. It then tells the hub that it stops. A failing hub never ends it.
func (l *Live) Run(ctx context.Context) error {
	defer l.Client.Close()
	l.since = l.Bus.Seq()
	for failures := 0; ctx.Err() == nil; {
		err := l.report(ctx, false)
		if ctx.Err() != nil {
			break
		}
		if l.note(err); err != nil {
			failures++
			rest(ctx, Pause(failures, err))
			continue
		}
		failures = 0
		rest(ctx, reportGap)
		l.awaitEvent(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellPatience)
	defer cancel()
	_ = l.report(last, true) // A hub that misses it notices the silence.
	return nil
}

// Err is why the latest report did not reach the hub, or nil.
func (l *Live) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

func (l *Live) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && l.failure == nil {
		l.Log.Warn("the hub is not getting this machine's instances", zap.Error(err))
	}
	l.failure = err
}

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// awaitEvent returns when there is an event that the hub lacks, or a heartbeat is due.
func (l *Live) awaitEvent(ctx context.Context) {
	sub, err := l.Bus.Resume(l.since, bus.Filter{})
	if err != nil {
		return
	}
	defer sub.Close()
	ctx, cancel := context.WithTimeout(ctx, fleet.Heartbeat)
	defer cancel()
	_, _ = sub.Next(ctx) // However the wait ends, a report follows.
}

func (l *Live) report(ctx context.Context, leaving bool) error {
	sender, err := l.Sender(ctx)
	if err != nil {
		return err
	}
	sender.Machine += l.apart
	r := l.compose(ctx, sender)
	r.Leaving = leaving
	// The second try replaces the run that the first found at the hub.
	for range 2 {
		var receipt fleet.Receipt
		err := l.Client.Post(ctx, LivePath, r, &receipt)
		if err == nil && receipt.Run != l.run {
			if l.apart == "" && receipt.Run == l.replaced && l.replacements >= maxReplacements {
				// The two would unlist each other's instances at each report.
				l.apart = "." + l.run
				return errOtherRun
			}
			r.Replaces = receipt.Run
			continue
		}
		if err == nil && r.Replaces != "" {
			l.noteReplaced(r.Replaces)
		}
		// Events that the hub will not take must not keep the next snapshot from it.
		refusal, refused := errors.AsType[*Refusal](err)
		if err == nil || refused && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusRequestEntityTooLarge) {
			l.since, l.listed = r.Seq, r.Instances
		}
		return err
	}
	return errOtherRun
}

func (l *Live) noteReplaced(run string) {
	if run != l.replaced {
		l.replaced, l.replacements = run, 0
	}
	l.replacements++
}

func (l *Live) compose(ctx context.Context, sender Sender) fleet.Report {
	snapshot := l.Snapshot()
	l.serial++
	r := fleet.Report{
		Host: sender.Host, Machine: sender.Machine, Run: l.run, Serial: l.serial,
		Standing: fleet.Standing{
			Seq: snapshot.Seq, SentAt: event.MillisOf(time.Now()), Version: l.Version,
			Instances: snapshot.Instances[:min(len(snapshot.Instances), fleet.MaxInstances)], Summary: snapshot.Summary,
		},
		Since: snapshot.Seq - min(snapshot.Seq-l.since, fleet.MaxEvents),
	}
	events, err := l.eventsBetween(context.WithoutCancel(ctx), r.Since, r.Seq)
	if err != nil {
		r.Since = r.Seq // The hub makes up for them from the snapshot.
	}
	r.Events = ownEvents(events, slices.Concat(l.listed, r.Instances))
	return r.Trimmed(l.Text)
}

// eventsBetween never waits, since the events have been published.
func (l *Live) eventsBetween(ctx context.Context, since, seq uint64) ([]event.Event, error) {
	sub, err := l.Bus.Resume(since, bus.Filter{})
	if err != nil {
		return nil, err
	}
	defer sub.Close()
	events := make([]event.Event, seq-since)
	n, err := sub.Read(ctx, events)
	return events[:n], err
}

// ownEvents leaves out what this amp, as a hub itself, publishes of other machines.
func ownEvents(events []event.Event, instances []event.Instance) []event.Event {
	own := map[string]bool{}
	for _, i := range instances {
		own[i.ID] = true
	}
	var kept []event.Event
	for _, e := range events {
		if found, ok := e.Data.(event.InstanceDiscovered); ok && found.Host == "" {
			own[found.ID] = true
		}
		if own[e.InstanceID] {
			kept = append(kept, e)
		}
	}
	return kept
}
