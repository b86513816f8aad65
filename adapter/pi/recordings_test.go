package pi

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/follow"
)

func TestRecordingsGiveTheirTruth(t *testing.T) {
	truths, _ := filepath.Glob("../../../shared/agents/" + Type + "/cases/*/truth.json")
	if len(truths) == 0 {
		t.Skip("no recordings")
	}
	for _, path := range truths {
		var want adaptertest.Tally
		if err := json.Unmarshal(follow.Peek(path), &want); err != nil {
			t.Fatal(err)
		}
		want.Reasoning = 0 // pi gives no figure for it.
		if got := adaptertest.Totals(t, New(Options{}), filepath.Join(path, "..", "home")); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}
