package opencode

import (
	"path/filepath"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestRecordingsGiveTheirTruth(t *testing.T) {
	adaptertest.Recordings(t, "../../../shared/agents/"+Type+"/cases", func(t *testing.T, home string, want adaptertest.Tally) {
		records := adaptertest.Records(t, New(Options{}), home)
		if got := adaptertest.Count(records); got != want {
			t.Errorf("totals = %+v, want %+v", got, want)
		}
		for _, r := range records {
			if r.Session != records[0].Session || r.Kind == event.KindSession && r.Subagent == "" && r.Info.Project != "/home/dev/proj" {
				t.Errorf("a record of another session or project: %+v", r)
			}
		}
		if files, _ := filepath.Glob(filepath.Join(home, ".local/share/opencode/*")); len(files) != 1 {
			t.Errorf("the recording now has the files %v", files)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
