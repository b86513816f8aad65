package qwencode

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func node(parent int, args string) adapter.Process {
	return adapter.Process{PPID: parent, Name: "node", Args: strings.Fields("node " + args)}
}

func discover(t *testing.T, a *Adapter, host adapter.Host) []adapter.Descriptor {
	t.Helper()
	found, err := a.Discover(t.Context(), host)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestPIDFileOfAnEarlierProcessIsIgnored(t *testing.T) {
	for name, c := range map[string]struct {
		session string
		ticks   int
		age     time.Duration
		want    int
	}{
		"its own":       {"s", 500, 0, 1},
		"another start": {"s", 400, 0, 0},
		"older":         {"s", 500, time.Hour, 0},
		"a path for id": {"../s", 500, 0, 0},
	} {
		m := adaptertest.NewMachine(t.TempDir())
		p := node(1, "/lib/qwen-code/cli.js")
		p.PID, p.StartTicks = 7, 500
		m.Spawn(p, "/p")
		save(t, filepath.Join(home(m.Host()), "sessions", "7.json"),
			fmt.Sprintf(`{"sessionId":%q,"cwd":"/p","procStart":"boot:%d","startedAt":%d}`, c.session, c.ticks, time.Now().Add(-c.age).UnixMilli()))
		a := New(Options{})
		if found := discover(t, a, m.Host()); len(found) != c.want {
			t.Errorf("%s: found %v", name, found)
		}
		m.Kill(7)
		if found := discover(t, a, m.Host()); len(found) != 0 {
			t.Errorf("%s: found %v with no process", name, found)
		}
	}
}

func TestOnlyTheWorkerOfAConversationIsAnInstance(t *testing.T) {
	for args, want := range map[string]bool{
		"--expose-gc /lib/qwen-code/cli.js go":   true,
		"/usr/bin/qwen -p serve":                 true,
		"/lib/qwen-code/dist/index.js":           true,
		"/usr/bin/qwen mcp list":                 false,
		"/lib/qwen-code/cli.js serve":            false,
		"/usr/bin/qwen --version":                false,
		"/lib/qwen-code/node_modules/x/index.js": false,
		"/lib/other/cli.js":                      false,
	} {
		m := adaptertest.NewMachine(t.TempDir())
		launcher := 1
		if want {
			launcher = m.Spawn(node(1, "/usr/bin/qwen"), "/p").PID
		}
		worker := m.Spawn(node(launcher, args), "/p")
		chat(t, m.Host().Home, "chats/s.jsonl", "s", prompt)
		found := discover(t, New(Options{}), m.Host())
		if want && (len(found) != 1 || found[0].PID != worker.PID) || !want && len(found) != 0 {
			t.Errorf("%s: found %v", args, found)
		}
	}
}

func TestMovedChatsAreFound(t *testing.T) {
	for _, by := range []string{"QWEN_HOME", "QWEN_RUNTIME_DIR", "roots", "user", "project"} {
		m, project := adaptertest.NewMachine(t.TempDir()), t.TempDir()
		host, moved := m.Host(), filepath.Join(project, "moved")
		host.Getenv = func(name string) string { return map[string]string{by: moved}[name] }
		var options Options
		switch by {
		case "roots":
			options.Roots = []string{moved}
		case "user":
			save(t, filepath.Join(home(host), "settings.json"), fmt.Sprintf(`{"advanced":{"runtimeOutputDir":%q}}`, moved))
		case "project":
			save(t, filepath.Join(project, ".qwen", "settings.json"), `{"advanced":{"runtimeOutputDir":"moved"}}`)
		}
		m.Spawn(node(1, "/usr/bin/qwen go"), project)
		path := filepath.Join(moved, "projects", filepath.Base(filepath.Dir(new(agent).chats(host, project)[0])), "chats", "s.jsonl")
		save(t, path, fmt.Sprintf(`{"timestamp":%q}`, now()))
		a := New(options)
		if found := discover(t, a, host); len(found) != 1 || found[0].WatchPath != path {
			t.Errorf("%s: found %v", by, found)
		}
		if past, err := a.Transcripts(t.Context(), host); by != "project" && (err != nil || len(past) != 1) {
			t.Errorf("%s: history has %v, %v", by, past, err)
		}
	}
}

func TestWaitIsGuessedOnlyWhereQwenCodeMayAsk(t *testing.T) {
	const (
		shell, mcp = "run_shell_command", "mcp__db__query"
		yolo       = `{"tools":{"approvalMode":"yolo"}}`
		asking     = "--approval-mode default"
	)
	for _, c := range []struct {
		args, user, project, tool string
		want                      follow.Ask
	}{
		{tool: shell, want: follow.BeforeCommand},
		{tool: "read_file"},
		{tool: "agent", want: follow.BeforeAction},
		{args: "-y", tool: shell},
		{args: "-i yolo", tool: shell, want: follow.BeforeCommand},
		{args: "-y", tool: "ask_user_question", want: follow.Question},
		{args: "--approval-mode=auto-edit", tool: "edit"},
		{user: yolo, tool: shell},
		{project: yolo, tool: "agent"},
		{user: yolo, project: `{"tools":{"approvalMode":"default"}}`, tool: "edit", want: follow.BeforeAction},
		{args: asking, user: yolo, tool: shell, want: follow.BeforeCommand},
		{tool: mcp},
		{args: asking, tool: mcp, want: follow.BeforeAction},
		{args: asking, user: `{"mcpServers":{"db":{"trust":true}}}`, tool: mcp},
		{args: asking, user: `{"permissions":{"allow":["mcp__db__*"]}}`, project: `{"permissions":{"allow":[]}}`, tool: mcp},
		{args: asking, user: `{"permissions":{"allow":["mcp__d"]}}`, tool: mcp, want: follow.BeforeAction},
	} {
		a := &agent{host: adaptertest.NewMachine(t.TempDir()).Host()}
		p := follow.Process{Process: adapter.Process{Args: strings.Fields(c.args)}, Folder: t.TempDir(), Session: "s"}
		save(t, filepath.Join(home(a.host), "settings.json"), c.user)
		save(t, filepath.Join(p.Folder, ".qwen", "settings.json"), c.project)
		if got := a.Asks(p, event.Record{Name: c.tool}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
		if p.Session = ""; a.Asks(p, event.Record{Name: c.tool}) != follow.Unasked {
			t.Errorf("%+v: a headless run asks", c)
		}
	}
}
