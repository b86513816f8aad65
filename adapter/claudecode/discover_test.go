package claudecode_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
)

func (f *fixture) problems() string {
	var messages []string
	for _, finding := range f.adapter.Diagnose(f.t.Context(), f.Host()) {
		if finding.Problem {
			messages = append(messages, finding.Message)
		}
	}
	return strings.Join(messages, "\n")
}

// touch dates a transcript, since two writes can share a tick of the file system's clock.
func (f *fixture) touch(session string, ago time.Duration) {
	f.check(os.Chtimes(f.path(session), time.Time{}, time.Now().Add(-ago)))
}

func TestTwoInstancesInOneFolderKeepTheirOwnSessions(t *testing.T) {
	f := newFixture(t)
	f.announce(f.spawn(), sessionA, "tmux", "work:@0.%1")
	f.announce(f.Spawn(adapter.Process{Name: "2.1.168"}, project), sessionB, "procStart", nil, "startedAt", nil)
	f.add(sessionA, user("go"))
	f.wantSessions(sessionA, sessionB)
	found := f.discover()
	equal(t, []string{found[0].WatchPath, found[0].Terminal.Tmux, found[1].WatchPath}, []string{f.path(sessionA), "work:@0.%1", ""})
}

func TestNoGhosts(t *testing.T) {
	cases := map[string]func(f *fixture){
		"killed": func(f *fixture) {
			p := f.spawn()
			f.announce(p, sessionA)
			f.wantSessions(sessionA)
			f.Kill(p.PID)
		},
		"PID reused, or of another namespace": func(f *fixture) {
			p := f.spawn()
			f.announce(p, sessionA, "procStart", fmt.Sprint(p.StartTicks+1))
		},
		"PID reused where there are no ticks": func(f *fixture) {
			f.announce(f.spawn(), sessionA, "procStart", "Mon Jan  5 10:00:00 2026", "startedAt", time.Now().Add(-time.Hour).UnixMilli())
		},
		"PID of another program": func(f *fixture) {
			f.announce(f.Spawn(adapter.Process{Name: "vim"}, project), sessionA, "procStart", nil, "startedAt", nil)
		},
		"helpers": func(f *fixture) {
			f.version = "2.0.1"
			f.add(sessionA, user("go"))
			for _, args := range []string{"daemon run", "bg-pty-host", "--bg-spare", "mcp serve", "--version"} {
				p := f.spawn(strings.Fields(args)...)
				f.wantSessions()
				equal(f.t, f.problems(), "")
				f.Kill(p.PID)
			}
			f.Spawn(adapter.Process{Name: "claude", Args: []string{"ugrep", "x"}}, project)
			f.Spawn(adapter.Process{Name: "node", Args: []string{"node", "server.js"}}, project)
		},
		"a current version that has yet to write its PID file": func(f *fixture) {
			f.spawn()
			f.add(sessionA, user("go"))
		},
	}
	for name, arrange := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			arrange(f)
			f.wantSessions()
		})
	}
}

func TestRewriteOfPIDFileDoesNotLoseTheInstance(t *testing.T) {
	f := newFixture(t)
	p := f.spawn()
	f.announce(p, sessionA)
	f.wantSessions(sessionA)
	for _, content := range []string{"", `{"sessionId":"` + sessionB + `","cw`, strings.Repeat(" ", 2<<20)} {
		f.write(f.pidFile(p), os.O_TRUNC, content)
		f.wantSessions(sessionA)
	}
	f.write(f.pidFile(p), os.O_TRUNC, "\ufeff{\"sessionId\":\""+sessionB+"\"}\r\n")
	f.wantSessions(sessionB)
	f.check(os.Remove(f.pidFile(p)))
	f.wantSessions()
}

func TestEveryRootIsReadOnce(t *testing.T) {
	f := newFixture(t)
	host, moved, listed := f.Host(), t.TempDir(), t.TempDir()
	host.Getenv = func(name string) string { return map[string]string{"CLAUDE_CONFIG_DIR": moved}[name] }
	for _, f.root = range []string{f.root, filepath.Join(host.Home, ".config", "claude"), moved, listed} {
		f.announce(f.spawn(), sessionA)
		f.add(sessionA, user("go"))
	}
	a := claudecode.New(claudecode.Options{Roots: []string{listed, moved, "~/.claude"}})
	found, err := a.Discover(t.Context(), host)
	f.check(err)
	transcripts, err := a.Transcripts(t.Context(), host)
	f.check(err)
	equal(t, []int{len(found), len(transcripts), len(a.Folders(host))}, "[4 4 4]")
}

func TestTranscriptIsFoundInAnotherProjectsFolder(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, user("go"))
	f.announce(f.spawn(), sessionA, "cwd", "/"+strings.Repeat("long/", 50))
	equal(t, f.discover()[0].WatchPath, f.path(sessionA))
}

func TestVersionWithNoPIDFileIsBoundOnlyWhenCertain(t *testing.T) {
	f := newFixture(t)
	f.version = "1.0.80"
	f.add(sessionB, user("yesterday"))
	f.touch(sessionB, 24*time.Hour)
	p := f.Spawn(adapter.Process{Name: "node", Args: []string{"node", "/usr/bin/claude"}, StartedAt: time.Now().Add(-time.Minute)}, project)
	f.wantSessions()

	rival := f.spawn()
	f.add(sessionA, user("go"))
	f.wantSessions()
	if problems := f.problems(); !strings.Contains(problems, fmt.Sprintf("process %d looks like Claude Code", p.PID)) {
		t.Errorf("problems = %q", problems)
	}

	f.Kill(rival.PID)
	f.wantSessions(sessionA)
	f.spawn()
	f.wantSessions(sessionA)
	f.Kill(p.PID)
	f.touch(sessionB, 0)
	f.wantSessions() // either file could be the newcomer's
}

func TestOlderVersionIsFollowedPastAStalePIDFile(t *testing.T) {
	f := newFixture(t)
	f.version = "2.1.90"
	f.announce(f.spawn(), sessionA)
	f.add(sessionA, user("before"))
	f.touch(sessionA, 30*time.Second)
	out := f.watch()

	f.add(sessionC, user("someone else's"))
	f.touch(sessionC, 20*time.Second)
	f.wantSessions(sessionA)

	f.add(sessionB, user("<command-name>/clear</command-name>"), user("after"))
	f.wantSessions(sessionB)
	out.await(t, "prompt before; prompt after", "prompt")
}

func TestOlderVersionIsFollowedIntoTheSessionThatItContinued(t *testing.T) {
	f := newFixture(t)
	f.version = "2.1.90"
	f.add(sessionB, user("yesterday"))
	f.touch(sessionB, 24*time.Hour)
	f.announce(f.spawn("--continue"), sessionA)
	f.wantSessions(sessionA)
	f.add(sessionB, user("today"))
	f.wantSessions(sessionB)
}

func BenchmarkIdleDiscover(b *testing.B) {
	for _, old := range []int{0, 5000} {
		b.Run(fmt.Sprint("transcripts=", old), func(b *testing.B) {
			f := newFixture(b)
			for i := range old {
				f.write(filepath.Join(f.root, "projects", fmt.Sprint(i%100), fmt.Sprint(i, ".jsonl")), os.O_TRUNC, "")
			}
			for range 10 {
				f.announce(f.spawn(), sessionA, "status", "idle")
			}
			for b.Loop() {
				f.discover()
			}
		})
	}
}
