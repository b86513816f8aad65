package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestCorrectAdapterPasses(t *testing.T) {
	Run(t, Subject{New: func() adapter.AgentAdapter { return &toy{} }, Start: startToy})
}

// flawed is the toy with one part replaced.
type flawed struct {
	toy
	agentType string
	discover  func(adapter.Host, []adapter.Descriptor) []adapter.Descriptor
	edit      func(*event.Record)
	watch     func(context.Context, *toy, adapter.Descriptor, adapter.Sink) error
	read      func(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error
}

func (f *flawed) Identity() adapter.Identity {
	return adapter.Identity{Type: "toy" + f.agentType, Name: "Toy"}
}

func (f *flawed) Discover(ctx context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	found, err := f.toy.Discover(ctx, host)
	if f.discover != nil {
		found = f.discover(host, found)
	}
	return found, err
}

func (f *flawed) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	if f.watch != nil {
		return f.watch(ctx, &f.toy, d, out)
	}
	return f.toy.Watch(ctx, d, editingSink{out, f.edit})
}

func (f *flawed) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	if f.read != nil {
		return f.read(ctx, path, checkpoint, out)
	}
	return f.toy.Read(ctx, path, checkpoint, out)
}

type editingSink struct {
	adapter.Sink
	edit func(*event.Record)
}

func (s editingSink) Emit(records ...event.Record) {
	for _, r := range records {
		if s.edit != nil {
			s.edit(&r)
		}
		s.Sink.Emit(r)
	}
}

func editing(kind event.Kind, edit func(*event.Record)) *flawed {
	return &flawed{edit: func(r *event.Record) {
		if r.Kind == kind {
			edit(r)
		}
	}}
}

// trustingFiles lists an instance for each log whose PID passes.
func trustingFiles(passes func(host adapter.Host, pid int) bool) *flawed {
	return &flawed{discover: func(host adapter.Host, _ []adapter.Descriptor) (found []adapter.Descriptor) {
		logs, _ := os.ReadDir(host.Home)
		for _, log := range logs {
			if pid, _ := strconv.Atoi(strings.TrimSuffix(log.Name(), ".jsonl")); passes(host, pid) {
				found = append(found, adapter.Descriptor{PID: pid})
			}
		}
		return found
	}}
}

// forgetfulParser keeps its state where a checkpoint does not see it.
type forgetfulParser struct{ inner toyParser }

func (p *forgetfulParser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	return p.inner.Parse(line, records)
}

func TestBrokenAdaptersFail(t *testing.T) {
	always := func(adapter.Host, int) bool { return true }
	forgetful := func(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
		return tail.Import(ctx, path, checkpoint, func() tail.Parser { return &forgetfulParser{} }, out)
	}
	cases := []struct {
		check, complaint string
		adapter          *flawed
	}{
		{"IdentityIsWellFormed", "lower-case", &flawed{agentType: " Two"}},
		{"EmptyHomeGivesNothing", "want nothing", &flawed{discover: func(adapter.Host, []adapter.Descriptor) []adapter.Descriptor {
			return []adapter.Descriptor{{PID: 1}}
		}}},
		{"DescriptorIsStable", "StartedAt", &flawed{discover: func(_ adapter.Host, found []adapter.Descriptor) []adapter.Descriptor {
			found[0].StartedAt = time.Now()
			return found
		}}},
		{"ExitLeavesNoGhost", "ghost", trustingFiles(always)},
		{"KillLeavesNoGhost", "ghost", trustingFiles(always)},
		{"ReusedPIDMakesNoGhost", "ghost", trustingFiles(func(host adapter.Host, pid int) bool {
			_, running := host.Processes.Find(pid)
			return running
		})},
		{"RecordsAreValidAndExact", "add up", editing(event.KindModelCall, func(r *event.Record) { r.Call.Tokens.Input += r.Call.Tokens.CacheRead })},
		{"RecordsAreValidAndExact", "lacks an id", editing(event.KindReply, func(r *event.Record) { r.ID = "" })},
		{"RecordsAreValidAndExact", "the time", editing(event.KindReply, func(r *event.Record) { r.Start = time.Time{} })},
		{"RecordsAreValidAndExact", "the session", editing(event.KindReply, func(r *event.Record) { r.Session.ID = "other" })},
		{"RecordsAreValidAndExact", "left behind", &flawed{watch: func(ctx context.Context, a *toy, d adapter.Descriptor, out adapter.Sink) error {
			go func() { <-t.Context().Done() }()
			return a.Watch(ctx, d, out)
		}}},
		{"RecordsAreValidAndExact", "after Watch had returned", &flawed{watch: func(ctx context.Context, a *toy, d adapter.Descriptor, out adapter.Sink) error {
			go func() {
				out.(*recorder).awaitReturn()
				out.Emit()
			}()
			return a.Watch(ctx, d, out)
		}}},
		{"WatchDrainsWhenCancelled", "when Watch returned", &flawed{watch: func(ctx context.Context, _ *toy, d adapter.Descriptor, out adapter.Sink) error {
			for log := tail.NewLog(d.WatchPath, newToyParser); ctx.Err() == nil; runtime.Gosched() {
				_ = log.Read(out)
			}
			return nil
		}}},
		{"AgentFilesAreUnchanged", "wrote", &flawed{discover: func(host adapter.Host, found []adapter.Descriptor) []adapter.Descriptor {
			_ = os.WriteFile(filepath.Join(host.Home, "cache"), nil, 0o600)
			return found
		}}},
		{"ArchiveEqualsWatch", "only from Watch", editing(event.KindReply, func(r *event.Record) { r.ID += "-live" })},
		{"ImportResumesAfterEachStep", "only from a resumed read", &flawed{read: forgetful}},
		{"ImportResumesAtEachLine", "only from a read resumed", &flawed{read: forgetful}},
		{"UnfitCheckpointReadsAll", "only from a whole read", &flawed{read: func(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
			if checkpoint != nil {
				return nil
			}
			return tail.Import(ctx, path, nil, newToyParser, out)
		}}},
		{"UsageEqualsRead", "only from ReadUsage", &flawed{read: func(context.Context, string, []byte, adapter.BatchSink) error { return nil }}},
		{"TurnGivesItsStatesAndEvents", "want completed", editing(event.KindTurnEnd, func(r *event.Record) { r.Outcome = event.Failed })},
		{"PermissionPromptIsWaiting", "want waiting", editing(event.KindStatus, func(r *event.Record) { r.Status.State = event.Thinking })},
		{"InterruptedTurnIsIdle", "want idle", editing(event.KindTurnEnd, func(r *event.Record) { r.Outcome = event.Succeeded })},
		{"TwoInstancesShareAFolder", "no instance has", &flawed{discover: func(_ adapter.Host, found []adapter.Descriptor) []adapter.Descriptor {
			return found[:min(1, len(found))]
		}}},
		{"ReplayRebuildsAndPublishesNothing", "events", &flawed{edit: func(r *event.Record) { r.Start = time.Now() }}},
	}
	covered := map[string]bool{}
	var running sync.WaitGroup
	for _, c := range cases {
		covered[c.check] = true
		running.Go(func() { // Most cases only wait, so they all run at once.
			t.Run(c.check+"/"+c.complaint, func(t *testing.T) {
				wantVerdict(t, c.check, "failed: ", c.complaint, Subject{New: func() adapter.AgentAdapter { return c.adapter }, Start: startToy})
			})
		})
	}
	running.Wait()
	for _, check := range checks {
		if !covered[check.name] {
			t.Errorf("no broken adapter shows that %s can fail", check.name)
		}
	}
}

func (c *recorder) awaitReturn() {
	for returned := false; !returned; time.Sleep(time.Millisecond) {
		c.mu.Lock()
		returned = c.returned
		c.mu.Unlock()
	}
}

type neverAsks struct{ Agent }

func (neverAsks) AskPermission(string, event.Tokens) error { return errors.ErrUnsupported }

func TestWhatASubjectLacksIsSkipped(t *testing.T) {
	plain := Subject{
		New: func() adapter.AgentAdapter { return struct{ adapter.AgentAdapter }{&toy{}} },
		Start: func(m *Machine, project string) (Agent, error) {
			agent, err := startToy(m, project)
			return neverAsks{agent}, err
		},
	}
	wantVerdict(t, "ArchiveEqualsWatch", "skipped: ", "no adapter.Archive", plain)
	wantVerdict(t, "PermissionPromptIsWaiting", "skipped: ", "lacks a step", plain)
}

func TestCountJoinsSightings(t *testing.T) {
	call := func(id string, output int64) event.Record {
		return event.Record{Kind: event.KindModelCall, ID: id, Call: &event.ModelCall{RequestID: "req", Tokens: &event.Tokens{Output: output}}}
	}
	got := Count([]event.Record{
		call("", 9), call("msg", 9), call("msg", 159),
		{Kind: event.KindToolCall, ID: "t"}, {Kind: event.KindToolCall, ID: "t", Outcome: event.Denied},
		{Kind: event.KindPrompt, ID: "p"}, {Kind: event.KindPrompt, ID: "task", Subagent: "child"},
	})
	if want := (Tally{Requests: 1, Output: 159, ToolCalls: 1, ToolErrors: 1, UserPrompts: 1}); got != want {
		t.Errorf("Count = %+v, want %+v", got, want)
	}
}

// wantVerdict runs one check. Since a busy machine can make it give up at an
// earlier step, it tries again with more patience.
func wantVerdict(t *testing.T, name, kind, phrase string, s Subject) {
	t.Helper()
	var v *verdict
	for _, patience := range []time.Duration{time.Second / 2, patience} {
		v = &verdict{TB: t}
		var running sync.WaitGroup
		for _, check := range checks {
			if check.name == name {
				running.Go(func() { runCheck(v, s, patience, check.run) })
			}
		}
		running.Wait()
		if slices.ContainsFunc(v.heard(), func(s string) bool { return strings.HasPrefix(s, kind) && strings.Contains(s, phrase) }) {
			return
		}
	}
	t.Errorf("%s said %q, want %s%s", name, v.heard(), kind, phrase)
}

// A verdict is a test that keeps its failures to itself.
type verdict struct {
	testing.TB
	mu   sync.Mutex
	said []string
}

func (v *verdict) say(kind, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.said = append(v.said, kind+text)
}

func (v *verdict) heard() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.said)
}

func (v *verdict) Errorf(format string, args ...any) { v.say("failed: ", fmt.Sprintf(format, args...)) }

func (v *verdict) Fatalf(format string, args ...any) {
	v.Errorf(format, args...)
	runtime.Goexit()
}

func (v *verdict) Skipf(format string, args ...any) {
	v.say("skipped: ", fmt.Sprintf(format, args...))
	runtime.Goexit()
}
