package geminicli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func discover(t *testing.T, a *Adapter, host adapter.Host) []adapter.Descriptor {
	t.Helper()
	found, err := a.Discover(t.Context(), host)
	must(t, err)
	return found
}

func TestLauncherIsNeverAnInstance(t *testing.T) {
	m, a := adaptertest.NewMachine(t.TempDir()), New(Options{})
	launcher := spawnGemini(m, "/app", 0)
	if found := discover(t, a, m.Host()); len(found) != 0 {
		t.Errorf("before the worker: %+v", found)
	}
	worker := spawnGemini(m, "/app", launcher.PID)
	if found := discover(t, a, m.Host()); len(found) != 1 || found[0].PID != worker.PID {
		t.Errorf("with the worker: %+v", found)
	}
	must(t, save(filepath.Join(home(m.Host()), "tmp", hashOf("/app"), "chats", "session-1.jsonl"), `{"sessionId":"s","startTime":"`+stamp()+`"}`))
	m.Kill(worker.PID)
	if found := discover(t, a, m.Host()); len(found) != 0 {
		t.Errorf("after the worker: %+v", found)
	}
}

func TestManagingCommandsAreNoInstances(t *testing.T) {
	m := adaptertest.NewMachine(t.TempDir())
	for _, args := range []string{"mcp list", "--debug extensions list", "--version", "--list-sessions"} {
		spawnGemini(m, "/app", spawnGemini(m, "/app", 0, strings.Fields(args)...).PID, strings.Fields(args)...)
	}
	if found := discover(t, New(Options{}), m.Host()); len(found) != 0 {
		t.Errorf("found %+v", found)
	}
}

func TestSummaryOfAnOldSessionDoesNotResumeIt(t *testing.T) {
	for last, want := range map[string]string{`{"$set":{"summary":"Old work"}}`: "", reloaded: "s"} {
		m := adaptertest.NewMachine(t.TempDir())
		spawnGemini(m, "/app", spawnGemini(m, "/app", 0).PID)
		// The root is that of the macOS sandbox.
		root := filepath.Join(m.Host().Home, ".cache", ".gemini")
		path := filepath.Join(root, "tmp", "app", "chats", "session-1.jsonl")
		must(t, save(filepath.Join(root, "projects.json"), `{"projects":{"/app":"app"}}`))
		must(t, save(path, lines(header, touched, last)))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)))
		if got := discover(t, New(Options{}), m.Host())[0].SessionID; got != want {
			t.Errorf("after %s the session is %q, want %q", last, got, want)
		}
	}
}

func TestFlagsSayWhatIsAsked(t *testing.T) {
	for _, c := range []struct {
		args, tool string
		want       follow.Ask
	}{
		{"", shellTool, follow.BeforeCommand},
		{"", "replace", follow.BeforeAction},
		{"", "read_file", follow.Unasked},
		{"-p go", shellTool, follow.Unasked},
		{"--approval-mode=yolo", shellTool, follow.Unasked},
		{"--approval-mode auto_edit", "replace", follow.Unasked},
		{"-y", "ask_user", follow.Question},
	} {
		p := follow.Process{Process: adapter.Process{Args: strings.Fields(c.args)}}
		if got := new(agent).Asks(p, event.Record{Name: c.tool}); got != c.want {
			t.Errorf("%s with %q: got %v, want %v", c.tool, c.args, got, c.want)
		}
	}
}
