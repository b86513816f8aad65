// Command report-go is a small agent that reports to amp, and that amp can halt
// and steer. Only the HTTP client knows of amp, so this works as well for any
// provider's SDK that takes an [http.Client].
package main

import (
	"cmp"
	"context"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/agent-monitor-proxy/amp/intercept"
	"github.com/agent-monitor-proxy/amp/server/telemetry/client"
)

func main() {
	log.SetFlags(0)
	task := cmp.Or(strings.Join(os.Args[1:], " "), "What is in this folder?")
	if err := run(context.Background(), task); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, task string) error {
	amp, err := client.New(client.Options{URL: os.Getenv("AGENTLENS_API_URL"), Key: os.Getenv("AGENTLENS_API_KEY")})
	if err != nil {
		return err
	}
	trace := amp.Trace(client.TraceOptions{Task: task})
	transport := &intercept.Transport{Reporter: trace, Gate: trace}

	err = agent(ctx, &http.Client{Transport: transport}, task)

	// In this order, so that the last call is in the trace before it ends.
	_ = transport.Close()
	trace.End(err)
	if lost := amp.Close(ctx); lost != nil {
		log.Print("amp: ", lost)
	}
	return err
}
