package history

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func openForSearch(t *testing.T, path string, texts ...string) *Store {
	s, err := Open(t.Context(), optionsAt(t, path))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	var batch Batch
	for i, text := range texts {
		batch.Records = append(batch.Records, event.Record{
			Kind: event.KindPrompt, ID: "p", Session: event.Session{Agent: "tester", ID: fmt.Sprint("s", i)}, Start: time.Unix(1e9, 0), Text: text,
		})
	}
	if err := s.Write(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
	return s
}

func indexEverything(t *testing.T, s *Store) {
	for left := true; left; {
		var err error
		if left, err = s.Index(t.Context(), 100); err != nil {
			t.Fatal(err)
		}
	}
}

func TestIndexResumesInBoundedStepsAfterReopening(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	_ = openForSearch(t, path, "word", "word", "word", "word", "word").Close()
	for _, want := range []int{2, 4, 5, 5} {
		s := openForSearch(t, path)
		left, err := s.Index(t.Context(), 2)
		page, searchErr := s.Search(t.Context(), SearchQuery{Text: "word"})
		if err != nil || searchErr != nil || len(page.Hits) != want || left != (want < 5) {
			t.Fatalf("%d hits, left %t (%v, %v); want %d", len(page.Hits), left, err, searchErr, want)
		}
		_ = s.Close()
	}
}

func TestPrunedWordsLeaveTheIndexPages(t *testing.T) {
	onlySQLite(t)
	texts := append(strings.Fields(strings.Repeat("common ", 50)), "zanzibar")
	s := openForSearch(t, filepath.Join(t.TempDir(), "history.db"), texts...)
	readable := func() (found bool) {
		indexEverything(t, s)
		if err := eachRow(t.Context(), s.reader, "SELECT 1 FROM search_data WHERE instr(block, CAST('anzibar' AS BLOB))", nil, func(*sql.Rows) error {
			found = true
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		return found
	}
	before := readable()
	if _, err := s.Prune(t.Context(), PruneQuery{Session: "s50"}); err != nil {
		t.Fatal(err)
	}
	if after := readable(); !before || after {
		t.Errorf("readable before pruning: %t, after: %t", before, after)
	}
}

func FuzzAnyTextFindsItself(f *testing.F) {
	for _, seed := range []string{`"a b" "`, `a"b* (c OR -d) ^e:f`, "ǅ ﬁ ½ ㍿ İ", "\xff\u0301 ก็", `" "`, "**bold** ...", "＂x＂ ¨"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms := parseTerms(text)
		if _, _, found := excerpt(text, terms); !found {
			t.Errorf("%q does not match its own terms %+v", text, terms)
		}
		indexed := " " + distinctWords(text, map[string]bool{})
		for word := range strings.FieldsSeq(indexQuery(terms)) {
			if !strings.Contains(indexed, " "+strings.Trim(word, `"*`)+" ") {
				t.Errorf("%q is indexed as %q, which lacks %s", text, indexed, word)
			}
		}
	})
}

func TestNotesWithTextAreFound(t *testing.T) {
	s := openForSearch(t, filepath.Join(t.TempDir(), "history.db"), "pin it")
	note := event.Record{
		Kind: event.KindNote, ID: "d", Name: event.AuditNote + "decision", Text: "Pin the compiler",
		Session: event.Session{Agent: event.Recorded, ID: "r"}, Start: time.Unix(1e9, 0),
	}
	if err := s.Write(t.Context(), Batch{Records: []event.Record{note}}); err != nil {
		t.Fatal(err)
	}
	indexEverything(t, s)
	for _, q := range []SearchQuery{{Text: "compiler"}, {Text: "pin", Kind: event.KindNote}} {
		if page, err := s.Search(t.Context(), q); err != nil || len(page.Hits) != 1 || page.Hits[0].Name != "decision" {
			t.Errorf("%+v found %+v (%v)", q, page.Hits, err)
		}
	}
}

func TestHitsOnBothSidesOfTheNewestComeOnceAndInOrder(t *testing.T) {
	var records []event.Record
	var want []string
	for age := range newestTried + 50 {
		r := recordOf(event.KindPrompt, "s", fmt.Sprint(age), noon.Add(-time.Duration(age)*time.Second))
		if r.Text = "hay"; age%2000 == 0 || age >= newestTried-2 && age < newestTried+2 || age == newestTried+49 {
			r.Text, want = "needle", append(want, r.ID)
		}
		records = append(records, r)
	}
	s := storeWith(t, records...)
	indexEverything(t, s)
	for _, limit := range []int{0, 3} {
		var got []string
		for q, more := (SearchQuery{Text: "needle", Limit: limit}), true; more; more = q.Cursor != "" {
			page, err := s.Search(t.Context(), q)
			check(t, err)
			for _, hit := range page.Hits {
				got = append(got, hit.ID)
			}
			q.Cursor = page.Next
		}
		same(t, "hits", got, want)
	}
}
