package main

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const reconnectInterval = 200 * time.Millisecond

type eventsOptions struct {
	instances, agents, types []string
	since                    *uint64
	withInit                 bool
	count                    uint
}

func eventsCommand(app *app) *cobra.Command {
	var options eventsOptions
	cmd := &cobra.Command{
		Use:   "events [ID...]",
		Short: "Print events as they happen, as JSON lines",
		Long: "Print events as they happen, as JSON lines, until interrupted.\n\n" +
			"A broken connection is resumed. Where events were missed, as across a restart of the daemon,\n" +
			"an init event with every instance takes their place.",
		Example: "  amp events --type state_change,completed | jq -r .instanceId",
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&options.instances, "instance", "i", nil, "only the instances with these `ids`")
	flags.StringSliceVarP(&options.agents, "agent", "a", nil, "only agents of these `types`")
	flags.StringSliceVarP(&options.types, "type", "t", nil, "only events of these `types`")
	since := flags.Uint64("since", 0, "start after the event with this `seq`")
	flags.BoolVar(&options.withInit, "init", false, "start with an init event that has every instance")
	flags.UintVarP(&options.count, "count", "n", 0, "exit after this many `lines`")
	flags.Bool("json", false, "print JSON, as this command always does")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		options.instances = append(options.instances, ids...)
		if flags.Changed("since") {
			options.since = since
		}
		for _, name := range options.types {
			if !slices.Contains(event.Types(), event.Type(name)) {
				return usagef("unknown event type %q; the types are %v", name, event.Types())
			}
		}
		if options.withInit && options.since != nil {
			return usagef("--init starts from now, so it cannot go with --since")
		}
		if err := app.events(cmd.Context(), options); cmd.Context().Err() == nil {
			return err
		}
		return nil // An interrupt is the usual way to end.
	}
	return cmd
}

func (a *app) events(ctx context.Context, options eventsOptions) error {
	daemon, target, err := a.connect(ctx)
	if err != nil {
		return err
	}
	ids, err := filterIDs(ctx, daemon, options.instances)
	if err != nil {
		return err
	}
	feed := client.Feed{
		Client: daemon, Instances: ids, Agents: options.agents, Types: options.types, Since: options.since,
		Reconnect: func(ctx context.Context) (*client.Client, error) { return a.reconnect(ctx, target) },
	}
	defer feed.Close()

	for printed := uint(0); options.count == 0 || printed < options.count; {
		resuming := feed.Since != nil
		e, text, err := feed.Next(ctx)
		if err != nil {
			return err
		}
		if e.Type == event.TypeInit {
			if resuming {
				a.warnf("some events are no longer held; an init event takes their place")
			} else if !options.withInit {
				continue
			}
		}
		if _, err := a.stdout.Write(append(plainJSON(bytes.TrimSpace(text)), '\n')); err != nil {
			return err
		}
		printed++
	}
	return nil
}

// filterIDs turns the names given into whole ids.
func filterIDs(ctx context.Context, daemon *client.Client, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var instances []event.Instance
	if err := daemon.Get(ctx, "/api/instances", &instances); err != nil {
		return nil, err
	}
	var ids []string
	for _, name := range names {
		id, _, err := findID(ctx, daemon, instances, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// reconnect waits for as long as it takes a daemon to answer again.
func (a *app) reconnect(ctx context.Context, target client.Target) (*client.Client, error) {
	for warned := false; ; warned = true {
		if err := timing.Sleep(ctx, reconnectInterval); err != nil {
			return nil, err
		}
		daemon, err := target.Connect(ctx)
		if err == nil {
			return daemon, nil
		}
		if !warned {
			a.warnf("lost the daemon; waiting for it to return")
		}
	}
}
