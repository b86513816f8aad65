package pipeline_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestGrowingCountSendsOnlyTheIncrease(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(usage("m", 9), usage("m", 9), usage("m", 159))
		r.expect("+9 +150")
		if got := r.instance(1).Stats; got.TotalTokens != 159 || got.RequestCount != 1 {
			r.t.Errorf("stats = %+v", got)
		}
	})
}

func TestCallsThatShareARequestIDAreStillTwo(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(changed(func(r *event.Record) { r.Call.RequestID = "req" }, usage("main", 5), usage("advisor", 5), usage("", 5))...)
		r.expect("+5 +5")
	})
}

func TestUsageEventsAddUpToTheTruthFromAnyMixOfSightings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sightings []event.Record
		var truth int64
		calls := rapid.IntRange(1, 6).Draw(t, "calls")
		for i := range calls {
			output := rapid.Int64Range(1, 50).Draw(t, "output")
			truth += 10 + output
			see := func(id, requestID string, output int64) {
				tokens := &event.Tokens{Input: 10, Output: output}
				sightings = append(sightings, event.Record{Kind: event.KindModelCall, ID: id, Call: &event.ModelCall{RequestID: requestID, Tokens: tokens}})
			}
			id, requestID := fmt.Sprint("msg", i), fmt.Sprint("req", i)
			see(id, requestID, output)
			for range rapid.IntRange(0, 2).Draw(t, "repeats") {
				see(id, "", rapid.Int64Range(0, output).Draw(t, "partial"))
				see("", requestID, output)
			}
		}
		b := bus.New()
		p := pipeline.New(pipeline.Options{Bus: b})
		defer p.Close()
		out := p.Found(robot, adapter.Descriptor{PID: 1})
		out.CaughtUp()
		out.Emit(rapid.Permutation(sightings).Draw(t, "order")...)

		var sum int64
		settlements := map[string]bool{}
		events := b.Recent(bus.Filter{Types: []event.Type{event.TypeTokenUsage}}, 0)
		for _, e := range events {
			data := e.Data.(event.TokenUsage)
			sum += data.TotalTokens
			settlements[data.SettlementID] = true
		}
		stats := p.Snapshot().Instances[0].Stats
		if sum != truth || stats.TotalTokens != truth || stats.RequestCount != int64(calls) || len(settlements) != len(events) {
			t.Fatalf("truth %d in %d calls; events add up to %d under %d ids; stats %+v", truth, calls, sum, len(settlements), stats)
		}
	})
}

func TestLongSessionReadAgainCountsNothingTwice(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		records := []event.Record{prompt("p"), tool("slow")}
		for i := range 2000 {
			id := fmt.Sprint(i)
			records = append(records, usage(id, 1), tool(id), result(id, event.Succeeded), reply(id))
		}
		out.Emit(records...)
		r.events()
		out.Emit(records...)
		r.expect("")
		out.Emit(result("slow", event.Failed))
		if ended := r.events()[0].Data.(event.ToolResult); ended.Name != "Bash" || *ended.DurationMs != 8001 {
			r.t.Errorf("the slow tool ended as %+v", ended)
		}
		got := r.instance(1)
		if got.Stats.TotalTokens != 2000 || got.Stats.ToolCallCount != 2001 || len(got.Session.ToolCalls) != 200 || len(got.Session.Messages) != 100 {
			r.t.Errorf("stats %+v, %d calls, %d messages", got.Stats, len(got.Session.ToolCalls), len(got.Session.Messages))
		}
	})
}

func TestCallWithNoUsageIsUnknownAndNotZero(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(event.Record{Kind: event.KindModelCall, ID: "m"})
		if got := r.instance(1).Stats; got.UsageKnown || got.RequestCount != 1 {
			r.t.Errorf("stats = %+v", got)
		}
		out.Emit(usage("m", 3))
		if got := r.instance(1).Stats; !got.UsageKnown || got.RequestCount != 1 {
			r.t.Errorf("once the usage is known, stats = %+v", got)
		}
	})
}

func TestContextIsTheLastPromptOfTheConversationItself(t *testing.T) {
	withRig(t, func(r *rig) {
		sized := func(id string, cached int64, purpose string) event.Record {
			call := usage(id, 1)
			call.Call.Tokens.CacheRead, call.Call.Purpose = cached, purpose
			return call
		}
		r.start(1).Emit(session("s", event.SessionInfo{ContextWindow: 1000, ContextWindowGuessed: true}),
			sized("1", 100, ""), sized("2", 255, ""), sized("3", 900, "title"), by("a", sized("4", 800, "")))
		want := event.Context{UsedTokens: 255, WindowTokens: 1000, Percent: 25.5, Guessed: true}
		if got := r.instance(1).Context; *got != want {
			r.t.Errorf("context = %+v, want %+v", got, want)
		}
	})
}

// everywhere puts text in every place where a record has any.
func everywhere(text string) []event.Record {
	return changed(func(r *event.Record) {
		r.Text = text
		r.Tool = &event.ToolUse{Input: text, Summary: text, Output: text}
	}, session("s", event.SessionInfo{Title: text}), prompt("p"), tool("t"), result("t", event.Failed), reply("r"), end("e", event.Failed))
}

func (r *rig) allShown() string {
	text, _ := json.Marshal([]any{r.events(), r.Snapshot()})
	return string(text)
}

func TestKeyThatStraddlesTheCutIsRedacted(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(everywhere(strings.Repeat("é", 180) + " sk-ant-" + "api03-" + strings.Repeat("Zq7", 30) + strings.Repeat(" tail", 100))...)
		if shown := r.allShown(); strings.Contains(shown, "Zq7") || strings.Contains(shown, strings.Repeat(" tail", 5)) || !strings.Contains(shown, "[redacted]") {
			r.t.Error(shown)
		}
	})
}

func TestHiddenTextShowsNowhere(t *testing.T) {
	withOptions(t, pipeline.Options{HideText: true}, func(r *rig) {
		r.start(1).Emit(everywhere("private words")...)
		if shown := r.allShown(); strings.Contains(shown, "private") || !strings.Contains(shown, `"tool_result"`) {
			r.t.Error(shown)
		}
	})
}

func TestSkipsAreCountedForEveryFileAndNamedForSome(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.Found(robot, adapter.Descriptor{PID: 1, StartedAt: time.Now()})
		for i := range 50 {
			out.Skip(fmt.Sprint("file", i%25), errors.New("not JSON"))
		}
		findings := r.Diagnose()
		if len(findings) != 21 || !strings.Contains(findings[0].Message, "skipped 2 in file0") || !strings.Contains(findings[20].Message, "10 more") {
			r.t.Errorf("findings = %+v", findings)
		}
	})
}
