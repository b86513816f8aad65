package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

func TestUsageIsExactForAnyZoneAndSpan(t *testing.T) {
	start := time.Date(2025, 3, 8, 0, 0, 0, 0, time.UTC) // New York's clocks change the next day
	var calls []event.Record
	for i := range 900 {
		calls = append(calls, callOf(fmt.Sprint("s", i%3), fmt.Sprint(i), start.Add(time.Duration(i)*307*time.Second), int64(i+1)))
	}
	s := storeWith(t, calls...)
	for _, name := range []string{"America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati"} {
		zone, err := time.LoadLocation(name)
		check(t, err)
		for _, f := range []Filter{
			{}, {Since: calls[7].Start}, {Until: calls[700].Start}, {Since: calls[4].Start, Until: calls[5].Start, Model: "model-a"},
			{Since: calls[4].Start.Add(1), Until: calls[800].Start.Add(1), Agent: "agent"}, {Since: calls[9].Start, Until: calls[2].Start},
		} {
			want := map[string]int64{}
			for _, r := range calls {
				if !r.Start.Before(f.Since) && (f.Until.IsZero() || r.Start.Before(f.Until)) {
					want[r.Start.In(zone).Format(time.DateOnly)] += r.Call.Tokens.Output
				}
			}
			same(t, fmt.Sprint(name, f), outputBy(t, s, UsageQuery{Filter: f, Zone: zone}), want)
		}
	}
}

func TestUsageGroupsAndFilters(t *testing.T) {
	s := storeWith(t,
		factOf("s", noon, event.SessionInfo{Project: "/src/app/", Branch: "main"}), callOf("s", "a", noon, 1),
		altered(callOf("s", "b", time.Date(2024, 12, 30, 0, 0, 0, 0, time.UTC), 10), func(r *event.Record) { r.Call.Branch, r.Call.Model = "fix", "model-b" }),
		callOf("t", "c", time.Time{}, 100))
	for by, want := range map[string]map[string]int64{
		"week":    {"2025-W01": 10, "2025-W10": 1, "unknown": 100},
		"month":   {"2024-12": 10, "2025-03": 1, "unknown": 100},
		"model":   {"model-a": 101, "model-b": 10},
		"agent":   {"agent": 111},
		"project": {"/src/app": 11, "unknown": 100},
		"branch":  {"main": 1, "fix": 10, "unknown": 100},
	} {
		same(t, by, outputBy(t, s, UsageQuery{By: by, Zone: time.UTC}), want)
	}
	for f, want := range map[Filter]int64{{Project: "app"}: 11, {Project: "/src/app/"}: 11, {Project: "pp"}: 0, {Branch: "main"}: 1, {Session: "t"}: 100} {
		same(t, fmt.Sprint(f), usageOf(t, s, UsageQuery{Filter: f}).Totals.OutputTokens, want)
	}
	_, err := s.Usage(t.Context(), UsageQuery{By: "year"})
	same(t, "a bad grouping is refused", errors.Is(err, ErrBadQuery), true)
}

func TestAnUnknownCostIsNeverZeroAndRepriceMendsIt(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, nil)
	known := altered(callOf("s", "a", noon.AddDate(1, 0, 0), 1_000_000), func(r *event.Record) { r.Call.Model = "claude-sonnet-4-5" })
	mustWrite(t, s, Batch{Records: []event.Record{known, callOf("s", "b", noon, 5), altered(known, func(r *event.Record) { r.ID, r.Call.Tokens = "c", nil })}})
	totals := usageOf(t, s, UsageQuery{}).Totals
	same(t, "with no prices", fmt.Sprint(totals.CostUSD, totals.CostKnown, totals.UnmeasuredRequests, totals.UnpricedModels), "<nil> false 1 [claude-sonnet-4-5 model-a]")

	book, err := price.Load(price.Options{})
	check(t, err)
	s = openAt(t, path, book)
	check(t, s.Reprice(t.Context()))
	report := usageOf(t, s, UsageQuery{By: "model"})
	same(t, "cost", report.Totals.CostUSD, new(15.0))
	same(t, "the rest", fmt.Sprint(report.Totals.CostKnown, report.Totals.UnpricedModels, report.Rows[1].CostUSD), "false [model-a] <nil>")
	unpriced, err := s.Unpriced(t.Context())
	check(t, err)
	same(t, "unpriced", unpriced, []string{"model-a"})
	check(t, s.writer.Close())
	check(t, s.Reprice(t.Context())) // has nothing to write
}

func TestWorktreesAreMergedIntoTheirRepository(t *testing.T) {
	for folder, want := range map[string]string{
		"/src/app/.tool/worktrees/brave-fox/web": "/src/app/web",
		`C:\src\app\.worktrees\fix`:              `C:\src\app`,
		"/home/me/.tool/worktrees/a1b2/app":      "/home/me/.tool/worktrees/app",
		"/src/worktrees/app":                     "/src/worktrees/app",
	} {
		same(t, folder, projectOf(folder, false), want)
	}
	repository, worktree := filepath.Join(t.TempDir(), "app"), t.TempDir()
	gitFile := filepath.Join(worktree, ".git")
	check(t, os.WriteFile(gitFile, []byte("\uFEFFgitdir: "+filepath.Join(repository, ".git", "worktrees", "fix")+"\r\n"), 0o600))
	s := storeWith(t, factOf("s", noon, event.SessionInfo{Project: worktree}), callOf("s", "a", noon, 1))
	check(t, os.Remove(gitFile))
	mustWrite(t, s, Batch{Records: []event.Record{factOf("s", noon.Add(time.Hour), event.SessionInfo{Project: worktree, Title: "later"})}})
	same(t, "projects", outputBy(t, s, UsageQuery{By: "project"}), map[string]int64{repository: 1})
}

func TestASessionCountsItsSubagentsCallsButNotTheirTasks(t *testing.T) {
	end := noon.Add(time.Hour)
	inSubagent := func(r *event.Record) { r.Subagent = "child" }
	s := storeWith(t,
		factOf("s", end, event.SessionInfo{Title: "new", Project: "/later"}), factOf("s", noon, event.SessionInfo{Title: "old", Project: "/first"}),
		altered(factOf("s", end, event.SessionInfo{Title: "a task"}), inSubagent), factOf("empty", noon, event.SessionInfo{Title: "x"}),
		recordOf(event.KindPrompt, "s", "p", noon), altered(recordOf(event.KindPrompt, "s", "task", noon), inSubagent),
		altered(callOf("s", "a", end, 5), inSubagent), recordOf(event.KindToolCall, "s", "running", noon),
		altered(recordOf(event.KindToolCall, "s", "denied", noon), func(r *event.Record) { r.Outcome = event.Denied }),
		altered(recordOf(event.KindToolCall, "s", "exit", noon), func(r *event.Record) { r.Tool = &event.ToolUse{ExitCode: new(2)} }))
	same(t, "sessions", sessionsOf(t, s, SessionQuery{}), []Session{{
		UUID: UUID(event.Session{Agent: "agent", ID: "s"}), Status: Timeout, ReachedAt: event.Millis(millis(end)),
		ID: "s", Agent: "agent", Title: "new", Project: "/first", Folder: "/first", StartedAt: event.Millis(millis(noon)), EndedAt: event.Millis(millis(end)),
		Prompts: 1, ToolCalls: 3, ToolErrors: 2, Spend: Spend{Requests: 1, Usage: event.Tokens{Output: 5}.Usage()}, row: 1,
	}})
}

func TestSessionsArePagedAndFoundByPrefix(t *testing.T) {
	s := storeWith(t, callOf("ab", "1", noon, 3), callOf("abc", "2", noon, 1), callOf("x%", "3", noon.Add(time.Hour), 2))
	for sort, want := range map[string]string{"recent": "x% abc ab ", "tokens": "ab x% abc ", "cost": "x% abc ab "} {
		got := ""
		for q, more := (SessionQuery{Sort: sort, Limit: 1}), true; more; more = q.Cursor != "" {
			page, err := s.Sessions(t.Context(), q)
			check(t, err)
			got, q.Cursor = got+page.Sessions[0].ID+" ", page.Next
		}
		same(t, sort, got, want)
	}
	same(t, "sessions since", len(sessionsOf(t, s, SessionQuery{Filter: Filter{Since: noon.Add(1)}})), 1)
	for prefix, want := range map[string]string{
		"ab": "ab <nil>", "x": "x% <nil>", "%": ` no such session: "%"`, "": ` no such session: ""`, "a": ` "a" could be any of these sessions: abc, ab`,
	} {
		found, err := s.FindSession(t.Context(), "", prefix)
		same(t, prefix, fmt.Sprint(found.ID, " ", err), want)
	}
}
