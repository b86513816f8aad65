package amp_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// figures is all that history counts, in no order of a store's own.
func (h keyHolder) figures() string {
	const sessionFigures = "id,agent,project,branch,model,prompts,toolCalls,toolErrors,requests,totalTokens,costUsd"
	var lines []string
	for _, session := range h.expect(http.StatusOK, "GET /api/history/sessions?limit=1000", "").Get("sessions.#.{" + sessionFigures + "}").Array() {
		lines = append(lines, session.Get("@ugly").Raw)
	}
	slices.Sort(lines)
	return strings.Join(append(lines, h.expect(http.StatusOK, "GET /api/history/usage?by=model", "").Get("{totals,rows}|@ugly").Raw), "\n")
}

func TestAHubCountsTheRecordedSessionsAsTheirMachineDoes(t *testing.T) {
	agents, _ := filepath.Glob(filepath.Join("..", "shared", "agents", "*", "cases"))
	if len(agents) == 0 {
		t.Skip("there are no recordings beside the checkout")
	}
	hub := runForOwner(t, testConfig())
	for _, cases := range agents {
		for _, recorded := range must(filepath.Glob(filepath.Join(cases, "*", "home")))(t) {
			name := filepath.Base(filepath.Dir(cases)) + "-" + filepath.Base(filepath.Dir(recorded))
			project := hub.newProject(name, "notify")
			t.Run(name, func(t *testing.T) {
				home, cfg := t.TempDir(), testConfig()
				check(t, os.CopyFS(home, os.DirFS(recorded)))
				cfg.DataDir, cfg.Proxy.Enabled, cfg.Discovery.Enabled = t.TempDir(), false, false
				cfg.Forward.URL, cfg.Forward.Key, cfg.Forward.Host = []string{"http://" + hub.monitor.Addr()}, project.key, name
				m := run(t, cfg, sim.NewMachine(home))
				laptop := keyHolder{t, m, "Authorization", "Bearer " + must(datadir.Dir(cfg.DataDir).Token())(t)}
				want := laptop.figures()
				for ctx := patient(t); laptop.expect(http.StatusOK, "GET /api/forward", "").Get("pending").Int() > 0 && ctx.Err() == nil; {
					time.Sleep(5 * time.Millisecond)
				}
				project.T = t
				if got := project.figures(); got != want {
					t.Errorf("the hub has\n%s\nand the machine\n%s", got, want)
				}
			})
		}
	}
	if all := hub.expect(http.StatusOK, "GET /api/history/sessions?limit=1000", "").Get("sessions"); len(all.Get("#.host").Array()) < len(agents) || all.Get("#.title|0").Exists() {
		t.Errorf("the hub's sessions must have hosts and no titles: %.2000s", all.Raw)
	}
}

func TestUnsafeOrIncompleteForwardingIsRefused(t *testing.T) {
	for cause, alter := range map[string]func(*amp.Config){
		"forward.allowHttp": func(c *amp.Config) { c.Forward.URL[0] = "http://hub.example" },
		"no user, password": func(c *amp.Config) { c.Forward.URL[0] = "https://me:secret@hub.example" },
		"must be like":      func(c *amp.Config) { c.Forward.URL[0] = "hub.example:9527" },
		"needs forward.key": func(c *amp.Config) { c.Forward.Key = "" },
		"line break":        func(c *amp.Config) { c.Forward.Key = "secret\n" },
		"forward.text":      func(c *amp.Config) { c.Forward.Text = "all" },
		"forward.host":      func(c *amp.Config) { c.Forward.Host = "\x1b[2J" },
		"forward.ca":        func(c *amp.Config) { c.Forward.CAFile = filepath.Join(c.DataDir, "missing.pem") },
		"history.enabled":   func(c *amp.Config) { c.History.Enabled = false },
		"a data folder":     func(c *amp.Config) { c.DataDir = "" },
		"":                  func(c *amp.Config) { c.Forward.URL = []string{"http://[::1]:1", "http://localhost:1/amp/"} },
	} {
		cfg := testConfig()
		cfg.DataDir, cfg.Forward.URL, cfg.Forward.Key = t.TempDir(), []string{"https://hub.example"}, "secret"
		alter(&cfg)
		_, err := amp.New(cfg, amp.WithHost(sim.NewMachine(t.TempDir()).Host()))
		if (err == nil) != (cause == "") || err != nil && (!strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("want an error with %q, got %v", cause, err)
		}
	}
}
