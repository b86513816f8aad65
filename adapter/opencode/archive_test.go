package opencode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An importer reads one transcript, each time from its last checkpoint.
type importer struct {
	checkpoint []byte
	records    []event.Record
	skipped    []error
	// stop ends the reading after each commit.
	stop error
}

func (i *importer) Commit(records []event.Record, checkpoint []byte) error {
	i.records, i.checkpoint = append(i.records, records...), checkpoint
	return i.stop
}

func (i *importer) Emit(records ...event.Record) { i.records = append(i.records, records...) }
func (i *importer) Skip(_ string, err error)     { i.skipped = append(i.skipped, err) }

func (i *importer) news(t *testing.T, path string) []event.Record {
	t.Helper()
	i.records = nil
	must(t, New(Options{}).Read(t.Context(), path, i.checkpoint, i))
	return i.records
}

// stepData is a finished message, in the words of both generations.
func stepData(input int) string {
	return fmt.Sprintf(`{"role":"assistant","time":{"completed":9000000},"tokens":{"input":%d,"output":0}}`, input)
}

func TestUpdateCostsOnlyItsOwnRows(t *testing.T) {
	for _, g := range []generation{first, second} {
		s := newStore(t, t.TempDir(), g)
		for _, id := range []string{"a", "b"} {
			s.session(id, "", "/p", 1)
			for n := range int64(5) {
				s.put(id, fmt.Sprint(id, n), "assistant", 10000*(n+1), stepData(1))
			}
		}
		s.put("a", "a5", "assistant", 60000, `{"role":"assistant"}`)
		var past, live importer
		follower := &reader{scanner: scanner{path: s.path, root: "a", marks: map[string]mark{}}, told: map[string]map[sighting]bool{}}
		must(t, follower.Read(t.Context(), &live))
		if got := adaptertest.Count(past.news(t, s.path)); got.Input != 10 {
			t.Errorf("generation %d: totals = %+v, want 10 tokens", g, got)
		}
		if again := past.news(t, s.path); len(again) > 0 {
			t.Errorf("generation %d: an unchanged database gave %+v", g, again)
		}

		s.put("a", "a5", "assistant", 60000, stepData(7))
		live.records = nil
		must(t, follower.Read(t.Context(), &live))
		if want := "model_call 7/0/0/0"; told(past.news(t, s.path)) != want || told(live.records) != want || len(live.records) != 1 {
			t.Errorf("generation %d: the update gave %q and, live, %+v, want %q", g, told(past.records), live.records, want)
		}
	}
}

func TestLongSessionResumesAfterEachPage(t *testing.T) {
	s := newStore(t, t.TempDir(), second)
	s.session("a", "", "/p", 1)
	const steps = 2*pageSize/rowCost + 10
	s.do(`WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < ?)
		INSERT INTO session_message SELECT n, 'a', 'assistant', n * 1000, 1, ? FROM n`, steps, stepData(1))
	past := importer{stop: errors.New("stop")}
	for range 3 {
		if err := New(Options{}).Read(t.Context(), s.path, past.checkpoint, &past); !errors.Is(err, past.stop) {
			t.Fatal(err)
		}
	}
	if got := adaptertest.Count(past.records); got.Input != steps || len(past.records) > steps+10 {
		t.Errorf("%d records add up to %+v, want %d tokens", len(past.records), got, steps)
	}
	if got := adaptertest.Count(new(importer).news(t, s.path)); got.Input != steps {
		t.Errorf("one reading adds up to %+v, want %d tokens", got, steps)
	}
}

func TestForkLeavesItsCopiesOut(t *testing.T) {
	for _, g := range []generation{first, second} {
		home := t.TempDir()
		s := newStore(t, home, g)
		s.session("a", "", "/p", 1)
		s.put("a", "original", "assistant", 2, stepData(100))
		s.session("fork", "", "/p", 3)
		s.put("fork", "copy", "assistant", 2, stepData(100))
		s.put("fork", "own", "assistant", 4, stepData(50))
		if got := adaptertest.Totals(t, New(Options{}), home); got.Input != 150 {
			t.Errorf("generation %d: totals = %+v, want 150 tokens", g, got)
		}
	}
}

func TestUpgradedDatabaseCountsEachMessageOnce(t *testing.T) {
	home := t.TempDir()
	old, upgraded := newStore(t, home, first), newStore(t, home, second)
	old.session("a", "", "/p", 1)
	old.put("a", "copied", "", 2, stepData(1), `{"type":"text","text":"hi"}`)
	old.put("a", "dropped", "", 3, stepData(10))
	upgraded.session("a", "", "/p", 1)
	upgraded.put("a", "copied", "assistant", 2, `{"time":{"completed":2},"content":[{"type":"text","text":"hi"}]}`)
	upgraded.put("a", "new", "assistant", 4, stepData(100))
	upgraded.do(`INSERT INTO session_part VALUES ('new', 0, '{"type":"text","text":"again"}')`)
	want := "reply hi; model_call 1/0/0/0; model_call 10/0/0/0; reply again; model_call 100/0/0/0"
	if got := told(adaptertest.Records(t, New(Options{}), home)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNestedSubagentsBelongToTheirRoot(t *testing.T) {
	s := newStore(t, t.TempDir(), first)
	s.do("DROP TABLE event_sequence") // Early releases have none.
	for n, ids := range [][2]string{{"root", ""}, {"child", "root"}, {"grandchild", "child"}, {"orphan", "gone"}} {
		s.session(ids[0], ids[1], "/p", int64(n))
	}
	var got []string
	for _, r := range new(importer).news(t, s.path) {
		got = append(got, r.Session.ID+"/"+r.Info.ParentSubagent+"/"+r.Subagent)
	}
	if want := []string{"root//", "root//child", "root/child/grandchild", "orphan//"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBadRowCostsOnlyItself(t *testing.T) {
	s := newStore(t, t.TempDir(), first)
	s.session("a", "", "/p", 1)
	s.put("a", "bad", "", 2, `{"role":"assis`)
	s.put("a", "good", "", 3, stepData(1), "secret words")
	var past importer
	if got := told(past.news(t, s.path)); got != "model_call 1/0/0/0" || len(past.skipped) != 2 || strings.Contains(fmt.Sprint(past.skipped), "secret") {
		t.Errorf("got %q, skipping %v", got, past.skipped)
	}
}

func TestEarlyFilesAreReadAndMergeWithTheDatabase(t *testing.T) {
	home := t.TempDir()
	for path, data := range map[string]string{
		"session/global/a.json": "\ufeff{\r\n\"directory\": \"/p\", \"time\": {\"created\": 1}}\r\n",
		"session/global/b.json": `{"parentID":"a"}`,
		"message/a/m1.json":     `{"role":"user","time":{"created":2}}`,
		"part/m1/p1.json":       `{"type":"text","text":"hi"}`,
		"message/a/m2.json":     stepData(1),
		"message/b/m3.json":     stepData(10),
	} {
		path = filepath.Join(home, ".local/share/opencode/storage", path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(data), 0o600))
	}
	s := newStore(t, home, first)
	s.session("a", "", "/p", 1)
	s.put("a", "m2", "", 3, stepData(1))
	records := adaptertest.Records(t, New(Options{}), home)
	if got, want := adaptertest.Count(records), (adaptertest.Tally{Requests: 2, Input: 11, UserPrompts: 1}); got != want {
		t.Errorf("totals = %+v, want %+v", got, want)
	}
	if slices.ContainsFunc(records, func(r event.Record) bool { return r.Session.ID != "a" }) {
		t.Errorf("not all are of one session: %+v", records)
	}
}

func TestMovedAndChannelDatabasesAreFound(t *testing.T) {
	folder := t.TempDir()
	var want []string
	for _, name := range []string{"data/opencode/mine.sqlite", "data/opencode/opencode-beta.db", "data/opencode/opencode.db", "file/x.data", "root/opencode.db"} {
		path := filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
		want = append(want, path)
	}
	host := adaptertest.NewMachine(t.TempDir()).Host()
	host.Getenv = func(name string) string {
		return map[string]string{"XDG_DATA_HOME": filepath.Join(folder, "data"), "OPENCODE_DB": "mine.sqlite"}[name]
	}
	got, err := Options{Roots: []string{want[3], filepath.Dir(want[4])}}.databases(host)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("databases = %v, %v, want %v", got, err, want)
	}
}

// Each table of secrets is made so that any query of it fails.
func TestCredentialsAreNeverQueried(t *testing.T) {
	for _, g := range []generation{first, second} {
		m := adaptertest.NewMachine(t.TempDir())
		p := startPretend(t, m, t.TempDir(), g)
		must(t, p.Prompt("hi"))
		for _, table := range []string{"credential", "account", "account_state", "control_account", "session_share"} {
			p.do("CREATE VIEW " + table + " AS SELECT * FROM forbidden")
		}
		a := New(Options{})
		if found, err := a.Discover(t.Context(), m.Host()); err != nil || len(found) != 1 || found[0].SessionID != p.id {
			t.Errorf("Discover = %+v, %v", found, err)
		}
		for _, finding := range a.Diagnose(t.Context(), m.Host()) {
			if finding.Problem {
				t.Error(finding.Message)
			}
		}
		if got := told(adaptertest.Records(t, a, m.Host().Home)); got != "prompt hi" {
			t.Errorf("got %q", got)
		}
	}

	files, err := filepath.Glob("*.go")
	must(t, err)
	secret := regexp.MustCompile("(?m)^[^/\n]*(credential|account|share_url|session_share|service\\.json|auth\\.json|SELECT \\*)")
	for _, file := range files {
		source, err := os.ReadFile(file)
		must(t, err)
		if line := secret.Find(source); line != nil && !strings.HasSuffix(file, "_test.go") {
			t.Errorf("%s names a place of secrets: %s", file, line)
		}
	}
}
