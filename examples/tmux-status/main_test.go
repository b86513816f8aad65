package main

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/demo/demotest"
)

func TestLineSaysWhoNeedsYou(t *testing.T) {
	stage := demotest.Start(t, 0)
	expect := func(want string) {
		t.Helper()
		if got := statusLine("http://" + stage.Addr()); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
	expect("")

	stage.Thinking("/src/api")
	stage.Ask(stage.Thinking("/src/#[fg=red]#{host}"), "git push")
	finished := stage.Thinking("/src/docs")
	stage.Must(finished.Reply("Fixed.", event.Tokens{Output: 5}))
	stage.Await(finished, event.Completed)
	expect("#[fg=black,bg=yellow] needs you: ##[fg=red]##{host} #[default] 1 working 1 done")

	stage.Stop()
	expect("#[dim]amp: off#[default]")
}

func TestTextStaysText(t *testing.T) {
	if got, want := literal("a\n#(date)\x1b[2J"), "a ##(date) [2J"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
