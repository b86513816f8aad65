package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/settings"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const waitHelp = `Wait until one of the given agents, or any agent, completes its turn or needs its user.
An agent that is in such a state already counts at once, unless --next is given.

Exit status:
    0  it completed, is waiting for its user, or is halted
    1  an error, such as an unknown id
    2  a mistake on the command line
    3  the daemon is not running, or stopped
    4  its turn failed or was interrupted
    5  it exited
  124  the timeout passed`

// discoveryPoll is how often a wait asks whether a named process has been discovered.
const discoveryPoll = 100 * time.Millisecond

var errUndiscovered = errors.New("a named process is not discovered yet")

func waitCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wait [ID...]",
		Short:   "Wait until an agent completes or needs its user",
		Long:    waitHelp,
		Example: "  amp wait --next --timeout 30m && notify-send 'An agent wants you'",
	}
	asJSON := jsonFlag(cmd)
	timeout := new(time.Duration)
	cmd.Flags().Var((*durationFlag)(timeout), "timeout", "give up after this long, such as 90s or 10m")
	cmd.Flags().Lookup("timeout").DefValue = ""
	next := cmd.Flags().Bool("next", false, "ignore the states that agents are in already")
	states := cmd.Flags().StringSlice("for", []string{string(event.Completed), string(event.Waiting)}, "the `states` to wait for")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		w := waiter{}
		for _, name := range *states {
			state := event.State(name)
			if !slices.Contains(event.States(), state) {
				return usagef("unknown state %q; the states are %v", name, event.States())
			}
			w.states = append(w.states, state)
		}
		if *next {
			w.notBefore = event.MillisOf(time.Now())
		}
		ctx := cmd.Context()
		if cmd.Flags().Changed("timeout") {
			if *timeout <= 0 {
				return usagef("--timeout must be more than zero")
			}
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}

		result, err := app.wait(ctx, &w, names)
		switch {
		case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			app.warnf("timed out after %s", *timeout)
			return exitTimeout
		case err != nil:
			return err
		case *asJSON:
			if err := app.printJSON(result); err != nil {
				return err
			}
		default:
			app.printf("%s %s", result.ID, display.State(result.State, result.Reason, result.Guessed))
		}
		return w.verdict(*result)
	}
	return cmd
}

// wait reads one feed, whose snapshot and events have no gap between them, so
// no state can slip by.
func (a *app) wait(ctx context.Context, w *waiter, names []string) (*outcome, error) {
	daemon, target, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	feed := client.Feed{
		Client: daemon,
		Types:  []string{string(event.TypeInstanceDiscovered), string(event.TypeStateChange)},
		Reconnect: func(ctx context.Context) (*client.Client, error) {
			if err := timing.Sleep(ctx, reconnectInterval); err != nil {
				return nil, err
			}
			// A new daemon may not have found every agent yet, and one that is
			// missing would seem to have exited.
			again, err := target.Connect(ctx)
			if err != nil || again.Health.PID != daemon.Health.PID {
				return nil, fmt.Errorf("%w: it stopped during the wait", client.ErrNoDaemon)
			}
			return again, nil
		},
	}
	for {
		result, err := w.follow(ctx, feed, names)
		if !errors.Is(err, errUndiscovered) {
			return result, err
		}
		if err := timing.Sleep(ctx, discoveryPoll); err != nil {
			return nil, err
		}
	}
}

// follow reads the feed from a new snapshot. While a named process is not
// discovered, it judges only how the other agents stand.
func (w *waiter) follow(ctx context.Context, feed client.Feed, names []string) (*outcome, error) {
	defer feed.Close()
	// Processes are looked at first, so that one that exits meanwhile gets another round.
	alive := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !namesLiveProcess(name) })
	e, _, err := feed.Next(ctx)
	if err != nil {
		return nil, err
	}
	w.ids = nil
	undiscovered := false
	snapshot, _ := e.Data.(event.Snapshot)
	var departed []event.Event
	for _, name := range names {
		id, past, err := findID(ctx, feed.Client, snapshot.Instances, name)
		// A live pid is not taken for the start of another agent's id.
		exact := id == name || pidIn(id) == pidIn(name) || slices.ContainsFunc(snapshot.Instances, func(i event.Instance) bool {
			return i.ID == id && i.PID == pidIn(name)
		})
		if slices.Contains(alive, name) && (err != nil || !exact) {
			undiscovered = true
			continue
		}
		if err != nil {
			return nil, err
		}
		w.ids, departed = append(w.ids, id), append(departed, past...)
	}
	if undiscovered && len(w.ids) == 0 {
		return nil, errUndiscovered
	}
	// An agent that ran one turn may have completed and exited a moment ago.
	for _, past := range departed {
		if result := w.step(past); result != nil && past.Timestamp >= w.notBefore {
			return result, nil
		}
	}
	for {
		if result := w.step(e); result != nil {
			return result, nil
		}
		if undiscovered {
			return nil, errUndiscovered
		}
		if e, _, err = feed.Next(ctx); err != nil {
			return nil, err
		}
	}
}

// A durationFlag takes days too.
type durationFlag time.Duration

func (d *durationFlag) Type() string   { return "duration" }
func (d *durationFlag) String() string { return time.Duration(*d).String() }

func (d *durationFlag) Set(text string) error {
	duration, err := settings.ParseDuration(text)
	*d = durationFlag(duration)
	return err
}
