package historyapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// found returns the ids of the hits, in order.
func (r *rig) found(parameters string) string {
	r.Helper()
	var ids []string
	for _, hit := range ask[history.SearchPage](r, "search?"+parameters).Hits {
		ids = append(ids, hit.ID)
	}
	return strings.Join(ids, " ")
}

func TestSearchFindsWhatAUserExpects(t *testing.T) {
	var records []event.Record
	for i, text := range []string{
		"Port it to C++ and\nadd a schema migration",
		"Plain C is good, but do NOT force it",
		"git push --force; rm src/*.go # see src/main.go",
		"Un CAFÉ à la Straße, re\u0301sume\u0301",
		"请修复数据库连接，然后run测试",
		"ログインのバグを直して ＡＰＩ",
		"데이터베이스를 고쳐 ПРИВЕТ 🚀",
		`don’t say "hi" => x_y NEAR(a b)`,
		"the migration schema of 据数, main src go",
	} {
		records = append(records, prompt("s", fmt.Sprint(i), -i, text))
	}
	r := newRig(t, records...)
	for query, want := range map[string]string{
		"C++": "0", "c": "0 1", "schema migration": "0 8", `"schema migration"`: "0", `“and add”`: "0", `"schema migr"`: "",
		"migr": "0 8", "gration": "", "go": "2 8", "go*": "1 2 8", "migration?": "0 8", `"schema`: "0 8",
		"NOT": "1", "NOT force": "1", "C++ OR git": "", "AND": "0", "NEAR(a": "7", "words:x": "",
		"--force": "2", "force": "1 2", "src/main.go": "2", "*.go": "2", "*": "2", "=>": "7", `"`: "7", `""`: "", "x_y": "7",
		"cafe": "3", "Café": "3", "STRASSE": "3", "résumé": "3", "don't": "7", `say "hi"`: "7",
		"数据库": "4", "数据": "4", "库": "4", "run": "4", "数据库 测试": "4", "バグ": "5", "ハク": "", "api": "5",
		"데이터": "6", "привет": "6", "🚀": "6", "' OR 1=1 --": "", "\x00": "", "\u0301": "", "%": "",
	} {
		equal(t, "hits of "+query, r.found("q="+url.QueryEscape(query)), want)
	}
}

func TestSearchCoversCommandsAndRepliesButNoToolOutput(t *testing.T) {
	tool := fact(event.KindToolCall, "s", "tool", 2, "")
	tool.Name, tool.Subagent, tool.Tool = "Bash", "helper", &event.ToolUse{Summary: "make deploy", Output: "voluminous"}
	r := newRig(t, described("s", "/code/shop"), fact(event.KindReply, "s", "reply", 1, "I will deploy"), tool)
	equal(t, "hits", r.found("q=deploy"), "tool reply")
	equal(t, "hits in output", r.found("q=voluminous"), "")
	equal(t, "hit", ask[history.SearchPage](r, "search?q=deploy&kind=tool_call").Hits, []history.Hit{{
		Session: "s", SessionUUID: history.UUID(tool.Session), Subagent: "helper",
		Agent: "tester", Project: "/code/shop", Time: event.Millis(minute(2).UnixMilli()),
		Kind: event.KindToolCall, ID: "tool", Name: "Bash", Snippet: "make deploy", Matches: []history.Match{{Start: 5, End: 11}},
	}})
}

func TestSnippetIsPlainTextWithOffsetsInCodePoints(t *testing.T) {
	padding := strings.Repeat("ßü🚀 ", 200)
	r := newRig(t, prompt("s", "p", 0, padding+"<b>Größe</b>\x1b\n\t数据库 "+padding))
	hit := ask[history.SearchPage](r, "search?q="+url.QueryEscape("数据 据库 grosse")).Hits[0]
	var marked []string
	for _, m := range hit.Matches {
		marked = append(marked, string([]rune(hit.Snippet)[m.Start:m.End]))
	}
	equal(t, "matches", marked, []string{"Größe", "数据库"})
	equal(t, "length with two ellipses", len([]rune(hit.Snippet)), 202)
	equal(t, "text is on one line", strings.Contains(hit.Snippet, "<b>Größe</b> 数据库"), true)
}

func TestSearchTakesFilters(t *testing.T) {
	r := newRig(t, described("one", "/code/shop"), described("two", "/code/blog"), call("one", 1, "novel"),
		prompt("one", "a", 1, "needle"), prompt("two", "b", 2, "needle"))
	for filter, want := range map[string]string{
		"agent=tester": "b a", "agent=other": "", "project=shop": "a", "session=tw": "b", "model=novel": "a", "branch=on-two": "b",
		"since=2026-03-01T12:02:00Z": "b", "until=2026-03-01T12:02:00Z": "a", "kind=reply": "",
	} {
		equal(t, filter, r.found("q=needle&"+filter), want)
	}
}

func TestSearchPagesHaveEachHitOnce(t *testing.T) {
	r := newRig(t)
	for i := range 12 {
		r.keeper.Keep([]event.Record{prompt("s", fmt.Sprint(i), i/5, []string{"red fox", "fox red"}[i%2])})
	}
	var ids []string
	pages := 0
	for page := (history.SearchPage{}); pages == 0 || page.Next != ""; pages++ {
		page = ask[history.SearchPage](r, "search?q=%22red+fox%22&limit=2&cursor="+page.Next)
		for _, hit := range page.Hits {
			ids = append(ids, hit.ID)
		}
	}
	equal(t, "hits", slices.Sorted(slices.Values(ids)), []string{"0", "10", "2", "4", "6", "8"})
	equal(t, "pages", pages, 3)
}

func TestSearchFollowsMergesAndPruning(t *testing.T) {
	r := newRig(t, prompt("one", "a", 1, "draft"), prompt("two", "b", 2, "final"))
	equal(t, "at first", r.found("q=draft"), "a")
	r.keeper.Keep([]event.Record{prompt("one", "a", 1, "the final wording")})
	equal(t, "old text", r.found("q=draft"), "")
	equal(t, "new text", r.found("q=final"), "b a")
	ask[history.Pruned](r, `prune {"session":"two"}`)
	equal(t, "after pruning", r.found("q=final"), "a")
}
