package claudecode_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	project  = "/home/dev/app"
	sessionA = "aaaaaaaa-0000-4000-8000-000000000000"
	sessionB = "bbbbbbbb-0000-4000-8000-000000000000"
	sessionC = "cccccccc-0000-4000-8000-000000000000"
)

type object = map[string]any

func with(base object, pairs ...any) object {
	changed := maps.Clone(base)
	for pair := range slices.Chunk(pairs, 2) {
		changed[fmt.Sprint(pair[0])] = pair[1]
	}
	return changed
}

func user(content any) object {
	return object{"type": "user", "message": object{"role": "user", "content": content}}
}

func text(s string) object { return object{"type": "text", "text": s} }

func toolUse(id, name string) object {
	return object{"type": "tool_use", "id": id, "name": name, "input": object{"command": "make"}}
}

func result(id, output string, failed bool) object {
	return user([]object{{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}})
}

func output(tokens int) object { return object{"input_tokens": 10, "output_tokens": tokens} }

func assistant(id string, stop any, usage, block object) object {
	return object{"type": "assistant", "message": object{"id": id, "model": "claude-test", "stop_reason": stop, "usage": usage, "content": []object{block}}}
}

func answer(id string) object { return assistant(id, "end_turn", output(20), text("Done.")) }

func system(subtype string) object { return object{"type": "system", "subtype": subtype} }

// A fixture is a pretend machine with Claude Code's folders.
type fixture struct {
	*adaptertest.Machine
	t       testing.TB
	adapter *claudecode.Adapter
	root    string
	version string
	// clock stamps the lines, and moves on with each.
	clock time.Time
}

func newFixture(t testing.TB) *fixture {
	home := t.TempDir()
	return &fixture{Machine: adaptertest.NewMachine(home), t: t, adapter: claudecode.New(claudecode.Options{}),
		root: filepath.Join(home, ".claude"), version: "2.1.358", clock: time.Now().Add(time.Minute)}
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(path string, mode int, content string) {
	f.t.Helper()
	f.check(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	f.check(err)
	_, err = file.WriteString(content)
	f.check(err)
	f.check(file.Close())
}

func (f *fixture) encode(value object) string {
	encoded, err := json.Marshal(value)
	f.check(err)
	return string(encoded) + "\n"
}

func (f *fixture) path(name string) string {
	return filepath.Join(f.root, "projects", "-home-dev-app", name+".jsonl")
}

// add appends lines to a transcript, whose name begins with its session's id.
func (f *fixture) add(name string, lines ...object) {
	session, _, _ := strings.Cut(name, "/")
	var content strings.Builder
	for _, line := range lines {
		f.clock = f.clock.Add(time.Millisecond)
		full := object{"sessionId": session, "uuid": strconv.FormatInt(f.clock.UnixNano(), 36), "timestamp": f.clock, "cwd": project, "version": f.version}
		maps.Copy(full, line)
		content.WriteString(f.encode(full))
	}
	f.write(f.path(name), os.O_APPEND, content.String())
}

func (f *fixture) spawn(args ...string) adapter.Process {
	return f.Spawn(adapter.Process{Name: "claude", Args: append([]string{"claude"}, args...), StartedAt: time.Now().Add(-time.Minute)}, project)
}

func (f *fixture) pidFile(p adapter.Process) string {
	return filepath.Join(f.root, "sessions", strconv.Itoa(p.PID)+".json")
}

func (f *fixture) announce(p adapter.Process, session string, pairs ...any) {
	f.write(f.pidFile(p), os.O_TRUNC, f.encode(with(object{"pid": p.PID, "sessionId": session, "cwd": project, "version": f.version,
		"procStart": strconv.FormatUint(p.StartTicks, 10), "startedAt": p.StartedAt.UnixMilli()}, pairs...)))
}

func (f *fixture) discover() []adapter.Descriptor {
	f.t.Helper()
	found, err := f.adapter.Discover(f.t.Context(), f.Host())
	f.check(err)
	return found
}

func (f *fixture) wantSessions(want ...string) {
	f.t.Helper()
	var got []string
	for _, d := range f.discover() {
		got = append(got, d.SessionID)
	}
	equal(f.t, got, want)
}

func (f *fixture) records() []event.Record {
	f.t.Helper()
	return adaptertest.Records(f.t, f.adapter, f.Host().Home)
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// story tells the records of some kinds in a few words each.
func story(records []event.Record, kinds ...event.Kind) string {
	var told []string
	for _, r := range records {
		if !slices.Contains(kinds, r.Kind) {
			continue
		}
		words := []string{r.Subagent, string(r.Kind), string(r.Outcome), r.Text}
		if r.Status != nil {
			words = append(words, string(r.Status.Basis), string(r.Status.State), string(r.Status.Reason))
		}
		if r.Copied {
			words = append(words, "of "+r.Session.ID[:1])
		}
		if r.Replay {
			words = append(words, "replayed")
		}
		told = append(told, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(told, "; ")
}

// A recorder is a sink of either kind.
type recorder struct {
	mu         sync.Mutex
	records    []event.Record
	skipped    []error
	checkpoint []byte
	caughtUp   chan struct{}
}

func (r *recorder) Emit(records ...event.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = append(r.records, records...)
}

func (r *recorder) Commit(records []event.Record, checkpoint []byte) error {
	r.Emit(records...)
	r.checkpoint = checkpoint
	return nil
}

func (r *recorder) CaughtUp() { close(r.caughtUp) }

func (r *recorder) Skip(_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped = append(r.skipped, err)
}

func (r *recorder) all() []event.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}

func (r *recorder) await(t *testing.T, want string, kinds ...event.Kind) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); story(r.all(), kinds...) != want && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	equal(t, story(r.all(), kinds...), want)
}

// watch follows the first instance until the test ends.
func (f *fixture) watch() *recorder {
	out := &recorder{caughtUp: make(chan struct{})}
	d := f.discover()[0]
	ctx, cancel := context.WithCancel(f.t.Context())
	done := make(chan error)
	go func() { done <- f.adapter.Watch(ctx, d, out) }()
	f.t.Cleanup(func() {
		cancel()
		f.check(<-done)
	})
	<-out.caughtUp
	return out
}
