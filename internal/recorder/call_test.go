package recorder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestAFullSessionCanOnlyBeEnded(t *testing.T) {
	store, err := history.Open(t.Context(), history.Options{Path: filepath.Join(t.TempDir(), "history.db")})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	c := &call{recorder: &Recorder{}, store: store, client: Client{Name: "c"}}
	if err := errors.Join(store.ActivateRecording(t.Context(), c.client.inHistory(), "s"), c.take(t.Context(), "s")); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		events int64
		begin  func(context.Context) error
		want   string
	}{{99_999, c.enter, "<nil>"}, {100_000, c.enter, "limit of 100000 events"}, {100_000, c.reach, "<nil>"}} {
		c.progress.seq = step.events
		c.release()
		if err := step.begin(t.Context()); !strings.Contains(fmt.Sprint(err), step.want) {
			t.Errorf("after %d events: %v, want %s", step.events, err, step.want)
		}
	}
	c.release()
}
