package history

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// awkward is text that PostgreSQL cannot hold, or would order or read differently.
var awkward = []string{"a", "B", "_c", "é", "Z z", "nul\x00nul", "bad\xff\xc3", escapeMark + "00", `it's ? \u0000 \`, "日本語"}

// incompressible returns a word that is longer than an entry of a B-tree or a tsvector.
func incompressible(bytes int) string {
	var word []byte
	for len(word) < bytes {
		word = fmt.Appendf(word, "%x", sha256.Sum256(fmt.Append(nil, len(word))))
	}
	return string(word)
}

func variedRecords() (records []event.Record) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	names := append([]string{incompressible(4000)}, awkward...)
	for i := range 900 {
		kind := pick("model_call", "model_call", "tool_call", "tool_call", "prompt", "reply", "span", "turn_end", "note", "session")
		r := recordOf(event.Kind(kind), pick(names...), fmt.Sprint("r", i), noon.Add(time.Duration(random.IntN(5000))*time.Minute))
		r.Session.Agent, r.Session.Tenant = pick("agent", event.Traced, event.Recorded), pick("", "", "T", "s")
		r.End, r.Name, r.Subagent = r.Start.Add(time.Duration(random.IntN(99))*time.Second), pick(awkward...), pick("", "", "", "sub")
		r.Text, r.Outcome = pick(awkward...)+" Common "+pick("running", "run", "go test", names[0]), event.Outcome(pick("", "failed", "denied", string(event.Succeeded)))
		r.Attrs = map[string]string{"isRetry": pick("true", "false"), "toolInputHash": pick("x", "y"), "source": pick(awkward...)}
		switch r.Kind {
		case event.KindModelCall:
			r.Call = &event.ModelCall{Model: pick("claude-sonnet-4-5", pick(names...)), Branch: pick("", pick(names...)), Tokens: &event.Tokens{Output: random.Int64N(maxCount)}}
		case event.KindSession:
			r.Info = &event.SessionInfo{Title: pick("", pick(awkward...)), Project: "/work/" + pick(awkward...), Identity: pick("", "me")}
		case event.KindNote:
			r.Name = string(event.TypeLoopDetected)
		default:
		}
		if r.Session.Agent == event.Traced {
			r.Span = &event.Span{ID: r.ID, Attrs: event.Attributes{"llm.cost": []byte("1.50"), "half": []byte(`"\ud83d \ud83d\ude00 \ude00"`)}}
		}
		records = append(records, r)
	}
	return records
}

// answers puts every kind of question to a store.
func answers(t *testing.T, s *Store) (lines []string) {
	ctx := t.Context()
	note := func(results ...any) {
		t.Helper()
		if err, failed := results[len(results)-1].(error); failed {
			t.Fatal(err)
		}
		text, err := json.Marshal(results)
		check(t, err)
		lines = append(lines, string(text))
	}
	for _, f := range []Filter{
		{}, {Tenant: "T", Agent: event.Traced}, {Since: noon.Add(607 * time.Minute), Until: noon.Add(4007 * time.Minute)},
		{Project: "é"}, {Model: "nul\x00nul"}, {Branch: "B"}, {Session: "bad\xff\xc3"},
	} {
		for _, by := range []string{"day", "model", "project", "branch", "session"} {
			note(s.Usage(ctx, UsageQuery{Filter: f, By: by, Split: "agent"}))
		}
		for _, sort := range []string{"recent", "started", "cost", "tokens"} {
			first, err := s.Sessions(ctx, SessionQuery{Filter: f, Sort: sort, Limit: 2})
			note(first, err)
			note(s.Sessions(ctx, SessionQuery{Filter: f, Sort: sort, Cursor: first.Next}))
		}
		for _, text := range []string{"common", "RUN", `"go test"`, "日本", "it's", "nul", "?", incompressible(4000), incompressible(100) + "x"} {
			first, err := s.Search(ctx, SearchQuery{Filter: f, Text: text, Limit: 3})
			note(first, err)
			note(s.Search(ctx, SearchQuery{Filter: f, Text: text, Cursor: first.Next, Limit: 20}))
		}
		note(s.SessionTotals(ctx, f))
		tools, err := s.ToolTotals(ctx, ToolQuery{Filter: f, Repeats: 1, Limit: 7})
		for _, tool := range tools {
			*tool.MeanNanos = float64(int64(*tool.MeanNanos))
		}
		note(tools, err)
	}
	for r, err := range s.Export(ctx, Filter{}) {
		note(r, err)
	}
	sessions := sessionsOf(t, s, SessionQuery{})
	note(s.AddFirstPrompts(ctx, sessions))
	note(sessions)
	for _, session := range sessions {
		note(s.FindSession(ctx, session.Tenant, session.UUID))
		note(s.SessionsWithID(ctx, session.Tenant, session.ID))
		note(s.Timeline(ctx, session, "", 5))
		note(s.Subagents(ctx, session))
		note(s.RunFacts(ctx, session))
		note(s.CountFailures(ctx, session))
	}
	for _, scope := range []Scope{{}, {Tenant: "T"}, {Session: &sessions[0]}} {
		note(s.Failures(ctx, scope, 20))
		note(s.SlowestCalls(ctx, scope, 20))
		note(s.Decided(ctx, scope, 20))
		note(s.LastSteps(ctx, scope, 20))
		note(s.StepsAfter(ctx, scope, Arrival{1, 50}, 20))
		note(s.LatestToolCalls(ctx, scope, 70))
		note(s.EachMentioning(ctx, scope, "COMMON go", func(step Step) bool {
			root, err := s.RootAttributes(ctx, step)
			note(root.Text("half"), root.Text("llm.cost"), err)
			note(step)
			return true
		}))
		var outlined, stated int // Their order is not promised.
		note(s.EachOutlined(ctx, Outline{Scope: scope, Mentions: []string{"common run"}}, func(step Step) { outlined += 1 + len(step.Text) }))
		note(s.RunSpend(ctx, scope, func(attrs event.Attributes, _ *float64) { stated += len(attrs.Text("llm.cost", "half")) }))
		note(outlined, stated)
		note(s.NumberedSessions(ctx, NumberedQuery{Tenant: scope.Tenant, Status: Timeout, Looped: true, Skip: 1, Limit: 5}))
		note(s.ActiveDays(ctx, scope.Tenant, 1, time.UTC))
		note(s.Episodes(ctx, scope.Tenant, 5, func(e Episode) { note(e) }))
		logs, next, err := s.Logs(ctx, LogQuery{Tenant: scope.Tenant, Limit: 3})
		note(logs, next, err)
		note(s.Logs(ctx, LogQuery{Tenant: scope.Tenant, Cursor: next}))
		note(s.LogsNamed(ctx, scope.Tenant, "nul\x00nul"))
		note(s.LogsBeginning(ctx, scope.Tenant, "Z"))
		note(s.LogsLike(ctx, scope.Tenant, "z_Z"))
		note(s.RecordedAround(ctx, scope.Tenant, noon, 24*time.Hour, 3))
	}
	note(s.TenantsWithSessions(ctx))
	note(s.MissingRates(ctx, "B"))
	note(s.Unpriced(ctx))
	note(s.Prune(ctx, PruneQuery{Before: noon.Add(24 * time.Hour)}))
	note(s.Prune(ctx, PruneQuery{Session: sessions[0].UUID}))
	note(s.Usage(ctx, UsageQuery{By: "session"}))
	return lines
}

func TestBothStoresGiveTheSameAnswers(t *testing.T) {
	onlyPostgres(t)
	book, err := price.Load(price.Options{})
	check(t, err)
	var told [][]string
	for _, s := range []*Store{openWith(t, Options{Path: tempPath(t), Prices: book}), openAt(t, tempPath(t), book)} {
		records := variedRecords()
		mustWrite(t, s, Batch{Records: records[:500]})
		mustWrite(t, s, readFrom(incompressible(3000), 1, 1, records[500:]...))
		indexEverything(t, s)
		told = append(told, answers(t, s))
	}
	for i, want := range told[0] {
		if got := told[1][i]; got != want {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			at = max(0, at-150)
			t.Fatalf("answer %d, from byte %d:\nPostgreSQL %.400s\nSQLite     %.400s", i, at, got[at:], want[at:])
		}
	}
	same(t, "answers", len(told[1]), len(told[0]))
}

func TestAnyTextComesBackAsItWasStored(t *testing.T) {
	s := storeWith(t, callOf("s", "a", noon, 1))
	ctx, session := t.Context(), sessionsOf(t, s, SessionQuery{})[0]
	for _, text := range append([]string{""}, awkward...) {
		_, err := s.KeepRawInput(ctx, session, RawInput{Name: text, BeganAt: noon, Content: text + text})
		check(t, err)
		content, err := s.RawInput(ctx, session, text)
		check(t, err)
		same(t, "raw input", content, text+text)

		client := Recorder{Keyed: true, Client: text}
		check(t, s.ActivateRecording(ctx, client, "of "+text))
		active, err := s.ActiveRecording(ctx, client)
		check(t, err)
		same(t, "recording", active, "of "+text)
		check(t, s.CloseRecording(ctx, client, active))

		set, err := s.PutInImportSet(ctx, session, "set"+text)
		check(t, err)
		members, err := s.ImportSet(ctx, "", set)
		check(t, err)
		same(t, "import set", fmt.Sprint(set, len(members)), "set1")
	}
}

func TestSearchFindsAnyWordOfAHugeRecordAndAPhraseBehindManyCandidates(t *testing.T) {
	var huge strings.Builder
	for i := range 150_000 {
		fmt.Fprint(&huge, "word", i, " ")
	}
	s := openForSearch(t, tempPath(t), append([]string{huge.String(), "one two"}, strings.Split(strings.Repeat("two one,", 300), ",")...)...)
	indexEverything(t, s)
	for text, want := range map[string]int{"word149999": 1, `"one two"`: 1, "absent": 0} {
		page, err := s.Search(t.Context(), SearchQuery{Text: text, Limit: 2})
		check(t, err)
		same(t, text, len(page.Hits), want)
	}
}
