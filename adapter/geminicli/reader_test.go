package geminicli

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

type collector struct {
	records []event.Record
	skipped []error
}

func (c *collector) Emit(records ...event.Record) { c.records = append(c.records, records...) }
func (c *collector) Skip(_ string, err error)     { c.skipped = append(c.skipped, err) }

func TestReplyEndsItsTurnOnlyAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, out := filepath.Join(t.TempDir(), "session-1.jsonl"), &collector{}
		r := new(agent).Open(follow.Session{ID: "s", Path: path}).(*logReader)
		file := ""
		step := func(want string, added ...string) time.Duration {
			t.Helper()
			file += strings.ReplaceAll(lines(added...), "2025-01-01T00:00:01Z", stamp())
			must(t, save(path, file))
			must(t, r.Read(t.Context(), out))
			again := r.Settle(out, false)
			if got := story(out.records); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
			return again
		}
		step("prompt:go", header, said("u", "user", "go"))
		time.Sleep(step("prompt:go", said("g", "gemini", "I will look.", billed)))
		step("prompt:go", said("g", "gemini", "I will look.", billed, called("scheduled", "")))
		time.Sleep(step("prompt:go", said("g2", "gemini", "Done.", billed)))
		step("prompt:go turn_end:succeeded")
	})
}

func TestHalfWrittenSnapshotIsReadOnceWhole(t *testing.T) {
	path, out := filepath.Join(t.TempDir(), "session-1.json"), &collector{}
	r := new(agent).Open(follow.Session{ID: "s", Path: path})
	whole := `{"sessionId":"s","messages":[` + said("u", "user", "go") + `]}`
	for _, content := range []string{"", whole[:40], whole} {
		must(t, save(path, content))
		must(t, r.Read(t.Context(), out))
	}
	if story(out.records) != "prompt:go" || len(out.skipped) > 0 {
		t.Errorf("got %+v", out)
	}
}
