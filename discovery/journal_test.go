package discovery

import (
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A journal is a Tracker that writes down what it is told.
type journal struct {
	mu     sync.Mutex
	lines  []string
	latest sync.Map
}

func (j *journal) Found(id adapter.Identity, d adapter.Descriptor) adapter.Sink {
	instanceID := d.InstanceID(id.Type)
	j.latest.Store(instanceID, d)
	j.add("found " + instanceID)
	return journalSink{j, instanceID}
}

func (j *journal) Update(id string, d adapter.Descriptor) {
	j.latest.Store(id, d)
	j.add("update " + id)
}

func (j *journal) Lost(id string) { j.add("lost " + id) }

func (j *journal) add(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) descriptor(id string) adapter.Descriptor {
	d, _ := j.latest.Load(id)
	return d.(adapter.Descriptor)
}

// want checks all that was written since the last check.
func (j *journal) want(t *testing.T, lines ...string) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Equal(j.lines, lines) {
		t.Fatalf("tracker was told %q, want %q", j.lines, lines)
	}
	j.lines = nil
}

// await is want on the real clock.
func (j *journal) await(t *testing.T, lines ...string) {
	t.Helper()
	eventually(t, "a call of the tracker", func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		return len(j.lines) >= len(lines)
	})
	j.want(t, lines...)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type journalSink struct {
	journal *journal
	id      string
}

func (s journalSink) Emit(...event.Record) { s.journal.add("emit " + s.id) }
func (journalSink) CaughtUp()              {}
func (journalSink) Skip(string, error)     {}
