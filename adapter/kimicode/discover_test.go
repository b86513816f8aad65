package kimicode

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

func TestWorkspacesAreNamedAsTheAgentNamesThem(t *testing.T) {
	for project, want := range map[string]string{
		"/home/dev/proj/": "wd_proj_bb97ae4cdb5b", `C:\Code\My App (2)`: "wd_my-app-2_", "/a/项目": "wd_workspace_", "/": "wd_workspace_",
		"/" + strings.Repeat("a", 39) + " b": "wd_" + strings.Repeat("a", 39) + "_",
	} {
		if got := workspaceOf(project); !strings.HasPrefix(got, want) {
			t.Errorf("workspaceOf(%q) = %q, want %q", project, got, want)
		}
	}
}

func TestOnlyConversationsAreInstances(t *testing.T) {
	m := adaptertest.NewMachine(t.TempDir())
	spawn := func(name string, parent int, args ...string) int {
		return m.Spawn(adapter.Process{Name: name, PPID: parent, Args: args}, "/p").PID
	}
	want := map[int]bool{
		spawn("node", 1, title): true, spawn("Kimi Code", 1, "Kimi Code"): true, spawn("kimi", 1, "kimi.exe", "-p", "web"): true,
		spawn("node", 1, "node", `C:\npm\@moonshot-ai\kimi-code\dist\main.mjs`): true,
		spawn("MainThread", 1, title):                                           true,
	}
	parent, server := spawn(title, 1, title), spawn(title, 1, title)
	want[parent] = true
	spawn(title, parent, title)
	spawn("node", 1, "node", "other.js")
	spawn("node", 1, "node", "/bin/kimi", "--version")
	spawn("kimi", 1, "kimi", "login")
	save(t, filepath.Join(home(m.Host()), "server", "instances", "a.json"), fmt.Sprintf(`{"pid":%d}`, server))
	got := map[int]bool{}
	for _, p := range (agent{}).Processes(m.Host()) {
		got[p.PID] = true
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func sessionsFound(t *testing.T, a *Adapter, m *adaptertest.Machine) string {
	t.Helper()
	found, err := a.Discover(t.Context(), m.Host())
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, d := range found {
		ids = append(ids, d.SessionID)
	}
	return fmt.Sprintf("%q", ids)
}

func TestProcessWithNoSessionShowsOnceItHasLasted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, a := adaptertest.NewMachine(t.TempDir()), New(Options{})
		start(m, "/p")
		first := sessionsFound(t, a, m)
		time.Sleep(briefLife)
		if later := sessionsFound(t, a, m); first != `[]` || later != `[""]` {
			t.Errorf("found %s, and later %s", first, later)
		}
	})
}

func TestProcessGoesToAForkOnlyByWritingToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, root := adaptertest.NewMachine(t.TempDir()), t.TempDir()
		a := New(Options{Roots: []string{root}})
		start(m, "/p")
		workspace := filepath.Join(root, "sessions", workspaceOf("/p"))
		for _, step := range []struct{ session, state, want string }{
			{"s", `{"createdAt":%d}`, `["s"]`}, {"f", `{"createdAt":%d,"forkedFrom":"s"}`, `["s"]`}, {"f", "", `["f"]`},
		} {
			time.Sleep(time.Second)
			save(t, journalOf(filepath.Join(workspace, step.session), mainAgent), "{}")
			if step.state != "" {
				save(t, filepath.Join(workspace, step.session, stateFile), fmt.Sprintf(step.state, time.Now().UnixMilli()))
			}
			if got := sessionsFound(t, a, m); got != step.want {
				t.Errorf("after %+v found %s", step, got)
			}
		}
	})
}

func TestSessionIsBoundBeforeItHasAJournal(t *testing.T) {
	m := adaptertest.NewMachine(t.TempDir())
	p := start(m, "/p")
	save(t, filepath.Join(p.folder(), stateFile), fmt.Sprintf(`{"createdAt":%d}`, time.Now().UnixMilli()))
	if got := sessionsFound(t, New(Options{}), m); !strings.Contains(got, p.SessionID()) {
		t.Errorf("found %s", got)
	}
}
