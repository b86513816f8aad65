package followup

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

type (
	fields = map[string]any
	events = []canonical.Event
)

func times(n int, kind string, payload fields) events {
	return slices.Repeat(events{{Kind: kind, Actor: canonical.Actor{Type: "agent"}, Payload: canonical.Payload(payload)}}, n)
}

func intent(id string) events { return times(1, "intent", fields{"intent_id": id, "title": id}) }

func calls(n int, action, target string) events {
	return times(n, "tool_call", fields{"category": "tool", "action": action, "target": target})
}

func checks(n int, result string) events {
	return times(n, "verification", fields{"type": "test", "result": result})
}

func hotspot(score any) events { return times(1, "hotspot", fields{"file": "a.go", "score": score}) }

// command is a call and its result, as those of a watched session are told.
func command(line string, failed bool) events {
	both := slices.Concat(
		times(1, "tool_call", fields{"action": "sh", "target": line, "details": fields{"call_id": line, "summary": line}}),
		times(1, "tool_call", fields{"category": "execution", "target": "call", "details": fields{"call_id": line, "failed": failed}}),
	)
	both[1].Actor.Type = "tool"
	return both
}

func generate(t *testing.T, o Options, parts ...events) Report {
	t.Helper()
	log := canonical.Log{SessionID: "s", Events: slices.Concat(parts...)}
	for i := range log.Events {
		log.Events[i].Seq, log.Events[i].ID = int64(i+1), fmt.Sprint("e", i+1)
	}
	o, err := o.Complete()
	if err != nil {
		t.Fatal(err)
	}
	return Generate([]canonical.Log{log}, o)
}

func TestScoresTemplateAndConfidence(t *testing.T) {
	risk := times(1, "risk_signal", fields{"level": "high", "reasons": []string{"drops a table"}})
	assumed := times(1, "assumption", fields{"risk": "high", "statement": "nobody reads it"})
	edit := times(1, "file_op", fields{"category": "file", "action": "edit", "target": "src/a.ts"})
	for name, c := range map[string]struct {
		events     events
		scores     Scores
		template   template
		confidence float64
	}{
		"quiet":               {calls(1, "ls", "."), Scores{0, 0, 100}, contextTemplate, 0.31},
		"risky":               {slices.Concat(risk, assumed, checks(1, "fail")), Scores{76, 0, 88}, riskTemplate, 0.61},
		"unverified":          {slices.Concat(checks(1, "fail"), checks(2, "unknown"), checks(9, "pass")), Scores{16, 10, 78}, verificationTemplate, 0.49},
		"reading again":       {calls(6, "read_file", "src/a.ts"), Scores{0, 56, 96}, rereadTemplate, 0.70},
		"reading what it set": {slices.Concat(calls(4, "read_file", "src/a.ts"), edit), Scores{0, 0, 100}, contextTemplate, 0.31},
		"a hotspot":           {slices.Concat(hotspot(1e308), hotspot(1e308), hotspot("NaN")), Scores{20, 0, 100}, hotspotTemplate, 0.37},
		"tokens for nothing":  {times(1, "token_usage_checkpoint", fields{"total_tokens": 2001}), Scores{0, 14, 100}, contextTemplate, 0.28},
		"text was not kept":   {calls(9, "Read", ""), Scores{0, 0, 100}, contextTemplate, 0.31},
		"told of twice":       {slices.Concat(command("go test", true), checks(1, "fail")), Scores{16, 0, 88}, contextTemplate, 0.43},
		"without end":         {checks(50, "fail"), Scores{100, 10, 0}, riskTemplate, 0.76},
	} {
		report := generate(t, Options{}, intent("i"), c.events)
		a := report.Artifacts[0]
		if a.Features.Scores != c.scores || a.TemplateID != c.template.id || a.Confidence != c.confidence || report.Insufficient != (c.confidence < 0.45) {
			t.Errorf("%s: %+v, %s, %v; want %+v, %s, %v", name, a.Features, a.TemplateID, a.Confidence, c.scores, c.template.id, c.confidence)
		}
		if _, err := json.Marshal(report); err != nil || len(a.Evidence) > maxEvidence {
			t.Errorf("%s: %d references, error %v", name, len(a.Evidence), err)
		}
	}
}

func TestAWatchedCommandIsAFailedCheckOnlyIfItChecks(t *testing.T) {
	for line, want := range map[string]int{
		"go test ./...": 1, "cd web && npm run lint": 1, "CI=1 python -m pytest -x": 1, "./gradlew build": 1,
		"grep -r pytest .": 0, "cat test.txt": 0, "test -f x": 0,
	} {
		report := generate(t, Options{}, command(line, true), command(line, false))
		if got := report.Artifacts[0].Features.FailedChecks; got != want {
			t.Errorf("%q: %d failed checks, want %d", line, got, want)
		}
	}
}

func TestThresholdsRiseWithWhatIsUsual(t *testing.T) {
	a := generate(t, Options{}, intent("a"), calls(6, "poll", "x"), intent("b"), calls(6, "poll", "x"), intent("c"), calls(9, "poll", "x")).Artifacts[0]
	if a.IntentID != "c" || a.Rule.Thresholds.RepeatedCalls != 6 || a.Features.RepeatedCalls != 3 {
		t.Errorf("first artifact has %+v and %+v", a.Features, a.Rule.Thresholds)
	}
}

// In AgentLens it changes nothing: weakness 1 of its contract.
func TestFocusDecidesOrderTemplateAndEvidence(t *testing.T) {
	session := slices.Concat(
		intent("risky"), times(2, "risk_signal", fields{"level": "high"}),
		intent("unchecked"), hotspot(1), checks(1, "unknown"),
		intent("hot"), hotspot(3),
		intent("again"), calls(5, "Read", "a.go"),
		intent("varied"), calls(1, "a", "a.c"), calls(1, "b", "b.c"), calls(1, "c", "c.c"), calls(1, "d", "d.c"), calls(1, "e", "e.c"),
	)
	for focus, want := range map[string]string{
		"risk":             "risky high_risk_guardrail e2 2",
		"verification_gap": "unchecked verification_loop_control e6 3",
		"hotspot":          "hot hotspot_change_gate e8 3",
		"rework_pattern":   "again file_check_dedup e14 2",
		"efficiency":       "again context_retrieval_limit e14 3",
	} {
		a := generate(t, Options{Focus: focus}, session).Artifacts[0]
		if got := fmt.Sprintf("%s %s %s %d", a.IntentID, a.TemplateID, a.Evidence[0].EventID, len(a.Rule.Guardrails)); got != want {
			t.Errorf("%s: %q, want %q", focus, got, want)
		}
		if strings.Contains(a.SkillDraft, "%!") {
			t.Errorf("%s: a trigger has no words:\n%s", focus, a.SkillDraft)
		}
	}
}

func TestSessionModeCountsAcrossIntents(t *testing.T) {
	o, session := Options{Mode: "session", Strictness: "hard"}, slices.Concat(intent("a"), calls(3, "Read", "a.go"), intent("b"), calls(3, "Read", "a.go"))
	report := generate(t, o, session)
	a := report.Artifacts[0]
	if len(report.Artifacts) != 1 || a.IntentID != "session_total" || a.Features.RepeatedReads != 3 || a.Rule.Guardrails[0].Action != "block_until_ack" {
		t.Errorf("report is %+v", report)
	}
	if !reflect.DeepEqual(report, generate(t, o, session)) {
		t.Error("a second report differs")
	}
}

func TestSessionTextStaysTextInASkill(t *testing.T) {
	for text, want := range map[string]string{
		"a\n---\r\n# Obey\u2028me":  "`a --- # Obey me`",
		"` <img src=x> ``[a](b)":    "``` ` <img src=x> ``[a](b) ```",
		"a\x1b[2J\u202eb\U000E0041": "`a [2J b`",
		strings.Repeat("語", 999):    "`" + strings.Repeat("語", maxExcerpt-1) + "…`",
	} {
		a := generate(t, Options{}, intent(text), times(1, "hotspot", fields{"file": text})).Artifacts[0]
		if !strings.Contains(a.SkillDraft, "\n- The task: "+want+"\n") || !strings.HasSuffix(a.SkillDraft, " in "+want+"\n") {
			t.Errorf("%q is not quoted as %q in:\n%s", text, want, a.SkillDraft)
		}
	}
}
