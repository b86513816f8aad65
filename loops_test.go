package amp

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard/loop"
)

func TestOnlyTheRecordingsOfALoopRaiseOne(t *testing.T) {
	for _, agent := range builtIns() {
		t.Run(agent.agentType, func(t *testing.T) {
			homes, _ := filepath.Glob(filepath.Join("..", "shared", "agents", agent.agentType, "cases", "*", "home"))
			if _, ok := agent.build(AdapterConfig{}).(adapter.Archive); !ok || len(homes) == 0 {
				t.Skip("the adapter is no archive, or has no recordings beside the checkout")
			}
			sawTools := false
			for _, recorded := range homes {
				// Even reading a database may write beside it.
				home := t.TempDir()
				if err := os.CopyFS(home, os.DirFS(recorded)); err != nil {
					t.Fatal(err)
				}
				records := adaptertest.Records(t, agent.build(AdapterConfig{}).(adapter.Archive), home)
				sawTools = sawTools || slices.ContainsFunc(records, func(r event.Record) bool { return r.Kind == event.KindToolCall })

				name, want := filepath.Base(filepath.Dir(recorded)), 0
				if name == "loop" {
					want = 1
				}
				if got := loopsIn(records); len(got) != want {
					t.Errorf("%s raises %q, want %d loops", name, got, want)
				}
			}
			if !sawTools {
				t.Error("no recording gave a tool call")
			}
		})
	}
}

// loopsIn shows each session's records to a detector as the pipeline does, and
// returns the summaries of the loops.
func loopsIn(records []event.Record) (summaries []string) {
	detectors := map[event.Session]*loop.Detector{}
	known := map[event.Key]event.Record{}
	for _, r := range records {
		key, hasKey := r.Key()
		if r.Copied || !hasKey {
			continue
		}
		before, seen := known[key]
		known[key] = r
		if seen {
			known[key] = event.Merge(before, r)
		}
		d := detectors[r.Session]
		if d == nil {
			d = loop.NewDetector(DefaultConfig().Guard.LoopThreshold)
			detectors[r.Session] = d
		}
		switch {
		case r.Kind == event.KindPrompt && !seen:
			d.ResetAt(r.Subagent, r.Time())
		case r.Kind == event.KindToolCall:
			step := loop.Step{Call: known[key], Print: loop.PrintOf(r), Finished: r.Outcome != "" && before.Outcome == ""}
			if found, ok := d.Observe(step); ok {
				summaries = append(summaries, found.Summary)
			}
		}
	}
	return summaries
}
