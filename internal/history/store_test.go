package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestAFileThatCannotBeUsedIsRefusedUntouched(t *testing.T) {
	onlySQLite(t)
	newer := tempPath(t)
	s := openAt(t, newer, nil)
	_, err := s.writer.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)")
	check(t, errors.Join(err, s.reader.Close()))
	_, err = s.writer.Exec("PRAGMA journal_mode = DELETE")
	check(t, errors.Join(err, s.Close()))
	sound := readFile(t, newer)
	for _, c := range []struct {
		content []byte
		want    error
	}{{sound, ErrNewerSchema}, {bytes.Repeat([]byte("no database "), 500), ErrDamaged}, {sound[:5000], ErrDamaged}} {
		path := tempPath(t)
		check(t, os.WriteFile(path, c.content, 0o600))
		if _, err := Open(t.Context(), Options{Path: path}); !errors.Is(err, c.want) {
			t.Errorf("Open: %v, want %v", err, c.want)
		}
		files, err := os.ReadDir(filepath.Dir(path))
		check(t, err)
		same(t, "untouched and alone", bytes.Equal(readFile(t, path), c.content) && len(files) == 1, true)
	}
}

func TestFilesAreOwnerOnlyUnderAnyName(t *testing.T) {
	onlySQLite(t)
	if runtime.GOOS == "windows" {
		t.Skip("no file modes")
	}
	dir := filepath.Join(t.TempDir(), "my data?#%41 é")
	mustWrite(t, openAt(t, filepath.Join(dir, "history.db"), nil), readFrom("f", 1, 1))
	for _, name := range []string{"history.db", "history.db-wal", "history.db-shm"} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		same(t, name, info.Mode().Perm(), 0o600)
	}
}

func TestWhatWasPrunedLeavesNoTraceAndIsNotImportedAgain(t *testing.T) {
	later := noon.AddDate(0, 0, 9)
	records := []event.Record{
		factOf("old", time.Time{}, event.SessionInfo{Title: "zanzibar"}), factOf("old", noon, event.SessionInfo{Title: "zanzibar", Project: "/p"}),
		altered(callOf("old", "a", noon, 1), func(r *event.Record) { r.Call.RequestID = "r" }),
		altered(callOf("other", "", noon, 1), func(r *event.Record) { r.Call.RequestID = "r" }),
		callOf("other", "a", noon, 1), callOf("recent", "b", later, 10),
		factOf("recent", noon, event.SessionInfo{Project: "/kept"}),
		callOf("old", "straddles", later.Add(-time.Second), 100), callOf("old", "straddles", later.Add(-time.Second), 100),
	}
	for i := range stepRows + 1 {
		records = append(records, altered(recordOf(event.KindPrompt, "old", fmt.Sprint(i), noon), func(r *event.Record) { r.Text = strings.Repeat("zanzibar ", 20) }))
	}
	for _, q := range []PruneQuery{{Before: later}, {Session: "ol"}} {
		path := tempPath(t)
		s := openAt(t, path, nil)
		stored := func() []byte {
			if postgres != nil {
				return []byte(strings.Join(contents(t, s), "") + textOf(t, s, "SELECT CAST(words AS text) FROM search"))
			}
			return append(readFile(t, path), readFile(t, path+"-wal")...)
		}
		mustWrite(t, s, readFrom("f", 1, 1, records...))
		indexEverything(t, s)
		for _, q.DryRun = range []bool{true, false} {
			wantTotals(t, s, 3, 111)
			pruned, err := s.Prune(t.Context(), q)
			check(t, err)
			same(t, "pruned", pruned, Pruned{Sessions: 1, Records: stepRows + 3, Requests: 2, DryRun: q.DryRun, PrunedBefore: event.Millis(millis(q.Before))})
		}
		if size := len(stored()); size > 400_000 {
			t.Errorf("the file still has %d bytes", size)
		}
		mustWrite(t, s, readFrom("f", 2, 1, append(records, callOf("old", "straddles", later.Add(time.Second), 100))...))
		wantTotals(t, s, 1, 10)
		left := sessionsOf(t, s, SessionQuery{})
		same(t, "sessions", fmt.Sprint(len(left), left[0].Project), "1/kept")
		same(t, "a trace", bytes.Contains(stored(), []byte("anzibar")), false)

		mustWrite(t, s, readFrom("f", 2, 2, callOf("old", "resumed", time.Now().Add(time.Minute), 1000)))
		same(t, "after resuming", outputBy(t, s, UsageQuery{By: "project"}), map[string]int64{"/p": 1000, "/kept": 10})
	}
}
