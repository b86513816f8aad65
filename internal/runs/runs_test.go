package runs

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"time"
)

func saved(t *testing.T, dir Dir, run Run) Run {
	t.Helper()
	run.Tag = NewTag()
	if err := dir.Save(run); err != nil {
		t.Fatal(err)
	}
	return run
}

func liveRun() (run Run) {
	run.Bind(os.Getpid())
	return run
}

func TestRunIsFoundByItsTagAloneAndIsPrivate(t *testing.T) {
	dir := Dir(t.TempDir())
	run := saved(t, dir, Run{Upstream: "https://gateway.test/v1", CAFiles: []string{"/ca.pem"}})
	if got, _ := dir.Find(run.Tag); !reflect.DeepEqual(got, run) {
		t.Errorf("found %#v, want %#v", got, run)
	}
	for _, tag := range []string{"", NewTag(), "./" + run.Tag, "../" + filepath.Base(string(dir)) + "/" + run.Tag} {
		dir.NoteTraffic(tag)
		if _, found := dir.Find(tag); found || dir.HadTraffic(run.Tag) {
			t.Errorf("%q names the run", tag)
		}
	}
	if info, err := os.Stat(filepath.Join(dir.Folder(run.Tag), runFile)); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestDependentsAreLiveAgentsEachOnce(t *testing.T) {
	dir := Dir(t.TempDir())
	saved(t, dir, Run{})
	saved(t, dir, Run{PID: os.Getpid(), Started: liveRun().Started - 5000})
	if got := dir.Dependents(); len(got) != 0 {
		t.Errorf("a shell or a reused PID depends: %v", got)
	}
	saved(t, dir, liveRun())
	saved(t, dir, liveRun())
	if got := dir.Dependents(); len(got) != 1 {
		t.Errorf("dependents = %v, want one", got)
	}
}

func TestPruneKeepsWhatIsNewAliveOrInUse(t *testing.T) {
	dir := Dir(t.TempDir())
	fresh, alive, background, old := saved(t, dir, Run{}), saved(t, dir, liveRun()), saved(t, dir, Run{}), saved(t, dir, Run{})
	dir.NoteTraffic(background.Tag)
	for _, run := range []Run{alive, background, old} {
		if err := os.Chtimes(dir.Folder(run.Tag), time.Time{}, time.Now().Add(-keepFor-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	if err := dir.Prune(); err != nil {
		t.Fatal(err)
	}
	for i, run := range []Run{fresh, alive, background, old} {
		if _, kept := dir.Find(run.Tag); kept != (run.Tag != old.Tag) {
			t.Errorf("run %d: kept = %t", i, kept)
		}
	}
}
