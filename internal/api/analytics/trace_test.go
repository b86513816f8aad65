package analytics

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/report"
)

func TestTraceGivesSpansBackAsTheyWereSent(t *testing.T) {
	c := newOwner(t).project("a")
	call := llm("call", day(1).Add(time.Second), pricedModel, 1000, 200)
	call.ParentSpanID, call.Name, call.Provider, call.ResponseID = "root", "chat", "anthropic", "msg_1"
	call.DurationMs, call.CacheReadTokens, call.Attributes = new(1500.0), new(int64(10_000)), map[string]any{"n": []int{1}}
	c.report("run", "", tool("use", day(1).Add(3*time.Second), "read", "timeout", 5), call,
		report.Span{SpanID: "root", Type: report.TypeSystem, StartedAt: iso(day(1)), Status: "Cancelled", InputTokens: new(int64(7))})

	session := history.UUID(c.session("run"))
	spans := ask[[]spanOut](c, "sessions/"+session+"/trace")
	equal(t, "by its trace id", ask[[]spanOut](c, "sessions/run/trace"), spans)
	equal(t, "distinct ids", len(map[string]bool{spans[0].ID: true, spans[1].ID: true, spans[2].ID: true}), 3)
	equal(t, "spans", spans, []spanOut{
		{ID: spans[0].ID, SessionID: session, SpanID: "root", Type: "system", Status: "Cancelled", InputTokens: 7, StartedAt: new("2026-03-01T12:00:00.000Z")},
		{
			ID: spans[1].ID, SessionID: session, SpanID: "call", ParentSpanID: new("root"), Type: "llm", Name: new("chat"), Status: "ok",
			Model: new(pricedModel), Provider: new("anthropic"), InputTokens: 11_000, OutputTokens: 200, Attributes: event.Attributes{"n": []byte("[1]")},
			StartedAt: new("2026-03-01T12:00:01.000Z"), EndedAt: new("2026-03-01T12:00:02.500Z"), DurationMs: new(int64(1500)),
			Usage: &event.Usage{InputTokens: 1000, CacheReadTokens: 10_000, OutputTokens: 200, TotalTokens: 11_200, CostUSD: new(0.009), CostKnown: true},
		},
		{
			ID: spans[2].ID, SessionID: session, SpanID: "use", Type: "tool", Name: new("read"), Status: "ok", Failed: true,
			StartedAt: new("2026-03-01T12:00:03.000Z"), EndedAt: new("2026-03-01T12:00:03.005Z"), DurationMs: new(int64(5)),
		},
	})
	equal(t, "unknown", c.get("sessions/nothing/trace").Body.String(), "[]\n")
}

func TestWatchedSessionIsATreeOfSpans(t *testing.T) {
	c := newOwner(t)
	at := func(second int) time.Time { return day(1).Add(time.Duration(second) * time.Second) }
	c.watch("s", prompt("p1", at(0)),
		event.Record{Kind: event.KindModelCall, ID: "m1", Start: at(1), End: at(2), Call: &event.ModelCall{}},
		event.Record{Kind: event.KindReply, ID: "r1", Parent: "m1", Start: at(2), Text: "On it"},
		event.Record{Kind: event.KindToolCall, ID: "t1", Parent: "m1", Name: "Agent", Start: at(2), Tool: &event.ToolUse{Input: "look"}},
		event.Record{Kind: event.KindSession, Subagent: "x", Parent: "t1", Info: &event.SessionInfo{Role: "explorer"}},
		event.Record{Kind: event.KindPrompt, Subagent: "x", ID: "p2", Start: at(3)},
		event.Record{
			Kind: event.KindToolCall, Subagent: "x", ID: "t2", Parent: "never-seen", Name: "Bash", Start: at(4), End: at(5),
			Outcome: event.Failed, Tool: &event.ToolUse{Summary: "make", Output: "no rule"},
		},
		event.Record{Kind: event.KindTurnEnd, Subagent: "x", ID: "e", Start: at(7), Outcome: event.Succeeded},
		event.Record{Kind: event.KindModelCall, ID: "m2", Start: at(8), Call: &event.ModelCall{}},
		prompt("p3", at(9)))

	var got []string
	for _, s := range ask[[]spanOut](c, "sessions/s/trace") {
		got = append(got, fmt.Sprintf("%s>%s %s %s %s %dms %s",
			*cmp.Or(s.ParentSpanID, new("")), s.SpanID, s.Type, *s.Name, s.Status, *cmp.Or(s.DurationMs, new(int64)), s.Attributes))
	}
	equal(t, "spans", got, []string{
		`>p1 system prompt ok 0ms map[text:"do p1"]`,
		`p1>m1 llm llm ok 1000ms map[]`,
		`m1>t1 tool Agent ok 0ms map[input:"look"]`,
		`t1>subagent:x system subagent ok 4000ms map[role:"explorer"]`,
		`subagent:x>p2 system prompt ok 0ms map[]`,
		`subagent:x>t2 tool Bash error 1000ms map[error:"no rule" input:"make"]`,
		`p1>m2 llm llm ok 0ms map[]`,
		`>p3 system prompt ok 0ms map[text:"do p3"]`,
	})
}

func TestLongTraceIsGivenWhole(t *testing.T) {
	c := newOwner(t)
	sent := make([]report.Span, 1100)
	for i := range sent {
		sent[i] = tool(fmt.Sprint(i), day(1).Add(-time.Duration(i)*time.Second), "read", "", 1)
	}
	c.report("long", "", sent...)
	spans := ask[[]spanOut](c, "sessions/long/trace")
	equal(t, "count, first and last", []any{len(spans), spans[0].SpanID, spans[len(spans)-1].SpanID}, []any{1100, "1099", "0"})
}
