package top

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sync/errgroup"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
)

const (
	// readGap is the least time between two reads, however many events come.
	readGap = 250 * time.Millisecond
	// quietGap is the most: a burn rate falls, and a title arrives, with no event.
	quietGap = 5 * time.Second
	// readTimeout is how long a daemon may be silent before the screen is marked as old.
	readTimeout = 10 * time.Second
	retryGap    = 500 * time.Millisecond
	// pastTrouble asks for the events that [trouble.after] reads.
	pastTrouble = "/events?limit=100&type=loop_detected,budget_exceeded,error,completed,intervention,message"
)

// A reading is the daemon's state at one moment.
type reading struct {
	daemon *client.Client
	event.Snapshot
	troubles map[string]trouble
}

// An outage says why there is no new reading.
type outage struct{ error }

// trouble is what has gone wrong in an instance's turn, which only events tell.
type trouble struct {
	loop          *event.Loop
	budget, fatal string
}

func (t trouble) after(e event.Event) trouble {
	switch data := e.Data.(type) {
	case event.Loop:
		t.loop = &data
	case event.Budget:
		t.budget = data.Summary
	case event.Error:
		if data.Fatal {
			t.fatal = data.Message
		}
	case event.Intervention:
		if data.Action == event.ActionSteer {
			t.loop = nil
		}
	case event.Message:
		if data.Role == event.User {
			return trouble{budget: t.budget}
		}
	case event.Completion:
		return trouble{budget: t.budget}
	case event.InstanceLost:
		return trouble{}
	}
	return t
}

// watch sends readings and outages until ctx is done.
func watch(ctx context.Context, connect func(context.Context) (*client.Client, error), send func(tea.Msg)) {
	for {
		daemon, err := connect(ctx)
		if err == nil {
			err = follow(ctx, daemon, send)
		}
		if ctx.Err() != nil {
			return
		}
		send(outage{err})
		select {
		case <-ctx.Done():
		case <-time.After(retryGap):
		}
	}
}

// follow lasts as long as one connection. Events only prompt it to read the
// instances again, so that the daemon alone decides what they mean.
func follow(ctx context.Context, daemon *client.Client, send func(tea.Msg)) error {
	group, ctx := errgroup.WithContext(ctx)
	events := make(chan event.Event)
	group.Go(func() error {
		feed := client.Feed{Client: daemon, Reconnect: func(context.Context) (*client.Client, error) {
			return nil, errors.New("the connection to amp broke")
		}}
		defer feed.Close()
		for {
			e, _, err := feed.Next(ctx)
			if err != nil {
				return err
			}
			select {
			case events <- e:
			case <-ctx.Done():
			}
		}
	})
	group.Go(func() error {
		troubles := map[string]trouble{}
		due := time.NewTimer(quietGap)
		defer due.Stop()
		for earliest := (time.Time{}); ; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case e := <-events:
				noteTrouble(ctx, daemon, troubles, e)
				due.Reset(time.Until(earliest))
			case <-due.C:
				began := time.Now()
				snapshot, err := read(ctx, daemon)
				if err != nil {
					return err
				}
				send(reading{daemon, snapshot, maps.Clone(troubles)})
				earliest = time.Now().Add(restAfter(time.Since(began)))
				due.Reset(quietGap)
			}
		}
	})
	return group.Wait()
}

// restAfter keeps reading to a tenth of the time, since hundreds of agents are megabytes.
func restAfter(read time.Duration) time.Duration { return min(max(9*read, readGap), quietGap) }

func read(ctx context.Context, daemon *client.Client) (snapshot event.Snapshot, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, readTimeout, errors.New("amp does not answer"))
	defer cancel()
	if err = daemon.Get(ctx, "/api/instances", &snapshot.Instances); err == nil {
		err = daemon.Get(ctx, "/api/summary", &snapshot.Summary)
	}
	return snapshot, err
}

// noteTrouble takes in e, or for a feed's first event what came before it.
func noteTrouble(ctx context.Context, daemon *client.Client, troubles map[string]trouble, e event.Event) {
	snapshot, opens := e.Data.(event.Snapshot)
	if !opens {
		if troubles[e.InstanceID] = troubles[e.InstanceID].after(e); troubles[e.InstanceID] == (trouble{}) {
			delete(troubles, e.InstanceID)
		}
		return
	}
	for _, i := range snapshot.Instances {
		// A hub has hundreds, and the first screen would wait for a request about each.
		if i.Host != "" && i.Reason != event.ReasonFailed {
			continue
		}
		var past []event.Event
		// An instance may have just gone. If the daemon has, the next read says so.
		_ = daemon.Get(ctx, "/api/instances/"+url.PathEscape(i.ID)+pastTrouble, &past)
		for _, earlier := range past {
			if earlier.Seq <= e.Seq {
				noteTrouble(ctx, daemon, troubles, earlier)
			}
		}
	}
}
