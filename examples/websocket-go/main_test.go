package main

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/demo/demotest"
)

func TestPrintsTheSnapshotAndThenATurn(t *testing.T) {
	stage := demotest.Start(t, 0)
	agent := stage.Thinking("/src/shop")
	var out demotest.Output
	done := make(chan error, 1)
	go func() { done <- follow(t.Context(), "ws://"+stage.Addr(), &out) }()
	out.Expect(t, `is thinking in "/src/shop"`)

	stage.Must(agent.CallTool("make test", event.Tokens{Input: 100, Output: 20}))
	out.Expect(t, `calls "Bash": "make test"`)
	stage.Must(agent.FinishTool("ok", 0))
	stage.Must(agent.Reply("Fixed.", event.Tokens{CacheRead: 120, Output: 5}))
	out.Expect(t, "used 245 tokens this turn")

	stage.Stop()
	if err := <-done; err != nil {
		t.Errorf("when amp stopped: %v", err)
	}
}
