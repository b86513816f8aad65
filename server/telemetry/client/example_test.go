package client_test

import (
	"context"
	"log"
	"os"
	"os/exec"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/server/telemetry/client"
)

func Example() {
	amp, err := client.New(client.Options{Key: os.Getenv("AGENTLENS_API_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	trace := amp.Trace(client.TraceOptions{Task: "Fix the build"})

	call := trace.Model("anthropic", "claude-sonnet-4-5")
	// Ask the model here.
	call.SetUsage("msg_01", event.Tokens{Input: 1000, CacheRead: 20000, Output: 200})
	call.End(nil)

	tool := call.Tool("shell", map[string]string{"command": "make"})
	output, err := exec.Command("make").CombinedOutput()
	tool.SetOutput(string(output))
	tool.End(err)

	trace.End(err)
	if lost := amp.Close(context.Background()); lost != nil {
		log.Print(lost)
	}
}
