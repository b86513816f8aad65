package history

import (
	"database/sql"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func drawBatch(t *rapid.T) Batch {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	rarely := func() bool { return rapid.IntRange(0, 5).Draw(t, "") == 5 }
	at := noon.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "at")) * 10 * time.Minute)
	r := recordOf(event.Kind(pick("model_call", "model_call", "tool_call", "prompt", "session")), pick("s1", "s2"), pick("a", "b", ""), at)
	switch r.Kind {
	case event.KindModelCall:
		r.Call = &event.ModelCall{Model: pick("m", "model-a"), RequestID: pick("", "r1", "r2"), Superseded: rarely()}
		if !rarely() {
			r.Call.Tokens = &event.Tokens{Output: rapid.Int64Range(0, 9).Draw(t, "output")}
		}
	case event.KindSession:
		r.Info = &event.SessionInfo{Title: pick("", "x", "y"), Project: pick("", "/p", "/q")}
		if rarely() {
			r.Start = time.Time{}
		}
	default:
		r.Text, r.Outcome = pick("", "hi", "hello"), event.Outcome(pick("", "failed"))
	}
	if rapid.Bool().Draw(t, "live") {
		r.Source, r.Fallback = event.SourceProxy, rapid.Bool().Draw(t, "fallback")
		return Batch{Records: []event.Record{r}}
	}
	r.Copied = rarely()
	return readFrom(pick("f1", "f2"), rapid.IntRange(1, 2).Draw(t, "parser"), -1, r)
}

// contents is all that a store holds, without its row ids.
func contents(t *testing.T, s *Store) (lines []string) {
	for _, query := range []string{
		"SELECT name || hidden || body FROM " + recordTables,
		`SELECT concat_ws(' ', name, title, project, started_at, ended_at, activity, prompts, tool_calls, tool_errors)
			FROM sessions s WHERE EXISTS (SELECT 1 FROM records WHERE session = s.id)`,
		"SELECT concat_ws(' ', quarter, name, u.model, requests, measured, output) FROM rollups u JOIN sessions s ON s.id = u.session",
	} {
		check(t, eachRow(t.Context(), s.reader, query, nil, func(rows *sql.Rows) error {
			lines = append(lines, "")
			return rows.Scan(&lines[len(lines)-1])
		}))
	}
	return slices.Sorted(slices.Values(lines))
}

func TestSightingsGiveTheSameHistoryInAnyOrderAndRepetition(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		check(t, seed.Value.Set("1"))
	}
	atOnce, piecemeal := openAt(t, tempPath(t), nil), openAt(t, tempPath(t), nil)
	rapid.Check(t, func(rt *rapid.T) {
		for _, s := range []*Store{atOnce, piecemeal} {
			for _, table := range []string{"records", "requests", "rollups", "sessions", "files"} {
				_, err := s.writer.Exec("DELETE FROM " + table)
				check(rt, err)
			}
		}
		batches := rapid.SliceOfN(rapid.Custom(drawBatch), 8, 20).Draw(rt, "batches")
		mustWrite(t, atOnce, batches...)
		shuffled := rapid.Permutation(slices.Concat(batches, batches[:4])).Draw(rt, "order")
		for i := range shuffled {
			if rapid.Bool().Draw(rt, "encoded") {
				shuffled[i] = shuffled[i].Encoded()
			}
		}
		for some := range slices.Chunk(shuffled, rapid.IntRange(1, 3).Draw(rt, "at a time")) {
			mustWrite(t, piecemeal, some...)
		}
		same(rt, "history", contents(t, piecemeal), contents(t, atOnce))
	})
}

func TestEachCallCountsOnce(t *testing.T) {
	call := func(session, id, request string, output int64) event.Record {
		return altered(callOf(session, id, noon, output), func(r *event.Record) { r.Call.RequestID = request })
	}
	fallback := altered(call("s", "hook", "", 7), func(r *event.Record) { r.Source, r.Fallback = event.SourceHook, true })
	for name, c := range map[string]struct {
		sightings []event.Record
		want      map[string]int64
	}{
		"a growing count":            {[]event.Record{call("s", "a", "", 9), call("s", "a", "", 159)}, map[string]int64{"s": 159}},
		"equal calls with two ids":   {[]event.Record{call("s", "a", "", 5), call("s", "b", "", 5)}, map[string]int64{"s": 10}},
		"no id at all":               {[]event.Record{call("s", "", "", 5), call("s", "", "", 5), call("s", "", "", 6)}, map[string]int64{"s": 11}},
		"only a request id":          {[]event.Record{call("s", "a", "r", 5), call("", "", "r", 8)}, map[string]int64{"s": 8}},
		"a second request id":        {[]event.Record{call("s", "a", "r", 5), call("s", "a", "r-side", 5), call("s", "", "r", 5)}, map[string]int64{"s": 5}},
		"a request billed twice":     {[]event.Record{call("s", "a", "r", 5), call("s", "a:advisor", "r", 2), call("s", "", "r", 5)}, map[string]int64{"s": 7}},
		"a copy in a fork":           {[]event.Record{call("s", "a", "", 5), altered(call("fork", "a", "", 5), func(r *event.Record) { r.Copied = true })}, map[string]int64{"s": 5}},
		"another tenant":             {[]event.Record{call("s", "a", "", 5), altered(call("t", "a", "", 6), func(r *event.Record) { r.Session.Tenant = "t" })}, map[string]int64{"s": 5, "t": 6}},
		"a superseded call":          {[]event.Record{call("s", "a", "", 5), altered(call("s", "a", "", 5), func(r *event.Record) { r.Call.Superseded = true })}, map[string]int64{}},
		"a fallback beside files":    {[]event.Record{call("s", "a", "", 5), fallback}, map[string]int64{"s": 5}},
		"a fallback with no files":   {[]event.Record{factOf("s", noon, event.SessionInfo{Title: "x"}), fallback}, map[string]int64{"s": 7}},
		"counts that cannot be true": {[]event.Record{call("s", "a", "", math.MaxInt64), call("s", "b", "", -4), call("s", "c", "", 5)}, map[string]int64{"s": 5}},
		"a time that cannot be true": {[]event.Record{callOf("s", "a", noon.AddDate(20000, 0, 0), 5)}, map[string]int64{"s": 5}},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				s := storeWith(t)
				for _, r := range c.sightings {
					mustWrite(t, s, Batch{Records: []event.Record{r}})
				}
				same(t, "output", outputBy(t, s, UsageQuery{By: "session"}), c.want)
				slices.Reverse(c.sightings)
			}
		})
	}
}

func TestAMendedParserCorrectsCountsDownwards(t *testing.T) {
	s := storeWith(t, altered(callOf("s", "proxied", noon, 3), func(r *event.Record) { r.Source = event.SourceProxy }))
	mustWrite(t, s, readFrom("f", 1, 100, callOf("s", "a", noon, 50), callOf("s", "phantom", noon, 500), callOf("s", "proxied", noon, 30)),
		readFrom("deleted", 1, 100, callOf("old", "b", noon, 1000)))
	mustWrite(t, s, readFrom("f", 2, -1, callOf("s", "a", noon, 5)))
	wantTotals(t, s, 4, 1535)
	mustWrite(t, s, readFrom("f", 2, 100))
	wantTotals(t, s, 3, 1008)
}

func TestRecordsOutliveTheirFile(t *testing.T) {
	s := storeWith(t)
	mustWrite(t, s, readFrom("cut", 1, 100, callOf("s", "a", noon, 5)), readFrom("gone", 1, 100, callOf("s", "b", noon, 6)))
	mustWrite(t, s, readFrom("cut", 1, 10))
	mustWrite(t, s, readFrom("cut", 2, 200))
	check(t, s.ForgetFiles(t.Context(), "agent", []string{"gone"}))
	wantTotals(t, s, 2, 11)
	left, err := s.Checkpoints(t.Context(), 0)
	check(t, err)
	same(t, "checkpoints", left, []Checkpoint{{Agent: "agent", Path: "cut", ParserVersion: 2, Size: 200}})
}

func TestOnlyAChangedRecordTakesTheNextChangeNumber(t *testing.T) {
	s := storeWith(t, callOf("s", "a", noon, 1), callOf("s", "b", noon, 1))
	mustWrite(t, s, Batch{Records: []event.Record{callOf("s", "a", noon.Local(), 1), callOf("s", "b", noon, 2)}})
	same(t, "changes", textOf(t, s, "SELECT change FROM records ORDER BY id"), "1,2")
}

// textOf joins the values of a query of one column with commas.
func textOf(t *testing.T, s *Store, query string) string {
	var values []string
	check(t, eachRow(t.Context(), s.reader, query, nil, func(rows *sql.Rows) error {
		values = append(values, "")
		return rows.Scan(&values[len(values)-1])
	}))
	return strings.Join(values, ",")
}

func TestAFullDiskFailsTheWriteAndItsCheckpointAndNothingElse(t *testing.T) {
	s := storeWith(t, callOf("s", "first", noon, 1))
	big := readFrom("f", 1, 100)
	big.Checkpoint.State, big.Checkpoint.ModTime = []byte("state"), time.Unix(5, 6)
	for i := range 2000 {
		big.Records = append(big.Records, callOf("s", fmt.Sprint(i), noon, 1))
	}
	for _, pages := range []int{1, 1 << 20} {
		limit := fmt.Sprint("PRAGMA max_page_count = ", pages)
		if postgres != nil { // A constraint fails the write as far in.
			limit = fmt.Sprintf("ALTER TABLE records DROP CONSTRAINT IF EXISTS room, ADD CONSTRAINT room CHECK (id < 1000 * %d)", pages)
		}
		_, err := s.writer.Exec(limit)
		check(t, err)
		written := s.Write(t.Context(), big) == nil
		saved, found, err := s.Checkpoint(t.Context(), "agent", "f", 0)
		check(t, err)
		same(t, "written and checkpointed", [2]bool{written, found}, [2]bool{pages > 1, pages > 1})
		if written {
			same(t, "checkpoint", saved, *big.Checkpoint)
			wantTotals(t, s, 2001, 2001)
		} else {
			wantTotals(t, s, 1, 1)
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

func TestACallStaysInTheSessionOfItsFileWhateverTheProxyInferred(t *testing.T) {
	s := storeWith(t, altered(callOf("earlier", "a", noon, 5), func(r *event.Record) { r.Source = event.SourceProxy }))
	mustWrite(t, s, readFrom("f", 1, 100, callOf("later", "a", noon, 5)))
	same(t, "output", outputBy(t, s, UsageQuery{By: "session"}), map[string]int64{"later": 5})
}
