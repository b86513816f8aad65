package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func processOf(line string) adapter.Process {
	return adapter.Process{Name: "opencode", Args: strings.Fields("opencode " + line)}
}

func TestOnlyConversationsAreInstances(t *testing.T) {
	cwd := filepath.Join(t.TempDir(), "here")
	below := filepath.Join(cwd, "below")
	must(t, os.MkdirAll(below, 0o700))
	for line, want := range map[string]string{
		"": cwd, "-m serve --prompt mcp": cwd, "run serve": cwd, "run -- --help": cwd, "acp": cwd, "here": cwd, ".": cwd,
		"below": below, "run --dir below hi": below, "run -s ses_1 hi": cwd + "ses_1", "run -s ses_1 --fork hi": cwd,
		"serve --service": "", "--log-level info serve": "", "mcp list": "", "--version": "", "run --help": "",
		"x some-linter": "", "run server.js --stdio": "",
	} {
		m := adaptertest.NewMachine(t.TempDir())
		m.Spawn(processOf(line), cwd)
		var got string
		for _, p := range new(agent).Processes(m.Host()) {
			got += p.Folder + p.Session
		}
		if got != want {
			t.Errorf("opencode %s: got %q, want %q", line, got, want)
		}
	}
}

func TestToolsAreLookedForUnderTheProcessThatRunsThem(t *testing.T) {
	m := adaptertest.NewMachine(t.TempDir())
	old, shared := startPretend(t, m, t.TempDir(), first), startPretend(t, m, t.TempDir(), second)
	standalone, server := m.Spawn(processOf("--standalone"), t.TempDir()), processOf("serve --stdio")
	server.PPID = standalone.PID
	want := map[int]int{old.pid: 0, shared.pid: shared.toolParent, standalone.PID: m.Spawn(server, "").PID}
	a := New(Options{})
	for range 2 {
		_, err := a.Discover(t.Context(), m.Host())
		must(t, err)
	}
	if len(a.Running()) != len(want) {
		t.Fatalf("running: %+v", a.Running())
	}
	for _, p := range a.Running() {
		if p.ToolParent != want[p.PID] {
			t.Errorf("the tools of %d are under %d, want %d", p.PID, p.ToolParent, want[p.PID])
		}
	}
}

func TestNoWaitIsGuessedWhereItNeverAsks(t *testing.T) {
	for _, c := range []struct {
		line, tool string
		want       follow.Ask
	}{
		{"", "shell", follow.BeforeCommand}, {"", "edit", follow.BeforeAction}, {"", "task", follow.Unasked},
		{"--auto", "bash", follow.Unasked}, {"--auto", "question", follow.Question}, {"run hi", "bash", follow.Unasked},
	} {
		if got := new(agent).Asks(follow.Process{Process: processOf(c.line)}, event.Record{Name: c.tool}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
