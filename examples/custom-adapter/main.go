// Custom-adapter embeds amp, teaches it one more agent, and prints each turn
// that any agent completes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	monitor, err := newMonitor()
	if err == nil {
		err = report(ctx, monitor, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// newMonitor needs no port and no data folder, so it can run beside the daemon.
func newMonitor(options ...amp.Option) (*amp.Monitor, error) {
	cfg := amp.DefaultConfig()
	cfg.Server.Enabled = false
	cfg.DataDir = ""
	return amp.New(cfg, append(options, amp.WithAdapters(new(robin)))...)
}

// report runs monitor until ctx is done.
func report(ctx context.Context, monitor *amp.Monitor, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	turns := bus.On[event.Completion](ctx, monitor.Bus(), bus.Filter{}) // before Run, to miss none
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- monitor.Run(ctx)
	}()

	var last error
	for turn, err := range turns {
		if last = err; err == nil {
			fmt.Fprintf(out, "%s completed a turn with %d tokens\n", turn.InstanceID, turn.Data.Usage.TotalTokens)
		}
	}
	stop()
	if errors.Is(last, bus.ErrSlow) {
		return errors.Join(last, <-ended)
	}
	return <-ended
}
