package pi

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
)

func process(parent int, command string) adapter.Process {
	args := strings.Fields(command)
	return adapter.Process{PPID: parent, Name: args[0], Args: args}
}

func discover(t *testing.T, a *Adapter, host adapter.Host) []adapter.Descriptor {
	t.Helper()
	found, err := a.Discover(t.Context(), host)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestSubcommandIsNoInstance(t *testing.T) {
	for _, c := range []struct {
		command, child string
		childAt        int
		want           string // the instances at scans a second apart
	}{
		{"pi", "sh", 0, "00111"},
		{"pi", "npm install x", 1, "00000"},
		{"pi", "node /usr/bin/npm install x", 0, "00000"},
		{"pi", "git status", 3, "00111"},
		{"pi 1000", "sh", 0, "00000"},
		{"node /lib/pi-coding-agent/dist/cli.js", "sh", 0, "00111"},
		{"node /lib/pi-coding-agent/dist/cli.js config", "sh", 0, "00000"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m, a, got := adaptertest.NewMachine(t.TempDir()), New(Options{}), ""
			save(t, filepath.Join(home(m.Host()), "sessions", "--p--", "other"))
			p := m.Spawn(process(1, c.command), "/p")
			for n := range len(c.want) {
				if n == c.childAt {
					m.Spawn(process(p.PID, c.child), "/p")
				}
				got += fmt.Sprint(len(discover(t, a, m.Host())))
				time.Sleep(time.Second)
			}
			if got != c.want {
				t.Errorf("%+v: got %s", c, got)
			}
		})
	}
}

func TestMovedSessionsAreFound(t *testing.T) {
	for _, by := range []string{"PI_CODING_AGENT_SESSION_DIR", "roots", "user", "project"} {
		m, project := adaptertest.NewMachine(t.TempDir()), t.TempDir()
		host, moved := m.Host(), filepath.Join(project, "moved")
		host.Getenv = func(name string) string { return map[string]string{by: moved}[name] }
		var options Options
		switch by {
		case "roots":
			options.Roots = []string{moved}
		case "user":
			save(t, filepath.Join(home(host), "settings.json"), fmt.Sprintf(`{"sessionDir":%q}`, moved))
		case "project":
			save(t, filepath.Join(home(host), "settings.json"), `{"sessionDir":"~/outranked"}`)
			save(t, filepath.Join(project, ".pi", "settings.json"), `{"sessionDir":"moved"}`)
		}
		m.Spawn(process(1, "pi"), project)
		for id, cwd := range map[string]string{"mine": project, "other": "/elsewhere"} {
			save(t, filepath.Join(moved, "t_"+id+".jsonl"), fmt.Sprintf(`{"type":"session","id":%q,"timestamp":%q,"cwd":%q}`, id, now(), cwd))
		}
		a := New(options)
		if found := discover(t, a, host); len(found) != 1 || found[0].SessionID != "mine" {
			t.Errorf("%s: found %v", by, found)
		}
		if past, err := a.Transcripts(t.Context(), host); by != "project" && (err != nil || len(past) != 2) {
			t.Errorf("%s: history has %v, %v", by, past, err)
		}
	}
}
