package logbook

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestSummariesAgreeWithTheirLogsAndTheirKeysFindThem(t *testing.T) {
	r := newRig(t)
	for id, events := range map[string]int{"begun": 1, "open": 3, "ended": 4, "twin": 4, "a/b": 4, "a_b": 2, "日本": 2, "中国": 3} {
		r.add(id, story(id)[:events]...)
	}
	r.watch(event.Session{Agent: "some-agent", ID: "twin"})
	resumed := event.Session{Agent: "some-agent", ID: "resumed"}
	r.watch(resumed)
	r.check(r.options.Keeper.Write(t.Context(), []event.Record{
		{Kind: event.KindPrompt, ID: "p2", Session: resumed, Start: began.Add(time.Minute), Text: "go on"},
		{Kind: event.KindReply, ID: "r2", Session: resumed, Start: began.Add(time.Hour), Text: "working"},
	}))
	r.same("sessions", len(r.list()), 10)
	for _, s := range r.list() {
		log := r.log(s.Key)
		r.same(s.Key, []any{s.SessionID, s.Goal, s.StartedAt, s.EndedAt, s.Outcome}, []any{log.SessionID, log.Goal, log.StartedAt, log.EndedAt, canonical.Snapshot(log).Outcome})
		if count := int64(len(log.Events)); s.EventCount > count || s.EventCount < count && !s.Estimated {
			t.Errorf("%s is listed with %d events, and has %d", s.Key, s.EventCount, count)
		}
	}
}

func TestPagesHaveEachSessionOnceTheLastChangedFirst(t *testing.T) {
	r := newRig(t)
	for i := range 5 {
		r.add(fmt.Sprint(i), story("")[:2]...)
	}
	var ids string
	for page := (Page{}); ids == "" || page.Next != ""; ids += " " {
		var err error
		page, err = r.List(t.Context(), "", 2, page.Next)
		r.check(err)
		for _, s := range page.Sessions {
			ids += s.SessionID
		}
	}
	r.same("pages", ids, "43 21 0 ")
}

func TestFindTakesEveryNameAndKeepsTenantsApart(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{"run:1", "run:22", "watched", "both"} {
		r.add(id, story(id)...)
	}
	r.watch(event.Session{Agent: "some-agent", ID: "watched"})
	r.watch(event.Session{Agent: event.Traced, Tenant: "a", ID: "both"})
	r.options.Instance = func(id string) (event.Instance, bool) {
		return event.Instance{Type: "some-agent", SessionID: "watched"}, id == "some-agent-7"
	}
	for asked, want := range map[[2]string]string{
		{"", "run:1"}: "recorded run:1", {"", "run_1.jsonl"}: "recorded run:1", {"", "run:2"}: "recorded run:22",
		{"", "watched"}: "some-agent watched", {"", "watched.jsonl"}: "some-agent watched", {"", "some-agent-7"}: "some-agent watched",
		{"", "run"}: "ambiguous", {"", "both"}: "ambiguous", {"", ""}: "none", {"", "%.jsonl"}: "none", {"", "r___1.jsonl"}: "none",
		{"a", "both"}: event.Traced + " both", {"a", "run:1"}: "none", {"a", "run_1.jsonl"}: "none", {"a", "some-agent-7"}: "none",
		{"b", "both"}: "none", {"b", history.UUID(recorded("both"))}: "none",
	} {
		session, err := r.Find(t.Context(), asked[0], asked[1])
		got := session.Agent + " " + session.ID
		if _, ok := errors.AsType[*history.AmbiguousError](err); ok {
			got = "ambiguous"
		} else if errors.Is(err, history.ErrNotFound) {
			got = "none"
		}
		r.same(fmt.Sprint(asked), got, want)
	}
}

func TestReportWithNoKeyReachesOnlyRecordedSessionsAndForgesNoBasis(t *testing.T) {
	r, events := newRig(t), story("s")
	events[2].Basis = canonical.Observed
	for session, from := range map[event.Session]Writer{
		{Agent: "some-agent", ID: "s"}:                {},
		{Agent: event.Recorded, ID: "s", Tenant: "a"}: {},
		recorded("s"): {Tenant: "a", Verified: true},
	} {
		r.same(fmt.Sprint(from, session), r.Append(t.Context(), from, session, events), ErrForbidden)
	}
	r.check(r.Append(t.Context(), Writer{}, recorded("s"), events))
	r.same("basis", r.log("s").Events[2].Basis, canonical.SelfReported)
	r.same("the caller's own event", events[2].Basis, canonical.Observed)
}

// BenchmarkList has a page of 1,000 among 10,000 sessions of 50 records, beside loading as many.
func BenchmarkList(b *testing.B) {
	r := newRig(b)
	for i := range 100 {
		var records []event.Record
		for j := range 5000 {
			kind := []event.Kind{event.KindPrompt, event.KindReply, event.KindReply, event.KindReply, event.KindTurnEnd}[j%5]
			session := event.Session{Agent: "some-agent", ID: fmt.Sprint(i, "-", j/50)}
			records = append(records, event.Record{Kind: kind, ID: fmt.Sprint(j), Session: session, Start: began.AddDate(0, 0, j%50), Text: "tidy up", Outcome: event.Succeeded})
		}
		r.check(r.options.Keeper.Write(b.Context(), records))
	}
	list := func() []Summary {
		page, err := r.List(b.Context(), "", 1000, "")
		r.check(err)
		return page.Sessions
	}
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			list()
		}
	})
	b.Run("load each", func(b *testing.B) {
		for b.Loop() {
			for _, s := range list() {
				r.log(s.Key)
			}
		}
	})
}

func TestAppendPassesOnATenantsHaltSetting(t *testing.T) {
	r, told := newRig(t), []bool{}
	r.options.Ingest = func(_ context.Context, submissions ...pipeline.Submission) error {
		told = append(told, submissions[0].HaltsOnLoop)
		return nil
	}
	for _, halts := range []bool{true, false} {
		r.check(r.Append(t.Context(), Writer{Tenant: "app", Verified: true, HaltsOnLoop: halts}, event.Session{Tenant: "app", Agent: event.Recorded, ID: "s"}, story("s")))
	}
	r.same("what the guard was told", told, []bool{true, false})
}
