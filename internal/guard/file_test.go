package guard

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard/loop"
)

func TestALoopsEvidenceOutlastsARestartUnlessNoTextIsKept(t *testing.T) {
	for _, omit := range []bool{false, true} {
		file := filepath.Join(t.TempDir(), "guard.json")
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, file)
			r.options.HaltOnLoop, r.options.OmitEvidence = true, omit
			r.pass(request)
			for n := range 3 {
				time.Sleep(time.Second)
				call := event.Record{
					Kind: event.KindToolCall, ID: strconv.Itoa(n), Name: "Bash", Start: time.Now(), End: time.Now(), Outcome: event.Failed,
					Tool: &event.ToolUse{Input: `{"command":"make"}`, Output: "no Makefile"},
				}
				r.SawTool(ours, loop.Step{Call: call, Print: loop.PrintOf(call), Finished: true}, true)
			}
			r.Save()
			if halt, _ := r.Standing(ours); halt == nil || halt.Loop == nil {
				t.Fatalf("before the restart the halt is %+v", halt)
			}
			if text, _ := os.ReadFile(file); strings.Contains(string(text), "outputPreview") == omit {
				t.Errorf("with OmitEvidence %t the file is %s", omit, text)
			}
			halt, _ := newRig(t, file).Standing(ours)
			if kept := halt.Loop != nil && len(halt.Loop.Evidence) == 3; kept == omit {
				t.Errorf("with OmitEvidence %t the loop is %+v", omit, halt.Loop)
			}
		})
	}
}
