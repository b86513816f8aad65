package feed_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/demo/demotest"
)

func TestPrintsEachStateOfEachAgent(t *testing.T) {
	stage := demotest.Start(t, 0)
	_, err := os.Stat("feed.mjs") // tells go test's cache what the result depends on
	stage.Must(err)
	first := stage.Thinking("/src/shop")
	out := demotest.Node(t, "feed.mjs", "ws://"+stage.Addr())
	out.Expect(t, fmt.Sprintln(first.PID(), "thinking"))

	second := stage.Thinking("/src/api")
	out.Expect(t, fmt.Sprintln(second.PID(), "thinking"))
	stage.Must(first.Reply("Fixed.", event.Tokens{Output: 5}))
	out.Expect(t, fmt.Sprintln(first.PID(), "completed"))
	stage.Must(second.Exit())
	out.Expect(t, fmt.Sprintln(second.PID(), "stopped"))
}
