package budget

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

var zone = time.FixedZone("east", 9*3600)

// A rig spends for sessions, and keeps their totals as the tracker does.
type rig struct {
	*Ledger
	t      *testing.T
	now    time.Time
	totals map[string]event.Usage
	last   []event.Budget
}

func newRig(t *testing.T, l Limits) *rig {
	return &rig{Ledger: New(l, zone), t: t, now: time.Date(2026, 3, 1, 23, 59, 0, 0, zone), totals: map[string]event.Usage{}}
}

func priced(usd float64, tokens int64) event.Usage {
	return event.Usage{TotalTokens: tokens, CostUSD: &usd, CostKnown: true}
}

func dollarsOf(u event.Usage) float64 { return amountOf(u).nanos / nanosPerUSD }

// spend expects alerts as "level/scope/unit", with "!" after one that halts.
// who is "project/session".
func (r *rig) spend(who string, added event.Usage, want string, edits ...func(*Spend)) {
	r.t.Helper()
	project, id, _ := strings.Cut(who, "/")
	r.totals[id] = priced(dollarsOf(r.totals[id])+dollarsOf(added), r.totals[id].TotalTokens+added.TotalTokens)
	s := Spend{Session: event.Session{ID: id}, Project: project, Model: "m", Added: added, SessionTotal: r.totals[id], At: r.now}
	for _, edit := range edits {
		edit(&s)
	}
	r.last = r.Add(s)
	var got []string
	for _, b := range r.last {
		got = append(got, fmt.Sprintf("%s/%s/%s%s", b.Level, b.Scope, b.Unit, map[bool]string{true: "!"}[b.Halted]))
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("%s was told %q, want %q", who, got, want)
	}
}

func (r *rig) expectSummary(want string) {
	r.t.Helper()
	if got := r.last[0].Summary; got != want {
		r.t.Errorf("summary = %q, want %q", got, want)
	}
}

func halts(s *Spend)      { s.Halts = true }
func unverified(s *Spend) { s.Unverified = true }

func TestEachLimitWarnsOnceAndIsExceededOnce(t *testing.T) {
	for name, limits := range map[string]Limits{
		"session/usd": {SessionUSD: 1}, "session/tokens": {SessionTokens: 1000},
		"project/usd": {ProjectUSD: 1}, "project/tokens": {ProjectTokens: 1000},
		"day/usd": {DailyUSD: 1}, "day/tokens": {DailyTokens: 1000},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, limits)
			for call := 1; call <= 12; call++ {
				r.spend("shop/a", priced(0.1, 100), map[int]string{8: "warning/" + name, 10: "exceeded/" + name}[call])
			}
		})
	}
}

func TestNoLimitTellsNothing(t *testing.T) {
	r := newRig(t, Limits{})
	r.spend("shop/a", priced(1e6, 1e12), "", halts)
	r.spend("shop/a", event.Usage{TotalTokens: 1}, "", halts)
}

func TestAlertsGiveTheirFigures(t *testing.T) {
	r := newRig(t, Limits{SessionUSD: 2, ProjectTokens: 1_000_000, DailyUSD: 0.005, WarnAt: 0.5})
	r.spend("shop/a", priced(0.0025, 0), "warning/day/usd")
	r.expectSummary("The day's budget is 50% used: $0.0025 of $0.005")
	r.spend("my\nshop/a", priced(0, 1_200_000), "exceeded/project/tokens")
	r.expectSummary("The day's budget for my shop is used up: 1,200,000 of 1,000,000 tokens")
	r.spend("shop/b", priced(2.5, 0), "exceeded/session/usd exceeded/day/usd")
	r.expectSummary("The session's budget is used up: $2.50 of $2.00")
	if got := r.last[0]; got.Used != 2.5 || got.Limit != 2 {
		t.Errorf("alert = %+v", got)
	}
}

func TestSessionsAndProjectsAreCountedApart(t *testing.T) {
	r := newRig(t, Limits{SessionTokens: 100, ProjectTokens: 150})
	r.spend("shop/a", priced(0, 70), "")
	r.spend("blog/b", priced(0, 70), "")
	r.spend("/c", priced(0, 70), "")
	r.spend("shop/d", priced(0, 70), "warning/project/tokens")
}

func TestSharedLimitWarnsOneSessionAndStopsEachThatSpends(t *testing.T) {
	r := newRig(t, Limits{DailyUSD: 10})
	r.spend("shop/a", priced(8, 1), "warning/day/usd", halts)
	r.spend("blog/b", priced(1, 1), "", halts)
	r.spend("blog/b", priced(1, 1), "exceeded/day/usd!", halts)
	r.spend("shop/a", priced(1, 1), "exceeded/day/usd!", halts)
	r.spend("shop/a", priced(1, 1), "", halts)
}

func TestSessionThatCouldNotBeHaltedIsOnceItCan(t *testing.T) {
	r := newRig(t, Limits{SessionTokens: 100})
	r.spend("shop/a", priced(0, 100), "exceeded/session/tokens")
	r.spend("shop/a", priced(0, 1), "")
	r.spend("shop/a", priced(0, 1), "exceeded/session/tokens!", halts)
	r.spend("shop/a", priced(0, 1), "")
	r.spend("shop/a", priced(0, 1), "", halts)
}

func TestDollarBudgetTellsAtOnceOfEachModelWithNoPrice(t *testing.T) {
	unpriced := event.Usage{TotalTokens: 1}
	r := newRig(t, Limits{ProjectUSD: 5, DailyUSD: 9})
	r.spend("shop/a", unpriced, "unpriced/project/usd", halts)
	r.spend("shop/a", unpriced, "")
	r.spend("shop/a", unpriced, "unpriced/project/usd", func(s *Spend) { s.Model = "other" })
	if got := r.last[0]; got.Model != "other" || !strings.Contains(got.Summary, "other") {
		t.Errorf("alert = %+v", got)
	}
	r.spend("/b", unpriced, "unpriced/day/usd")

	r = newRig(t, Limits{SessionTokens: 2})
	r.spend("shop/a", unpriced, "")
	r.spend("shop/a", unpriced, "exceeded/session/tokens")
}

func TestLocalMidnightRenewsTheDayAndProjectButNotTheSession(t *testing.T) {
	r := newRig(t, Limits{SessionTokens: 1000, ProjectTokens: 100, DailyTokens: 100})
	for range 2 * keptDays {
		r.spend("shop/a", priced(0, 80), "warning/project/tokens warning/day/tokens", halts)
		r.spend("shop/a", priced(0, 20), "exceeded/project/tokens! exceeded/day/tokens!", halts)
		r.now = r.now.Add(24 * time.Hour)
	}
	r.spend("shop/a", priced(0, 79), "")
	r.now = r.now.Add(time.Minute)
	r.spend("shop/a", priced(0, 79), "")
	r.now = r.now.Add(24 * time.Hour)
	r.spend("shop/a", priced(0, 50), "warning/session/tokens")
}

func TestEarlierSpendingCountsOnceAndOnlyForItsDay(t *testing.T) {
	r := newRig(t, Limits{ProjectUSD: 10, DailyUSD: 20})
	r.spend("shop/a", priced(1, 1), "")
	for range 2 {
		r.SetEarlier(r.now, map[string]event.Usage{"shop": priced(6, 1), "": priced(8, 1)})
	}
	r.spend("shop/a", priced(1, 1), "warning/project/usd warning/day/usd")
	r.now = r.now.Add(time.Minute)
	r.spend("shop/a", priced(7, 1), "")
}

func TestCorrectionDownwardsHaltsNobodyAndLeavesRoom(t *testing.T) {
	r := newRig(t, Limits{DailyTokens: 100})
	r.spend("shop/a", priced(0, 70), "")
	r.spend("shop/b", priced(0, 90), "exceeded/day/tokens!", halts)
	r.spend("shop/a", priced(0, -10), "", halts)
	r.spend("shop/a", priced(0, -60), "", halts)
	r.spend("shop/a", priced(0, 9), "", halts)
}

func TestUnverifiedSpendingCountsForNoLimit(t *testing.T) {
	r := newRig(t, Limits{SessionUSD: 1, SessionTokens: 100, ProjectTokens: 200, DailyTokens: 200})
	r.spend("shop/a", priced(50, 5000), "", halts, unverified)
	r.spend("shop/a", priced(0.5, 79), "", halts)
	r.spend("shop/a", priced(0.5, 1), "exceeded/session/usd!", halts)
}

func TestForgottenSessionStillCountsForItsDay(t *testing.T) {
	r := newRig(t, Limits{DailyTokens: 100})
	r.spend("shop/a", priced(0, 70), "")
	r.Forget(event.Session{ID: "a"})
	r.spend("shop/b", priced(0, 30), "exceeded/day/tokens")
}

func TestLedgerIsBoundedAndTheDayStaysExact(t *testing.T) {
	const calls = maxSessions + maxProjects/100
	r := newRig(t, Limits{DailyTokens: calls + 1, WarnAt: 1})
	for i := range calls {
		r.spend(fmt.Sprintf("%d/%d", i, i), priced(0, 1), "")
	}
	r.spend("shop/a", priced(0, 1), "exceeded/day/tokens")
	if sessions, projects := len(r.sessions), len(r.days[r.date(r.now)].projects); sessions != maxSessions || projects != maxProjects {
		t.Errorf("it has %d sessions and %d projects", sessions, projects)
	}
}
