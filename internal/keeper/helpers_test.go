package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errDiskFull = errors.New("database or disk is full")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// newKeeper returns a keeper with short waits, which never walks by the clock.
func newKeeper(t *testing.T, options Options) *Keeper {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if options.Prices == nil {
		book, err := price.Load(price.Options{})
		must(t, err)
		options.Prices = book
	}
	options.Privacy = "full"
	k := New(options)
	k.pace.gather, k.pace.settle = time.Millisecond, time.Millisecond
	k.pace.firstRetry, k.pace.lastRetry = time.Millisecond, 10*time.Millisecond
	k.pace.sweep = time.Hour
	t.Cleanup(func() { _ = k.Close() })
	return k
}

func run(t *testing.T, k *Keeper) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- k.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func requestsIn(t *testing.T, store *history.Store) int {
	t.Helper()
	report, err := store.Usage(t.Context(), history.UsageQuery{By: "day", Zone: time.UTC})
	must(t, err)
	return int(report.Totals.Requests)
}

func wantRequests(t *testing.T, k *Keeper, depth Depth, want int) {
	t.Helper()
	store, err := k.Current(t.Context(), depth)
	must(t, err)
	if got := requestsIn(t, store); got != want {
		t.Fatalf("%d requests at depth %s, want %d", got, depth, want)
	}
}

// awaitRequests waits for the background, and prompts no import itself.
func awaitRequests(t *testing.T, k *Keeper, want int) {
	t.Helper()
	eventually(t, fmt.Sprint(want, " requests"), func() bool {
		store, err := k.Store(t.Context())
		return err == nil && requestsIn(t, store) == want
	})
}

func problems(t *testing.T, k *Keeper) string {
	var all string
	for _, f := range k.Diagnose(t.Context()) {
		if f.Problem {
			all += f.Message + " " + f.Advice + "\n"
		}
	}
	return all
}

func wantProblem(t *testing.T, k *Keeper, words string) {
	t.Helper()
	if got := problems(t, k); !strings.Contains(got, words) {
		t.Fatalf("problems = %q, want %q among them", got, words)
	}
}

// failWrites makes k's writes fail while the result is true.
func failWrites(k *Keeper) *atomic.Bool {
	var full atomic.Bool
	k.commit = func(s *history.Store, ctx context.Context, batches ...history.Batch) error {
		if full.Load() {
			return errDiskFull
		}
		return s.Write(ctx, batches...)
	}
	return &full
}

func call(id string) event.Record {
	return event.Record{
		Kind: event.KindModelCall, ID: id, Session: event.Session{Agent: "lines", ID: "s"}, Start: time.Now(),
		Call: &event.ModelCall{Model: "made-up", Tokens: &event.Tokens{Input: 1}},
	}
}

// lines is an agent whose files have a call's id on each line. It commits each
// line by itself, and notes what it is asked to do.
type lines struct {
	adapter.AgentAdapter
	dir     string
	version int
	listErr error
	// before is called ahead of each line.
	before func(pass Depth, id string) error

	mu    sync.Mutex
	read  []string
	walks atomic.Int32
}

func newLines(t *testing.T) (*lines, Options) {
	l := &lines{dir: filepath.Join(t.TempDir(), "files")}
	must(t, os.Mkdir(l.dir, 0o700))
	return l, Options{Dir: t.TempDir(), Adapters: []adapter.AgentAdapter{l}}
}

func (l *lines) add(t *testing.T, name string, ids ...string) {
	t.Helper()
	must(t, l.append(name, ids...))
}

func (l *lines) append(name string, ids ...string) error {
	f, err := os.OpenFile(filepath.Join(l.dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(strings.Join(ids, "\n") + "\n")
	return errors.Join(err, f.Close())
}

func (l *lines) age(t *testing.T, name string, age time.Duration) {
	then := time.Now().Add(-age)
	must(t, os.Chtimes(filepath.Join(l.dir, name), then, then))
}

func (l *lines) wantRead(t *testing.T, want ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.read, want) {
		t.Fatalf("read %q, want %q", l.read, want)
	}
	l.read = nil
}

func (l *lines) Identity() adapter.Identity { return adapter.Identity{Type: "lines"} }
func (l *lines) ParserVersion() int         { return l.version }

func (l *lines) Transcripts(context.Context, adapter.Host) (found []adapter.Transcript, _ error) {
	l.walks.Add(1)
	if l.listErr != nil {
		return nil, l.listErr
	}
	entries, err := os.ReadDir(l.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			found = append(found, adapter.Transcript{Path: filepath.Join(l.dir, entry.Name()), Size: info.Size(), ModTime: info.ModTime()})
		}
	}
	return found, err
}

func (l *lines) Read(_ context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return l.pass(Records, path, checkpoint, out)
}

func (l *lines) ReadUsage(_ context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return l.pass(Usage, path, checkpoint, out)
}

// pass reads a file. Its checkpoint has a byte for each line read.
func (l *lines) pass(pass Depth, path string, checkpoint []byte, out adapter.BatchSink) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	ids := strings.Fields(string(text))
	for i := len(checkpoint); i < len(ids); i++ {
		if l.before != nil {
			if err := l.before(pass, ids[i]); err != nil {
				return err
			}
		}
		l.mu.Lock()
		l.read = append(l.read, pass.String()+" "+ids[i])
		l.mu.Unlock()
		if err := out.Commit([]event.Record{call(ids[i])}, make([]byte, i+1)); err != nil {
			return err
		}
	}
	return nil
}
