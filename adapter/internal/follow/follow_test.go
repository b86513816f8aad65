package follow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// A toy is an agent whose sessions are in memory.
type toy struct {
	*testing.T
	*follow.Follower
	machine *sim.Machine

	mu       sync.Mutex
	sessions map[string]follow.Session
	unread   map[string][]event.Record
	stated   map[int]string
	fault    error
	emitted  []event.Record
}

func newToy(t *testing.T) *toy {
	a := &toy{T: t, machine: sim.NewMachine(t.TempDir()), sessions: map[string]follow.Session{}, unread: map[string][]event.Record{}, stated: map[int]string{}}
	a.Follower = follow.New(a)
	return a
}

func (a *toy) Processes(host adapter.Host) (found []follow.Process) {
	for _, p := range host.Processes.Named("toy") {
		found = append(found, follow.Process{Process: p, Session: a.stated[p.PID]})
	}
	return found
}

func (a *toy) Sessions(context.Context, adapter.Host, follow.Process) (found []follow.Session, err error) {
	if a.fault != nil {
		return nil, a.fault
	}
	for _, s := range a.sessions {
		found = append(found, s)
	}
	return found, nil
}

func (a *toy) Open(s follow.Session) follow.Reader { return toyReader{a, s.ID} }

func (*toy) Asks(_ follow.Process, call event.Record) follow.Ask {
	return map[string]follow.Ask{"shell": follow.BeforeCommand, "untold": follow.BeforeUntoldCommand, "edit": follow.BeforeAction, "ask": follow.Question}[call.Name]
}

type toyReader struct {
	*toy
	id string
}

func (r toyReader) Read(_ context.Context, out tail.Sink) error {
	r.mu.Lock()
	records := r.unread[r.id]
	delete(r.unread, r.id)
	r.mu.Unlock()
	out.Emit(records...)
	return nil
}

func (toyReader) Paths() []string { return nil }

func (a *toy) Emit(records ...event.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.emitted = append(a.emitted, records...)
}

func (*toy) CaughtUp()                     {}
func (a *toy) Skip(path string, err error) { a.Errorf("skipped %s: %v", path, err) }

func (a *toy) start(pid int) {
	a.machine.Spawn(adapter.Process{PID: pid, Name: "toy", Args: []string{"toy"}, StartedAt: time.Now()}, "/work")
}

func (a *toy) write(id string, records ...event.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, known := a.sessions[id]
	if !known {
		s = follow.Session{ID: id, Path: id, Created: time.Now()}
	}
	s.Modified = time.Now()
	a.sessions[id], a.unread[id] = s, append(a.unread[id], records...)
}

func (a *toy) scan() []adapter.Descriptor {
	found, err := a.Discover(a.Context(), a.machine.Host())
	if err != nil {
		a.Fatal(err)
	}
	return found
}

func (a *toy) watch() (stop func()) {
	ctx, cancel := context.WithCancel(a.Context())
	var watching sync.WaitGroup
	d := a.scan()[0]
	watching.Go(func() {
		if err := a.Watch(ctx, d, a); err != nil {
			a.Error(err)
		}
	})
	synctest.Wait()
	return func() { cancel(); watching.Wait() }
}

func (a *toy) told(show func(event.Record) string) string {
	synctest.Wait()
	var all []string
	for _, r := range a.emitted {
		all = append(all, show(r))
	}
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

func TestEachProcessGetsTheSessionThatItMostLikelyWrote(t *testing.T) {
	// +1 starts process 1 and -1 ends it, a letter writes that session, "." scans,
	// 1=a is a hook's word and 1!a the agent's own. Steps are three seconds apart.
	for steps, want := range map[string]string{
		"+1":                      "1:",
		"a +1":                    "1:",
		"a +1 a":                  "1:a",
		"+1 a +2 b":               "1:a 2:b",
		"+1 a +2 b a":             "1:a 2:b",
		"+1 a . +2 a":             "1:a 2:",
		"+1 +2 a . b":             "1:b 2:a",
		"+1 a . b":                "1:b",
		"+1 a . b . a":            "1:a",
		"+1 a b +2 c b":           "1:b 2:c",
		"+1 a . +2 b . -2 .":      "1:a",
		"+1 a . +2 . b -2 .":      "1:a",
		"+1 a . +2 b . -2 . +3 b": "1:a 3:b",
		"+1 a . +2 b . a . c":     "1:c 2:b",
		"+1 +2 a . 1=a":           "1:a 2:",
		"+1 +2 a . 1=a . b":       "1:a 2:b",
		"+1 a . 1=a b":            "1:a",
		"a +1 1!a +2 b":           "1:a 2:b",
	} {
		t.Run(steps, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := newToy(t)
				for step := range strings.FieldsSeq(steps) {
					time.Sleep(3 * time.Second)
					switch {
					case step == ".":
						a.scan()
					case len(step) == 1:
						a.write(step)
					case step[0] == '+':
						a.start(int(step[1] - '0'))
					case step[0] == '-':
						a.machine.Kill(int(step[1] - '0'))
					case step[1] == '=':
						a.BindSession(int(step[0]-'0'), step[2:])
					default:
						a.stated[int(step[0]-'0')] = step[2:]
					}
				}
				var got []string
				for _, d := range a.scan() {
					got = append(got, fmt.Sprintf("%d:%s", d.PID, d.SessionID))
				}
				if strings.Join(got, " ") != want {
					t.Errorf("bound %v, want %s", got, want)
				}
			})
		})
	}
}

func prompt(text string) event.Record {
	return event.Record{Kind: event.KindPrompt, ID: text, Text: text, Start: time.Now()}
}

func prompts(r event.Record) string {
	if r.Kind != event.KindPrompt {
		return ""
	}
	return fmt.Sprintf("%s/%s/%t", r.Session.ID, r.Text, r.Replay)
}

func TestSessionWrittenOnTheWayOutIsStillRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newToy(t)
		a.start(1)
		stop := a.watch()
		a.write("a", prompt("only"))
		a.machine.Kill(1)
		if found := a.scan(); len(found) != 0 {
			t.Errorf("a ghost is listed: %+v", found)
		}
		stop()
		if got := a.told(prompts); got != "a/only/false" {
			t.Errorf("emitted %q", got)
		}
	})
}

func TestPastOfASessionThatAProcessGoesBackToIsAReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newToy(t)
		a.write("old", prompt("past"))
		time.Sleep(time.Minute)
		a.start(1)
		a.write("a", prompt("first"))
		defer a.watch()()
		time.Sleep(time.Minute)
		a.write("old", prompt("again"))
		a.scan()
		if got, want := a.told(prompts), "a/first/false old/past/true old/again/false"; got != want {
			t.Errorf("emitted %q, want %q", got, want)
		}
	})
}

func TestSessionsThatCannotBeListedChangeNothingAndAreToldOf(t *testing.T) {
	a := newToy(t)
	a.start(1)
	a.write("a")
	a.scan()
	a.fault = errors.New("permission denied")
	if found := a.scan(); len(found) != 1 || found[0].SessionID != "a" {
		t.Errorf("Discover = %+v, want the instance with its session", found)
	}
	if findings := a.Findings(nil); len(findings) != 1 || !findings[0].Problem || !strings.Contains(findings[0].Message, "permission denied") {
		t.Errorf("Findings = %+v", findings)
	}
}

func TestCommandIsStillSeenAfterAHelperWasTakenForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newToy(t)
		a.start(1)
		a.write("a", event.Record{Kind: event.KindToolCall, ID: "c", Name: "shell", Start: time.Now()})
		helper := a.machine.Spawn(adapter.Process{PPID: 1, Name: "git"}, "")
		defer a.watch()()
		time.Sleep(800 * time.Millisecond)
		a.machine.Kill(helper.PID)
		time.Sleep(time.Minute)
		a.machine.Spawn(adapter.Process{PPID: 1, Name: "sh"}, "")
		time.Sleep(time.Minute)
		got := a.told(func(r event.Record) string {
			if r.Status == nil {
				return ""
			}
			return string(r.Status.State)
		})
		if got != "thinking thinking" {
			t.Errorf("told %q, want work at each process and no wait", got)
		}
	})
}

func TestWaitIsGuessedFromAnOpenCall(t *testing.T) {
	const never = time.Hour
	for _, c := range []struct {
		tool       string
		childAfter time.Duration
		want       string
	}{
		{"read", never, ""},
		{"ask", never, "waiting/question/"},
		{"edit", never, "waiting/permission/guessed"},
		{"untold", never, "waiting/permission/guessed"},
		{"untold", 3 * time.Second, "thinking//"},
		{"shell", never, "waiting/permission/guessed"},
		{"shell", 100 * time.Millisecond, "thinking//"},
		{"shell", 5 * time.Second, "waiting/permission/guessed thinking//"},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := newToy(t)
			a.start(1)
			a.machine.Spawn(adapter.Process{PPID: 1, Name: "mcp-server"}, "")
			time.Sleep(time.Minute)
			a.write("a", event.Record{Kind: event.KindToolCall, ID: "c", Name: c.tool, Start: time.Now()})
			a.machine.Spawn(adapter.Process{PPID: 1, Name: "sh", Args: []string{"sh", "-c", "'/my bin/amp' hook toy"}}, "")
			a.machine.Spawn(adapter.Process{PPID: 1, Name: "amp"}, "") // on its way out
			parent, _ := a.machine.Find(1)
			a.machine.Spawn(adapter.Process{PPID: 1, Name: "fork", Args: parent.Args}, "")
			defer a.watch()()
			defer time.AfterFunc(c.childAfter, func() { a.machine.Spawn(adapter.Process{PPID: 1, Name: "sh"}, "") }).Stop()
			time.Sleep(time.Minute)
			got := a.told(func(r event.Record) string {
				if r.Status == nil {
					return ""
				}
				return fmt.Sprintf("%s/%s/%s", r.Status.State, r.Status.Reason, r.Status.Basis)
			})
			if got != c.want {
				t.Errorf("%s with a child after %v: told %q, want %q", c.tool, c.childAfter, got, c.want)
			}
		})
	}
}

type recordParser struct{}

func (*recordParser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	var r event.Record
	err := json.Unmarshal(line, &r)
	return append(records, r), err
}

func TestLogsReadEachFileOnceAsItAppears(t *testing.T) {
	a := newToy(t)
	root, child := filepath.Join(t.TempDir(), "root"), filepath.Join(t.TempDir(), "child")
	logs := follow.Logs{
		List:      func() (files, folders []string) { return []string{root, child}, nil },
		NewParser: func(string) tail.Parser { return &recordParser{} },
	}
	for n, path := range []string{root, child} {
		if err := errors.Join(os.WriteFile(path, []byte(`{"id":"`+filepath.Base(path)+`"}`+"\n"), 0o600), logs.Read(t.Context(), a)); err != nil {
			t.Fatal(err)
		}
		if len(a.emitted) != n+1 || a.emitted[n].ID != filepath.Base(path) {
			t.Errorf("after %s: %+v", path, a.emitted)
		}
	}
}

func TestOnlyTheInnermostProcessOfAScriptIsAnInstance(t *testing.T) {
	m := sim.NewMachine("")
	launcher := m.Spawn(adapter.Process{Name: "node", Args: []string{"node", "/bin/toy", "-p"}}, "")
	worker := m.Spawn(adapter.Process{PPID: launcher.PID, Name: "MainThread", Args: []string{"node", "--expose-gc", `C:\bin\toy`, "-p"}}, "")
	m.Spawn(adapter.Process{Name: "node", Args: []string{"node", "server.js", "/bin/toy"}}, "")
	m.Spawn(adapter.Process{Name: "node"}, "")
	found := follow.Innermost(follow.Scripts(m, func(script string) bool { return strings.HasSuffix(script, "/bin/toy") }))
	if len(found) != 1 || found[0].PID != worker.PID || !slices.Equal(found[0].Args, []string{"-p"}) {
		t.Errorf("found %+v, want the worker with its own arguments", found)
	}
}
