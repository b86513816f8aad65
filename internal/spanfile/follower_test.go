package spanfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestGrowingFileGivesEachSpanOnce(t *testing.T) {
	r := newRig(t)
	r.add("run.jsonl", spanLine("a")+spanLine("b")[:90])
	r.wantNext("a")
	r.wantProblem("")
	r.wantNext()
	r.add("run.jsonl", spanLine("b")[90:]+spanLine("c"))
	r.wantNext("b", "c")
}

func TestRestartResumesAndRemembersWhatWasSkipped(t *testing.T) {
	r, k := newRig(t), newKeeper(t, t.TempDir())
	r.restart(k)
	r.add("run.jsonl", spanLine("a")+"junk\n")
	r.add("export.json", document("b"))
	r.add("deleted.jsonl", spanLine("c"))
	r.wantNext("a", "b", "c")

	r.add("run.jsonl", spanLine("d"))
	must(t, os.Remove(filepath.Join(r.dir, "deleted.jsonl")))
	r.restart(k)
	r.wantNext("d")
	r.wantProblem("skipped 1 in")
	if kept, err := r.store.Checkpoints(t.Context(), pass); err != nil || len(kept) != 2 {
		t.Errorf("checkpoints = %+v, %v", kept, err)
	}
}

func TestHistoryThatWasPutAsideIsFilledAgain(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be moved")
	}
	r, data := newRig(t), filepath.Join(t.TempDir(), "data")
	r.restart(newKeeper(t, data))
	r.add("run.jsonl", spanLine("a"))
	r.wantNext("a")
	must(t, os.Rename(data, data+".old"))
	r.wantNext("a")
}

func TestSpansThatCouldNotBeStoredComeAgain(t *testing.T) {
	r := newRig(t)
	var text strings.Builder
	var names []string
	for i := range 3 * batchItems {
		names = append(names, fmt.Sprintf("%04d", i))
		text.WriteString(spanLine(names[i]))
	}
	r.write("run.jsonl", text.String())
	r.refusal = errors.New("the disk is full")
	if err := r.CatchUp(t.Context()); !errors.Is(err, r.refusal) {
		t.Fatalf("CatchUp = %v", err)
	}
	r.wantProblem("the disk is full")
	r.refusal = nil
	r.wantNext(names...)
	r.wantProblem("")
}

func TestRunFollowsAFolderThatIsAddedBeforeItExists(t *testing.T) {
	r, names := newRig(t), make(chan string, 8)
	f := New(Options{Ingest: func(_ context.Context, submissions ...pipeline.Submission) error {
		records := submissions[0].Records
		names <- records[len(records)-1].Span.Name
		return nil
	}})
	done := make(chan error)
	go func() { done <- f.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })

	must(t, f.Add(filepath.Join(r.dir, "traces")))
	for _, want := range []string{"a", "b"} {
		r.add("traces/today/run.jsonl", spanLine(want))
		select {
		case got := <-names:
			if got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("%q never came", want)
		}
	}
}

func TestAddRefusesWhatItCannotFollow(t *testing.T) {
	r := newRig(t)
	r.write("run.jsonl", "")
	for i := 1; i < maxDirs; i++ {
		must(t, r.Add(filepath.Join(r.dir, fmt.Sprint(i))))
	}
	must(t, r.Add(r.dir+string(filepath.Separator)))
	for dir, cause := range map[string]string{
		"traces":                          "not an absolute path",
		filepath.Join(r.dir, "run.jsonl"): "not a folder",
		filepath.Join(r.dir, "more"):      "the limit",
	} {
		if err := r.Add(dir); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Add(%q) = %v, want %q", dir, err, cause)
		}
	}
}

func TestFilesPastTheLimitAreToldOf(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"a.json", "b.txt", "c.jsonl", "d.jsonl"} {
		r.write(name, "")
	}
	if found, err := list(r.dir, 2); len(found) != 2 || err == nil || !strings.Contains(err.Error(), "has 3 ") {
		t.Errorf("list = %+v, %v", found, err)
	}
}

func TestFolderThatCannotBeReadCostsThatFolder(t *testing.T) {
	r := newRig(t)
	r.write("run.jsonl", spanLine("a"))
	r.dirs = append([]string{filepath.Join(r.dir, "bad\x00name")}, r.dirs...)
	r.wantNext("a")
	r.wantProblem("bad\x00name")
}
