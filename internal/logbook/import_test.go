package logbook

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// spend stores model calls as an agent's file would. The id "local" holds only within the session.
func (r *rig) spend(session event.Session, ids ...string) {
	for _, id := range ids {
		r.check(r.options.Keeper.Write(r.Context(), []event.Record{{
			Kind: event.KindModelCall, ID: id, Session: session, Source: event.SourceFile, Start: began.Add(time.Millisecond),
			Call: &event.ModelCall{Model: "claude-sonnet-4-5", LocalID: id == "local", WebSearches: 1, Tokens: &event.Tokens{
				Input: 1000, CacheRead: 20_000, CacheWrite: 3000, CacheWrite1h: 1000, Output: 400, Reasoning: 50,
			}},
		}}))
	}
}

func (r *rig) totals() string {
	report, err := r.store().Usage(r.Context(), history.UsageQuery{By: "model"})
	r.check(err)
	text, err := json.Marshal(report.Totals)
	r.check(err)
	return string(text)
}

func TestExportOfAWatchedSessionCostsTheSameAndCountsOnce(t *testing.T) {
	source, watched := newRig(t), event.Session{Agent: "robot", ID: "s"}
	source.watch(watched)
	source.spend(watched, "msg_1", "local", "msg_2")
	exported, want := source.log("s").Events, source.totals()
	if gjson.Get(want, "costUsd").Float() <= 0 {
		t.Fatalf("the calls have no cost: %s", want)
	}
	for name, bring := range map[string]func(*rig){
		"by the folder":    func(r *rig) { r.write("s.jsonl", linesOf(exported)); r.check(r.CatchUp(r.Context())) },
		"under its own id": func(r *rig) { r.add("s", exported...) },
		"in a merge":       func(r *rig) { r.add("merged", exported...) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			bring(r)
			r.same("totals of the import alone", r.totals(), want)
			imported := r.list()[0]
			r.watch(watched)
			r.spend(watched, "msg_1", "local")
			r.same("totals with a part of the transcript", r.totals(), want)
			r.spend(watched, "msg_2")
			bring(r)
			r.same("totals with all of it", r.totals(), want)
			r.same("imported events", len(r.log(history.UUID(recorded(imported.SessionID))).Events), len(exported))
		})
	}
	source.add("late", exported...)
	source.same("totals with an import after the transcript", source.totals(), want)
}
