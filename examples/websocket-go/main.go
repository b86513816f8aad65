// Websocket-go prints what every agent does, from amp's WebSocket feed.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func main() {
	url := flag.String("url", "ws://localhost:9527", "amp's feed")
	flag.Parse()
	if err := follow(context.Background(), *url, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// follow prints the feed until amp stops.
func follow(ctx context.Context, url string, out io.Writer) error {
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil {
		return fmt.Errorf("connect to amp (is it running?): %w", err)
	}
	defer conn.CloseNow()       //nolint:errcheck // only read from
	conn.SetReadLimit(64 << 20) // the opening snapshot outgrows the default of 32 KB

	for {
		var e event.Event
		if err := wsjson.Read(ctx, conn, &e); websocket.CloseStatus(err) == websocket.StatusGoingAway {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the feed: %w", err)
		}
		show(out, e)
	}
}

// show quotes what agents wrote, so that it cannot control the terminal.
func show(out io.Writer, e event.Event) {
	switch data := e.Data.(type) {
	case event.Snapshot:
		for _, instance := range data.Instances {
			fmt.Fprintf(out, "%s is %s in %q\n", instance.ID, instance.State, instance.ProjectPath)
		}
	case event.InstanceDiscovered:
		fmt.Fprintf(out, "%s is %s in %q\n", data.ID, data.State, data.ProjectPath)
	case event.StateChange:
		fmt.Fprintf(out, "%s is %s\n", e.InstanceID, data.NewState)
	case event.ToolCall:
		fmt.Fprintf(out, "%s calls %q: %q\n", e.InstanceID, data.Name, data.Summary)
	case event.Completion:
		fmt.Fprintf(out, "%s used %d tokens this turn\n", e.InstanceID, data.Usage.TotalTokens)
	}
}
