// Package notify tells the user, on the desktop and by webhooks, when an agent
// needs them.
//
// One goroutine reads the bus and picks the events that start an episode. Each
// destination has its own queue and goroutine, so a slow one delays only itself.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	subject = "notifications"
	// shutdownGrace is how long what is queued may still take once amp stops.
	shutdownGrace = 2 * time.Second
)

// A Notifier turns events into notifications.
type Notifier struct {
	log          *zap.Logger
	episodes     *episodes
	destinations []*destination
	// handled is the Seq of the latest event that was looked at.
	handled uint64
	// gaps counts the times that the bus dropped events before they were read.
	gaps atomic.Int64
}

// New checks options, and starts nothing.
func New(options Options) (*Notifier, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	n := &Notifier{log: cmp.Or(options.Log, zap.NewNop()), episodes: newEpisodes(options)}
	if options.Desktop {
		n.add("the desktop", "Run amp inside a desktop session, or set notify.desktop to false.", newDesktop(runtime.GOOS).send)
	}
	for i, hook := range options.Webhooks {
		key := fmt.Sprintf("notify.webhooks[%d]", i)
		n.add(key+" at "+hook.host(), "Check the url and format of "+key+".", newPoster(hook).send)
	}
	return n, nil
}

func (n *Notifier) add(name, advice string, send sender) {
	n.destinations = append(n.destinations, &destination{
		name: name, advice: advice, send: send, log: n.log, queue: make(chan notice, queueSize),
	})
}

// Enabled reports whether there is anywhere to send notifications.
func (n *Notifier) Enabled() bool { return len(n.destinations) > 0 }

// Run tells of what happens on b from now on, until ctx is done or b is closed.
// What is queued by then gets one try, within two seconds. It is called once.
func (n *Notifier) Run(ctx context.Context, b *bus.Bus) error {
	ctx, stopRetrying := context.WithCancel(ctx)
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()
	var workers sync.WaitGroup
	for _, d := range n.destinations {
		workers.Go(func() { d.run(sending, ctx.Done()) })
	}

	n.follow(ctx, b)

	stopRetrying()
	for _, d := range n.destinations {
		close(d.queue)
	}
	defer time.AfterFunc(shutdownGrace, stopSending).Stop()
	workers.Wait()
	return nil
}

func (n *Notifier) follow(ctx context.Context, b *bus.Bus) {
	filter := bus.Filter{Types: episodeTypes()}
	catchUp := func() {
		for _, e := range b.Recent(filter, 0) {
			n.handle(e)
		}
	}
	n.handled = b.Seq()
	for {
		subscription := b.Subscribe(filter)
		catchUp()
		e, err := subscription.Next(ctx)
		for ; err == nil; e, err = subscription.Next(ctx) {
			n.handle(e)
		}
		subscription.Close()
		if !errors.Is(err, bus.ErrSlow) {
			catchUp()
			return
		}
		n.gaps.Add(1)
		n.log.Warn("notifications fell behind, and go on from the oldest kept event")
		n.episodes.forgetInstances()
	}
}

func (n *Notifier) handle(e event.Event) {
	if e.Seq <= n.handled {
		return
	}
	n.handled = e.Seq
	for _, told := range n.episodes.notices(e) {
		for _, d := range n.destinations {
			d.enqueue(told)
		}
	}
}

// Diagnose tells how deliveries have gone. It may be called while Run runs.
func (n *Notifier) Diagnose() []adapter.Finding {
	var findings []adapter.Finding
	for _, d := range n.destinations {
		findings = append(findings, d.diagnose())
	}
	if gaps := n.gaps.Load(); gaps > 0 {
		findings = append(findings, adapter.Finding{
			Subject: subject, Problem: true,
			Message: fmt.Sprintf("some may be missing, since events came faster than they were read (gaps: %d)", gaps),
		})
	}
	return findings
}
