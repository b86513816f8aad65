package pipeline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// dollarAToken prices the models in it.
type dollarAToken map[string]bool

func (models dollarAToken) cost(call event.ModelCall, _ time.Time) (price.Cost, bool) {
	return price.Cost(call.Tokens.Total() * 1e9), models[call.Model]
}

func dollars(usd *float64) string {
	if usd == nil {
		return "null"
	}
	return fmt.Sprintf("%.0f", *usd)
}

func costOf(u event.Usage) string { return fmt.Sprint(dollars(u.CostUSD), " ", u.CostKnown) }

func TestUnpricedCallIsNeverZeroAndIsPricedOnceItCanBe(t *testing.T) {
	models := dollarAToken{"m": true}
	withOptions(t, pipeline.Options{Price: models.cost, PricesVersion: func() string { return fmt.Sprint(len(models)) }}, func(r *rig) {
		out := r.start(1)
		newer := changed(func(r *event.Record) { r.Call.Model = "newer" }, usage("1", 2), usage("1", 30))
		out.Emit(newer[0], newer[1], usage("2", 100), usage("2", 400))
		var got []string
		for _, e := range r.events() {
			got = append(got, costOf(e.Data.(event.TokenUsage).Usage))
		}
		got = append(got, costOf(r.instance(1).Stats.Usage), dollars(r.instance(1).Stats.BurnUSDPerHour))
		models["newer"] = true
		got = append(got, costOf(r.instance(1).Stats.Usage), costOf(r.Snapshot().Summary.Usage))
		if want := "null false, null false, 100 true, 300 true, 400 false, null, 430 true, 430 true"; strings.Join(got, ", ") != want {
			r.t.Errorf("costs:\n got %s\nwant %s", strings.Join(got, ", "), want)
		}
	})
}

func TestBurnRateIsOfTheLastTenMinutes(t *testing.T) {
	withOptions(t, pipeline.Options{Price: dollarAToken{"m": true}.cost}, func(r *rig) {
		out := r.start(1)
		rate := func() string {
			stats := r.instance(1).Stats
			return fmt.Sprint(stats.TokensPerMinute, " ", dollars(stats.BurnUSDPerHour))
		}
		out.Emit(usage("1", 120))
		for _, want := range []string{"120 7200", "29 1800", "14 900", "0 0"} {
			if got := rate(); got != want {
				r.t.Errorf("rate = %s, want %s", got, want)
			}
			time.Sleep(4 * time.Minute)
		}
	})
}

// shelf is a history that lists what it is given.
type shelf []string

func (s *shelf) Touch(agent string) { *s = append(*s, "touch "+agent) }

func (s *shelf) Write(_ context.Context, records []event.Record) error {
	s.Keep(records)
	return nil
}

func (s *shelf) Keep(records []event.Record) {
	for _, r := range records {
		*s = append(*s, fmt.Sprintf("%s %s in %s of %d", r.Kind, r.ID, r.Session.ID, len(r.Text)))
	}
}

func (s *shelf) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(*s, ", "); got != want {
		t.Errorf("history:\n got %s\nwant %s", got, want)
	}
	*s = nil
}

func TestHistoryGetsWhatNoImportedFileHolds(t *testing.T) {
	var kept shelf
	withOptions(t, pipeline.Options{History: &kept, Privacy: "full", Archived: []string{"robot"}}, func(r *rig) {
		files := r.start(1)
		r.Report(ofSession, via(event.SourceProxy, leaving(), fallback(prompt("p")), usage("title", 1))...)
		local := usage("local", 1)
		local.Call.LocalID = true
		files.Emit(prompt("p"), local)
		r.Lost("robot-1")
		r.Report(ofSession, via(event.SourceProxy, usage("late", 1), fallback(reply("r")))...)
		kept.expect(r.t, "model_call title in s of 0, touch robot, model_call local in s of 0, model_call late in s of 0")

		long := prompt("p")
		long.Text = strings.Repeat("word ", 1000)
		r.Found(adapter.Identity{Type: "custom"}, adapter.Descriptor{PID: 2, StartedAt: time.Unix(77, 0)}).Emit(stated(event.Idle), long)
		kept.expect(r.t, "prompt p in custom-2-77 of 5000")

		from := adapter.Origin{SessionID: "hooked", Project: "/app"}
		r.Report(from, session("hooked", event.SessionInfo{}))
		r.Report(from, prompt("1"))
		r.Report(from, prompt("2"))
		kept.expect(r.t, "prompt 1 in hooked of 4, session  in hooked of 0, prompt 2 in hooked of 4")
	})
}

func TestStoredTextIsRedactedAndCutAsPrivacyAsks(t *testing.T) {
	text := "sk-ant-" + "api03-" + strings.Repeat("Zq7", 30) + strings.Repeat(" word", 1000)
	for privacy, want := range map[string][2]int{"full": {5010, 2000}, "preview": {200, 200}, "none": {0, 0}} {
		r := pipeline.ForStore([]event.Record{{Kind: event.KindStatus}, {Text: text, Tool: &event.ToolUse{Output: text}}}, privacy)[0]
		if got := [2]int{len(r.Text), len(r.Tool.Output)}; got != want || strings.Contains(r.Text+r.Tool.Output, "Zq7") {
			t.Errorf("%s keeps %v characters, want %v and no key", privacy, got, want)
		}
	}
}
