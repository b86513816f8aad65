package amp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Print a line whenever an agent on this machine needs its user.
func Example() {
	cfg := amp.DefaultConfig()
	cfg.Server.Enabled = false
	monitor, err := amp.New(cfg)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	changes := bus.On[event.StateChange](ctx, monitor.Bus(), bus.Filter{})
	go func() {
		for change, err := range changes {
			if err == nil && change.Data.NewState == event.Waiting {
				fmt.Println(change.InstanceID, "needs you:", change.Data.Activity)
			}
		}
	}()
	if err := monitor.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
