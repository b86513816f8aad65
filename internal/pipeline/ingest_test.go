package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func traceOf(tenant, id string) adapter.Origin {
	return adapter.Origin{Agent: adapter.Identity{Type: event.Traced}, Tenant: tenant, SessionID: id}
}

func (r *rig) ingest(from adapter.Origin, records ...event.Record) {
	r.t.Helper()
	if err := r.Ingest(r.t.Context(), pipeline.Submission{From: from, Records: records, HaltsOnLoop: from.Tenant == "halting"}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) wantIntervention(from adapter.Origin, status, hint string) {
	r.t.Helper()
	got := r.Intervention(event.Session{Tenant: from.Tenant, Agent: event.Traced, ID: from.SessionID}, true)
	if want := (pipeline.Intervention{Status: status, Hint: hint}); got != want {
		r.t.Fatalf("intervention = %+v, want %+v", got, want)
	}
}

func spanned(r event.Record) event.Record {
	r.Span, r.Parent, r.End, r.Outcome = &event.Span{ID: r.ID}, "root", tick(), event.Succeeded
	if r.Call != nil {
		r.Call.LocalID = true
	}
	return r
}

// reads returns tool spans whose inputs scrubbing has made alike.
func reads(id string, hashes ...string) (spans []event.Record) {
	for i, hash := range hashes {
		r := spanned(tool(fmt.Sprint(id, i)))
		r.Name, r.Tool, r.Attrs = "read_file", &event.ToolUse{Input: `{"path":"[PATH_REDACTED]"}`}, map[string]string{"toolInputHash": hash}
		spans = append(spans, r)
	}
	return spans
}

func fromProxy(r *event.Record) {
	r.Source, r.Fallback = event.SourceProxy, r.Kind != event.KindModelCall
}

// archive is a history that has the records themselves.
type archive struct {
	shelf
	records []event.Record
}

func (a *archive) Write(_ context.Context, records []event.Record) error {
	a.records = append(a.records, records...)
	return nil
}

func TestTraceIsAnInstanceAndSendingItAgainPublishesNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		from, call, use := traceOf("a", "t"), spanned(usage("1", 5)), spanned(tool("2"))
		open := use
		open.Span, open.End, open.Outcome = &event.Span{ID: "2", Open: true}, time.Time{}, ""
		r.ingest(from, call, open)
		r.expect("discovered:idle >thinking +5 tool_call >executing")

		last := spanned(usage("3", 7))
		rest := []event.Record{end("root", event.Succeeded), use, last}
		r.ingest(from, rest...)
		events := r.events()
		if done, ok := events[len(events)-1].Data.(event.Completion); !ok || done.Usage.TotalTokens != 12 {
			t.Fatalf("the last event is %+v", events[len(events)-1])
		}
		if got, _ := r.Instance("trace-t@a"); got.Tenant != "a" || got.State != event.Completed || !got.Haltable {
			t.Errorf("instance = %+v", got)
		}

		all := append([]event.Record{call, open}, rest...)
		r.ingest(from, all...)
		r.expect("")
		time.Sleep(time.Hour)
		r.expect(">stopped instance_lost")
		r.ingest(from, all...)
		r.expect("")
	})
}

func TestOldSpansAreStoredAndPublishNothing(t *testing.T) {
	stored := &archive{}
	withOptions(t, pipeline.Options{History: stored}, func(r *rig) {
		description := event.Record{Kind: event.KindSession, Info: &event.SessionInfo{Model: "m"}}
		r.ingest(traceOf("", "t"), append(changed(anHourAgo, spanned(usage("1", 5)), end("root", event.Succeeded)), description)...)
		r.expect("")
		if len(stored.records) != 3 {
			t.Errorf("stored %+v", stored.records)
		}
		r.ingest(traceOf("", "u"), changed(anHourAgo, spanned(usage("1", 5)))[0], spanned(usage("2", 7)))
		r.expect("discovered:idle >thinking +7")
		if got, _ := r.Instance("trace-u"); got.Stats.TotalTokens != 12 {
			t.Errorf("stats = %+v", got.Stats)
		}
	})
}

func TestTenantsNeverShareAnInstanceOrAHold(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(usage("msg", 1))
		for _, tenant := range []string{"", "halting", "telling"} {
			r.ingest(traceOf(tenant, "t"), append(reads("r", "x", "x", "x"), spanned(usage("1", 5)))...)
		}
		r.ingest(adapter.Origin{Agent: robot, Tenant: "telling", SessionID: "s", PID: 1}, usage("msg", 9))
		var got []string
		for _, in := range r.Snapshot().Instances {
			got = append(got, fmt.Sprint(in.ID, " ", in.Stats.TotalTokens, " ", in.Halt != nil))
		}
		want := []string{"robot-1 1 false", "trace-t 5 false", "trace-t@halting 5 true", "trace-t@telling 5 false", "robot-s@telling 9 false"}
		if !slices.Equal(got, want) {
			t.Errorf("instances = %q, want %q", got, want)
		}
	})
}

func TestFloodOfTracesPushesOutOnlyTraces(t *testing.T) {
	withRig(t, func(r *rig) {
		id := r.Report(adapter.Origin{Agent: robot, SessionID: "hooked"}, prompt("p"))
		for i := range 600 {
			r.ingest(traceOf("halting", fmt.Sprint(i)), reads("r", "x", "x", "x")...)
		}
		const held, others = 100, 200
		if _, ok := r.Instance(id); !ok || len(r.Snapshot().Instances) != 1+held+others {
			t.Errorf("the agent is listed: %v, among %d", ok, len(r.Snapshot().Instances))
		}
	})
}

func TestLoopOfATraceIsHeldAndItsHintIsGivenOnce(t *testing.T) {
	g, stored := guard.New(guard.Options{LoopThreshold: 3, HaltOnLoop: true}), &archive{}
	withOptions(t, pipeline.Options{Guard: g, History: stored, Privacy: "full"}, func(r *rig) {
		from := traceOf("halting", "t")
		r.ingest(from, reads("other", "x", "y", "z")...)
		r.wantIntervention(from, "none", "")
		looping, late := reads("loop", "w", "w", "w"), reads("late", "w", "w", "w")
		r.ingest(from, looping...)
		r.wantIntervention(from, "pending", "")
		r.wantIntervention(traceOf("", "t"), "none", "")
		if marked := slices.DeleteFunc(slices.Clone(stored.records), func(r event.Record) bool { return r.Attrs["isRetry"] == "" }); len(marked) != 3 {
			t.Errorf("marked as retries: %+v", marked)
		}

		tick()
		if _, err := g.Steer(guard.Subject{Tenant: "halting", Agent: event.Traced, Session: "t"}, "stop", ""); err != nil {
			t.Fatal(err)
		}
		r.wantIntervention(from, "resolved", "stop")
		r.ingest(from, append(looping, late...)...)
		r.wantIntervention(from, "resolved", "")
		r.ingest(from, reads("again", "w", "w", "w")...)
		r.wantIntervention(from, "pending", "")

		keyless := traceOf("", "u")
		keyless.Unverified = true
		r.ingest(keyless, reads("loop", "w", "w", "w")...)
		r.wantIntervention(keyless, "none", "")
	})
}

func TestTelemetryOfAWatchedAgentCountsOnceInEitherOrder(t *testing.T) {
	withRig(t, func(r *rig) {
		files, from := r.start(1), adapter.Origin{Agent: robot, SessionID: "s", Unverified: true}
		requested := func(id, request string) event.Record {
			call := usage(id, 5)
			call.Call.RequestID = request
			return call
		}
		files.Emit(requested("msg1", "req1"))
		r.ingest(from, requested("", "req1"), requested("", "req2"), requested("", "title"), spanned(usage("own", 5)))
		files.Emit(requested("msg2", "req2"))
		r.expect("+5 +5 +5")
		if stats := r.instance(1).Stats; stats.RequestCount != 3 || len(r.Snapshot().Instances) != 1 {
			t.Errorf("stats = %+v", stats)
		}
	})
}

func TestSpanAndProxyCountACallOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		from, earlier := traceOf("", "t"), spanned(usage("0", 1))
		open := event.Record{Kind: event.KindModelCall, ID: "1", Start: tick(), Span: &event.Span{Open: true}, Call: &event.ModelCall{LocalID: true}}
		r.ingest(from, open)
		r.Report(from, changed(fromProxy, usage("msg", 5), tool("toolu"))...)
		r.ingest(from, earlier, spanned(usage("1", 5)), spanned(tool("2")))
		if got, _ := r.Instance("trace-t"); got.Stats.TotalTokens != 6 || got.Stats.RequestCount != 2 || got.Stats.ToolCallCount != 1 || !got.Stats.UsageKnown {
			t.Errorf("stats = %+v", got.Stats)
		}

		// Here the requests name no trace, and the spans have the responses' ids.
		program, identified := adapter.Origin{SessionID: "program"}, func(id string) event.Record {
			call := spanned(usage(id, 10))
			call.Call.LocalID = false
			return call
		}
		r.Report(program, changed(fromProxy, usage("first", 10))...)
		r.ingest(traceOf("", "u"), identified("first"), identified("second"))
		r.Report(program, changed(fromProxy, usage("second", 10))...)
		if got := r.Snapshot().Summary.TotalTokens; got != 26 {
			t.Errorf("total = %d, want 26", got)
		}
	})
}
