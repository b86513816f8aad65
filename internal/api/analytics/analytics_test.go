package analytics

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

func TestOverviewComparesWithThePeriodBefore(t *testing.T) {
	c := newOwner(t).project("a")
	c.report("too-old", "", llm("1", day(5), pricedModel, 9000, 0))
	c.report("before", "", llm("1", day(8), pricedModel, 1000, 0), ending("success", day(8)))
	c.report("good", "", llm("1", day(10), pricedModel, 1000, 200), tool("2", day(10), "read", "", 1), ending("success", day(10)))
	// A session belongs whole to the period in which it began.
	c.report("bad", "", tool("1", day(11), "read", "", 1), tool("2", day(11), "read", "", 1), llm("3", day(12), pricedModel, 2000, 0), ending("failure", day(12)))
	c.flagLoop("bad", day(11))

	want := overview{
		TotalSessions: 2, SuccessRate: 50, TotalTokens: 3200, TotalCostUSD: new(0.012), CostKnown: true,
		AvgCostPerSession: new(0.006), AvgCostPerSuccess: new(0.012), LoopDetectionRate: 50, AvgToolsPerSession: 1.5,
		TotalSessionsChange: 100, SuccessRateChange: -50, CostPerSuccessChange: new(0.009), LoopDetectionRateChange: 50,
	}
	equal(t, "by dates", ask[overview](c, "overview?from=2026-03-10&to=2026-03-11"), want)
	for query, sessions := range map[string]int{
		"from=2026-03-10T12:00:00Z&to=2026-03-10T12:00:00Z":         1,
		"from=2026-03-10T12:00:00.001Z&to=2026-03-11T11:59:59.999Z": 0,
		"from=2026-03-12&to=2026-03-12&tz=%2B13":                    1,
		"to=2026-04-07T12:00:00Z":                                   3,
		"from=0001-01-01&to=9999-12-31":                             4,
	} {
		equal(t, query, ask[overview](c, "overview?"+query).TotalSessions, sessions)
	}
}

func TestUnknownCostIsNeverZero(t *testing.T) {
	c := newOwner(t)
	c.report("unpriced", "", llm("1", day(1), "homemade", 5, 5), ending("success", day(1)))
	c.report("priced", "", llm("1", day(2), pricedModel, 1000, 0), ending("success", day(2)))
	for query, want := range map[string][]any{
		"from=2026-03-01&to=2026-03-01": {nil, nil, nil, false},
		"from=2026-03-01&to=2026-03-02": {0.003, 0.0015, nil, false},
		"from=2026-03-02&to=2026-03-02": {0.003, 0.003, nil, true},
		"from=2026-03-09&to=2026-03-09": {0, 0, 0, true},
	} {
		o := ask[overview](c, "overview?"+query)
		equal(t, query, []any{o.TotalCostUSD, o.AvgCostPerSuccess, o.CostPerSuccessChange, o.CostKnown}, want)
	}
	item := ask[sessionPage](c, "sessions").Data[1]
	equal(t, "session", []any{item.TotalCostUSD, item.Usage.CostKnown}, []any{nil, false})
}

func TestSessionsArePagedAndFiltered(t *testing.T) {
	c := newOwner(t)
	c.report("good", "", llm("1", day(1), pricedModel, 1000, 200), ending("success", day(1).Add(time.Minute)))
	c.report("good", "", llm("2", day(1).Add(time.Second), "a-later-model", 0, 0))
	c.report("late", "", ending("timeout", day(2)))
	c.flagLoop("late", day(2))
	c.watch("abandoned", prompt("1", day(3)), turnEnd(day(3), event.Succeeded), prompt("2", day(3).Add(time.Hour)))
	c.watch("mended", prompt("1", day(4)), turnEnd(day(4), event.Failed), prompt("2", day(5)), turnEnd(day(5), event.Succeeded))
	c.watch("interrupted", prompt("1", day(6)), turnEnd(day(6), event.Interrupted))
	c.report("running", "", tool("1", day(7), "read", "", 1))

	for query, want := range map[string]string{
		"":                                 "6 in 1: running interrupted mended abandoned late good",
		"pageSize=4&page=2":                "6 in 2: late good",
		"limit=1&unknown=ignored":          "6 in 6: running",
		"page=1000000000&pageSize=1000":    "6 in 1:",
		"status=active":                    "1 in 1: running",
		"status=success":                   "2 in 1: mended good",
		"status=failure":                   "1 in 1: interrupted",
		"status=timeout":                   "2 in 1: abandoned late",
		"status=timeout&loopDetected=true": "1 in 1: late",
		"status=loop_detected":             "0 in 0:",
	} {
		page := ask[sessionPage](c, "sessions?"+query)
		got := fmt.Sprintf("%d in %d:", page.Total, page.TotalPages)
		for _, s := range page.Data {
			got += " " + s.TraceID
			equal(t, s.TraceID+" has no end", s.EndedAt == nil, s.TraceID == "running")
		}
		equal(t, query, got, want)
	}
	equal(t, "item", ask[sessionPage](c, "sessions").Data[5], sessionItem{
		ID: history.UUID(c.session("good")), TraceID: "good", Model: new(pricedModel), Status: history.Success, Agent: event.Traced,
		TotalInputTokens: 1000, TotalOutputTokens: 200, TotalCostUSD: new(0.006),
		StartedAt: new("2026-03-01T12:00:00.000Z"), EndedAt: new("2026-03-01T12:01:00.000Z"),
		Usage: event.Usage{InputTokens: 1000, OutputTokens: 200, TotalTokens: 1200, CostUSD: new(0.006)},
	})
}

func TestToolsCountEndsAndRetries(t *testing.T) {
	c := newOwner(t)
	repeated := func(id string) report.Span {
		s := tool(id, day(1), "test", "error", 10)
		s.ToolInputHash, s.IsRetry = "same", id == "3"
		return s
	}
	c.report("looped", "", repeated("1"), repeated("2"), repeated("3"), tool("4", day(1), "test", "", 50))
	c.flagLoop("looped", day(1))
	c.report("healthy", "", repeated("1"), repeated("2"), repeated("3"), tool("4", day(1), "test", "pending", 50))
	c.watch("watched",
		event.Record{Kind: event.KindToolCall, ID: "1", Name: "Bash", Start: day(1), Outcome: event.Succeeded, Tool: &event.ToolUse{ExitCode: new(1)}},
		event.Record{Kind: event.KindToolCall, ID: "2", Name: "Bash", Start: day(1), Outcome: event.Succeeded, Tool: &event.ToolUse{}})

	equal(t, "tools", ask[[]toolRow](c, "tools?to=2026-03-01"), []toolRow{
		{ToolName: "test", TotalCalls: 8, SuccessRate: 12.5, ErrorRate: 75, RetryRate: 50, AvgDurationMs: new(20.0)},
		{ToolName: "Bash", TotalCalls: 2, SuccessRate: 50, ErrorRate: 50},
	})
	equal(t, "of another day", ask[[]toolRow](c, "tools?from=2026-03-02"), []toolRow{})
}

func TestRetentionCountsThoseWhoCameBack(t *testing.T) {
	c := newOwner(t)
	for n, identities := range map[int][]string{1: {"ann", "bob", "bob", ""}, 2: {"bob", "cy", ""}, 5: {"ann", "dee"}} {
		for i, identity := range identities {
			c.report(fmt.Sprint(n, "-", i), identity, ending("success", day(n)))
		}
	}
	for id, n := range map[string]int{"app": 2, "app-again": 5, "site": 5} {
		folder, _, _ := strings.Cut(id, "-")
		c.watch(id, prompt("1", day(n)), event.Record{Kind: event.KindSession, Info: &event.SessionInfo{Project: "/nowhere/" + folder}})
	}
	want := []retentionPoint{
		{Date: "2026-03-01", UniqueAgents: 3, TotalSessions: 4, AnonymousSessions: 1},
		{Date: "2026-03-02", UniqueAgents: 4, TotalSessions: 4, AnonymousSessions: 1, ReturningAgents: 1, RetentionRate: 100.0 / 3},
		{Date: "2026-03-05", UniqueAgents: 4, TotalSessions: 4, ReturningAgents: 1, RetentionRate: 25},
	}
	equal(t, "all days", ask[[]retentionPoint](c, "retention"), want)
	equal(t, "the last two", ask[[]retentionPoint](c, "retention?days=2"), want[1:])
	equal(t, "in a zone", ask[[]retentionPoint](c, "retention?days=1&tz=Pacific/Auckland")[0].Date, "2026-03-06")
}

func TestInsightsLearnEachSessionOnceAndEachProjectApart(t *testing.T) {
	owner := newOwner(t)
	a, b := owner.project("a"), owner.project("b")
	for range 2 {
		for status, c := range map[string]client{"success": a, "failure": b} {
			c.report("worked-example", "", llm("1", day(1), pricedModel, 8000, 2000), tool("2", day(1), "search", "", 5), ending(status, day(1).Add(time.Minute)))
			c.report("still-active", "", tool("1", day(2), "search", "", 5))
		}
		all := ask[[]insight](owner, "rl-insights")
		equal(t, "the owner's", all, []insight{
			{
				ToolName: "search", QValue: 29.0 / 30, ActionCount: 2, AvgReward: 1.4, SampleSize: 1, ProjectID: &a.tenant,
				Recommendation: "High value: sessions that use it tend to end well (only 1 session: too few to rely on).",
			}, {
				ToolName: "search", QValue: 14.0 / 30, ActionCount: 2, AvgReward: -0.1, SampleSize: 1, ProjectID: &b.tenant,
				Recommendation: "Moderate: it is not clearly tied to a good or a bad end (only 1 session: too few to rely on).",
			},
		})
		equal(t, "a project's", ask[[]insight](b, "rl-insights"), all[1:])
	}
}

func TestAProjectSeesOnlyItsOwn(t *testing.T) {
	owner := newOwner(t)
	a, b, now := owner.project("a"), owner.project("b"), time.Now().Add(-time.Minute)
	paths := []string{
		"overview", "sessions", "sessions?status=active", "tools", "retention", "rl-insights", "sessions/shared-id/trace", "sessions/sh/trace",
		"sessions/" + history.UUID(a.session("shared-id")) + "/trace", "sessions/" + history.UUID(owner.session("shared-id")) + "/trace",
	}
	work := func(c client, name string) {
		c.report("shared-id", name, llm("1", now, pricedModel, 10, 10), tool("2", now, name, "", 1), ending("success", now))
		c.report("shared-too", name, tool("1", now, name, "", 1))
	}
	work(b, "b")
	alone := map[string]string{}
	for _, path := range paths {
		alone[path] = b.get(path).Body.String()
	}
	work(a, "a")
	work(owner, "owner")
	for _, path := range paths {
		equal(t, path, b.get(path).Body.String(), alone[path])
	}
	b.refused("sessions?projectId="+a.tenant, http.StatusBadRequest, "own project")
	owner.refused("overview?projectId=nobody", http.StatusBadRequest, "a project's id")
	equal(t, "the owner's sessions", ask[sessionPage](owner, "sessions").Total, 6)
	equal(t, "the owner's view of one", owner.get("sessions?projectId="+b.tenant).Body.String(), alone["sessions"])
	owner.refused("sessions/shared-id/trace", http.StatusConflict, history.UUID(a.session("shared-id")))
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	c := newOwner(t)
	for path, cause := range map[string]string{
		"overview?from=soon":                         "from is",
		"overview?from=2026-03-02&to=2026-03-01":     "from must not be after to",
		"tools?to=0001-01-01T00:00:00Z":              "1970",
		"tools?to=2026-02-30":                        "to is",
		"stream?tz=Mars":                             "tz is",
		"sessions?page=0":                            "page must be",
		"sessions?pageSize=0":                        "pageSize must be",
		"sessions?limit=1001":                        "from 1 to 1000",
		"sessions?status=fine":                       "status must be one of",
		"sessions?page=1&page=2":                     "more than once",
		"sessions?page=%zz":                          "bad query string",
		"retention?days=1.5":                         "days must be",
		"rl-insights?wait=soon":                      "wait must be",
		"overview?from=" + strings.Repeat("9", 1000): "over the limit",
	} {
		c.refused(path, http.StatusBadRequest, cause)
	}
	keyless, wrong, off := c, c, c
	keyless.key, wrong.key = "", "al_wrong"
	off.server = server.New(server.Options{Bus: bus.New(), Token: ownerToken, Routes: Routes(Options{})})
	for _, route := range Routes(Options{}) {
		path := strings.TrimPrefix(route.Path, "/v1/analytics/")
		keyless.refused(path, http.StatusUnauthorized, "Missing X-API-Key header")
		wrong.refused(path, http.StatusUnauthorized, "Invalid API key")
		off.refused(path, http.StatusServiceUnavailable, "keeps no history")
	}
}

func TestOpenAPIDescribesTheReplies(t *testing.T) {
	text, err := os.ReadFile("../../../server/openapi_analytics.yaml")
	check(t, err)
	var document struct {
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct{ Nullable bool }
			}
		}
	}
	check(t, yaml.Unmarshal(text, &document))
	for name, reply := range map[string]any{
		"Overview": overview{}, "SessionPage": sessionPage{}, "Session": sessionItem{}, "Span": spanOut{},
		"Tool": toolRow{}, "Day": retentionPoint{}, "Insight": insight{},
	} {
		fields := map[string]struct{ Nullable bool }{}
		for _, f := range reflect.VisibleFields(reflect.TypeOf(reply)) {
			fields[f.Tag.Get("json")] = struct{ Nullable bool }{f.Type.Kind() == reflect.Pointer || f.Type.Kind() == reflect.Map}
		}
		equal(t, name, document.Components.Schemas["Analytics"+name].Properties, fields)
	}
}
