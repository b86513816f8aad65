package adaptertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The words of every pretend turn.
const (
	promptText  = "Count the lines of notes.txt"
	commandText = "wc -l notes.txt"
	outputText  = "42 notes.txt"
	replyText   = "It has 42 lines."
)

// A rig is what one check works with.
type rig struct {
	testing.TB
	subject  Subject
	patience time.Duration
	adapter  adapter.AgentAdapter
	machine  *Machine
	host     adapter.Host
	project  string
	usage    event.Tokens
	// stops end what the check has started.
	stops []func()
}

func runCheck(t testing.TB, s Subject, patience time.Duration, check func(*rig)) {
	r := &rig{
		TB: t, subject: s, patience: patience, machine: NewMachine(t.TempDir()), project: t.TempDir(),
		usage: cmp.Or(s.Usage, event.Tokens{Input: 101, CacheRead: 20_003, CacheWrite: 1_009, Output: 53}),
	}
	r.host = r.machine.Host()
	if s.NoUsage {
		r.usage = event.Tokens{}
	}

	// Goroutines inherit a label, which tells them from those of parallel tests.
	label := rand.Text()
	defer func() {
		for _, stop := range r.stops {
			stop()
		}
		r.await(func() error { return leftBehind(label) })
	}()
	pprof.Do(context.Background(), pprof.Labels("adaptertest", label), func(context.Context) {
		r.adapter = s.New()
		check(r)
	})
}

func leftBehind(label string) error {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return err
	}
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, label) {
			return fmt.Errorf("a goroutine was left behind:\n%s", stack)
		}
	}
	return nil
}

// await fails the check with the condition's last error, if it never gives nil.
func (r *rig) await(condition func() error) {
	r.Helper()
	deadline := time.Now().Add(r.patience)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			r.Fatalf("after %v: %v", r.patience, err)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// step takes the result of one step of an agent.
func (r *rig) step(err error) {
	r.Helper()
	if errors.Is(err, errors.ErrUnsupported) {
		r.Skipf("the agent lacks a step: %v", err)
	}
	r.must(err)
	nextMillisecond()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v", err)
	}
}

// nextMillisecond keeps two moments apart in files that count milliseconds.
func nextMillisecond() {
	time.Sleep(time.Until(time.Now().Truncate(time.Millisecond).Add(time.Millisecond)))
}

// start returns an agent that has had its first prompt.
func (r *rig) start() Agent {
	r.Helper()
	agent, err := r.subject.Start(r.machine, r.project)
	r.step(err)
	r.step(agent.Prompt(promptText))
	return agent
}

// finishTurn plays the rest of a turn: a command that succeeds, one that
// fails, and a reply. After each step it calls between, if any, with the state
// that is due. It returns the tally of the whole turn. An agent without tools
// only replies.
func (r *rig) finishTurn(agent Agent, between func(event.State)) Tally {
	r.Helper()
	if between == nil {
		between = func(event.State) {}
	}
	want := Tally{UserPrompts: 1}
	call := event.Record{Kind: event.KindModelCall, Call: &event.ModelCall{Tokens: &r.usage}}
	for exitCode := range 2 {
		err := agent.CallTool(commandText, r.usage)
		if errors.Is(err, errors.ErrUnsupported) {
			break
		}
		r.step(err)
		between(event.Executing)
		r.step(agent.FinishTool(outputText, exitCode))
		between(event.Thinking)
		want.add(call)
		want.ToolCalls++
		want.ToolErrors += int64(exitCode)
	}
	r.step(agent.Reply(replyText, r.usage))
	between(event.Completed)
	want.add(call)
	return want
}

// playTurn starts an agent and plays one whole turn.
func (r *rig) playTurn() (Agent, Tally) {
	r.Helper()
	agent := r.start()
	return agent, r.finishTurn(agent, nil)
}

func (r *rig) discover() []adapter.Descriptor {
	r.Helper()
	found, err := r.adapter.Discover(r.Context(), r.host)
	if err != nil {
		r.Fatalf("Discover: %v", err)
	}
	return found
}

// describe waits until Discover lists the agent.
func (r *rig) describe(agent Agent) (d adapter.Descriptor) {
	r.Helper()
	r.await(func() error {
		found := r.discover()
		i := slices.IndexFunc(found, func(d adapter.Descriptor) bool { return is(agent, d.PID, d.SessionID) })
		if i < 0 {
			return fmt.Errorf("no descriptor has PID %d or session %q: %+v", agent.PID(), agent.SessionID(), found)
		}
		d = found[i]
		return nil
	})
	return d
}

func is(agent Agent, pid int, sessionID string) bool {
	if sessionID != "" {
		return sessionID == agent.SessionID()
	}
	return pid != 0 && pid == agent.PID()
}

// homeFiles describes everything in the home folder, by path.
func (r *rig) homeFiles() map[string]string {
	r.Helper()
	files := map[string]string{}
	r.must(filepath.Walk(r.host.Home, func(path string, info os.FileInfo, err error) error {
		if err != nil {
			return err
		}
		files[path] = info.Mode().String()
		if !info.Mode().IsRegular() {
			return nil
		}
		content, err := os.ReadFile(path)
		files[path] += fmt.Sprint(info.ModTime(), string(content))
		return err
	}))
	return files
}
