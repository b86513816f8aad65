package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

var recorder = adapter.Origin{Agent: adapter.Identity{Type: event.Recorded}, SessionID: "a,b"}

func audited(kind, payload string) []event.Record {
	e := canonical.Event{ID: canonical.NewEventID("s", 0), Time: canonical.Time{Time: tick()}, Kind: kind, Payload: canonical.Payload(json.RawMessage(payload))}
	return canonical.ToRecords([]canonical.Event{e})
}

func TestRecordedSessionIsALiveInstance(t *testing.T) {
	withRig(t, func(r *rig) {
		start := audited("session_start", `{"goal":"Mend it"}`)
		r.ingest(recorder, start...)
		r.expect("discovered:idle user >thinking")
		for range 10 {
			r.ingest(recorder, audited("file_op", `{"action":"edit","target":"a.go"}`)...)
			r.expect("tool_call tool_result")
		}
		r.ingest(recorder, audited("tool_call", `{"action":"test","usage":{"total_tokens":7}}`)...)
		r.expect("tool_call tool_result +7")
		r.ingest(recorder, audited("token_usage_checkpoint", `{"prompt_tokens":3,"completion_tokens":2}`)...)
		r.expect("+5")
		r.ingest(recorder, audited("session_end", `{"outcome":"completed"}`)...)
		r.expect(">completed completed")
		r.ingest(recorder, start...)
		r.ingest(recorder, audited("decision", `{"summary":"late"}`)...)
		r.expect("")
		if got, _ := r.Instance("recorded-a%2Cb"); got.State != event.Completed || got.Stats.TotalTokens != 12 {
			t.Errorf("instance = %+v", got)
		}
	})
}

func TestOldAuditEventsAreOnlyStored(t *testing.T) {
	stored := &archive{}
	withOptions(t, pipeline.Options{History: stored}, func(r *rig) {
		r.ingest(recorder, changed(anHourAgo, audited("tool_call", `{"action":"ls"}`)...)...)
		r.ingest(recorder, canonical.ToRecords([]canonical.Event{
			{ID: "raw", Kind: "tool_call", Derived: true, Time: canonical.Time{Time: tick()}},
			{ID: "attached", Kind: "policy_change", Basis: canonical.Forensic, Time: canonical.Time{Time: tick()}},
		})...)
		r.expect("")
		if len(stored.records) != 3 {
			t.Errorf("stored %+v", stored.records)
		}
	})
}

func TestAuditEventsAddNothingToAWatchedSession(t *testing.T) {
	stored := &archive{}
	withOptions(t, pipeline.Options{History: stored}, func(r *rig) {
		r.start(1)
		for _, kind := range []string{"session_start", "tool_call", "token_usage_checkpoint", "session_end"} {
			r.ingest(adapter.Origin{Agent: robot, SessionID: "s"}, audited(kind, `{"outcome":"failed","usage":{"total_tokens":7}}`)...)
		}
		r.expect("")
		var kinds []event.Kind
		for _, record := range stored.records {
			kinds = append(kinds, record.Kind)
		}
		if got := fmt.Sprint(kinds); got != "[note note note note]" {
			t.Errorf("stored %s", got)
		}
	})
}

func TestPrivacyKeepsAnEventsStructureAndNeverASecret(t *testing.T) {
	long := strings.Repeat("word ", 60)
	e := canonical.Event{ID: "e", Time: canonical.Time{Time: time.Now()}, Kind: "policy_change", Scope: canonical.Scope{IntentID: "i", File: "plan.txt"}}
	e.Payload = canonical.Payload(json.RawMessage(`{"credential_kind":"api_key","details":{"failed":true,"list":["` + long + `",2],"password":"hunter2hunter2"},
		"endpoint":"https://a.example/plan","key":"DB_PASSWORD","new_value":"hunter2hunter2","source":"a secret plan","usage":{"total_tokens":7}}`))
	const shape = `{"credential_kind":"api_key","details":{"failed":true,"list":[%q,2],"password":%[2]q},"endpoint":%q,"key":"DB_PASSWORD","new_value":%[2]q,"source":%[4]q,"usage":{"total_tokens":7}}`
	for privacy, want := range map[string]string{
		"full":    fmt.Sprintf(shape, long, "[redacted]", "https://a.example/plan", "a secret plan"),
		"preview": fmt.Sprintf(shape, long[:200], "[redacted]", "https://a.example/plan", "a secret plan"),
		"none":    fmt.Sprintf(shape, "", "", "https://a.example", ""),
	} {
		note := event.Record{Kind: event.KindNote, Name: event.NoteCredential, Attrs: map[string]string{"kind": "api_key"}}
		kept := pipeline.ForStore(append(canonical.ToRecords([]canonical.Event{e})[:1], note), privacy)
		if got, _ := json.Marshal(kept[0].Audit.Payload); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", privacy, got, want)
		}
		if all, _ := json.Marshal(kept); strings.Contains(string(all), "plan") == (privacy == "none") || kept[0].Audit.Scope["intent_id"] != "i" || kept[1].Attrs["kind"] != "api_key" {
			t.Errorf("%s keeps %s", privacy, all)
		}
	}
}

func TestNoTextHidesInAnEventsNames(t *testing.T) {
	for _, c := range []struct{ member, given, kept, tool string }{
		{"action", "Bash", "Bash", "Bash"},
		{"action", "grep plan notes.txt", "", "activity"},
		{"action", "请修复购物车", "", "activity"},
		{"endpoint", "a.example:8443/plan?q=plan", "a.example:8443", "activity"},
		{"endpoint", "a.example?next=https://plan", "a.example", "activity"},
		{"endpoint", "https://a.example/计划", "https://a.example", "activity"},
		{"endpoint", "/home/plan/a.sock", "/", "activity"},
		{"source", "https://a.example/plan?q=plan", "https://a.example", "activity"},
		{"model", "vendor/model-1", "vendor/model-1", "activity"},
		{"agent_id", "调查", "调查", "activity"},
	} {
		kept := pipeline.ForStore(audited("tool_call", fmt.Sprintf(`{%q:%q}`, c.member, c.given)), "none")[0]
		if got := kept.Audit.Payload.Text(c.member); got != c.kept || kept.Name != c.tool {
			t.Errorf("%s %q is kept as %q, in the tool %q", c.member, c.given, got, kept.Name)
		}
	}
}
