package opencode

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestRecordingsGiveTheirTruth(t *testing.T) {
	cases, _ := filepath.Glob("../../../shared/agents/opencode/cases/*")
	if len(cases) == 0 {
		t.Skip("no recordings")
	}
	for _, folder := range cases {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var want adaptertest.Tally
			truth, err := os.ReadFile(filepath.Join(folder, "truth.json"))
			must(t, err)
			must(t, json.Unmarshal(truth, &want))
			records := adaptertest.Records(t, New(Options{}), filepath.Join(folder, "home"))
			if got := adaptertest.Count(records); got != want {
				t.Errorf("totals = %+v, want %+v", got, want)
			}
			for _, r := range records {
				if r.Session != records[0].Session || r.Kind == event.KindSession && r.Subagent == "" && r.Info.Project != "/home/dev/proj" {
					t.Errorf("a record of another session or project: %+v", r)
				}
			}
			if files, _ := filepath.Glob(filepath.Join(folder, "home/.local/share/opencode/*")); len(files) != 1 {
				t.Errorf("the recording now has the files %v", files)
			}
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
