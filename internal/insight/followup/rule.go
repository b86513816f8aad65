package followup

import "fmt"

// A Rule is an artifact as data, for a program that enforces it.
type Rule struct {
	Version     int         `json:"version"`
	TemplateID  string      `json:"template_id"`
	Focus       string      `json:"focus"`
	Strictness  string      `json:"strictness"`
	IntentID    string      `json:"intent_id"`
	IntentTitle string      `json:"intent_title"`
	Scores      Scores      `json:"scores"`
	Thresholds  Thresholds  `json:"thresholds"`
	Guardrails  []Guardrail `json:"soft_guardrails"`
	Outcomes    Outcomes    `json:"expected_outcomes"`
	Evidence    []Evidence  `json:"evidence_refs"`
}

// A Guardrail says what to do when something has happened more than Threshold times.
type Guardrail struct {
	Trigger        string `json:"trigger"`
	Threshold      int    `json:"threshold"`
	Action         string `json:"action"`
	Recommendation string `json:"recommendation"`
}

// Outcomes is what a rule can be hoped to bring.
type Outcomes struct {
	RiskReduction  bool `json:"risk_reduction"`
	EfficiencyGain bool `json:"efficiency_gain"`
	FewerChecks    bool `json:"reduced_unnecessary_checks"`
}

// Claims is the same in words. Each rests on a feature.
type Claims struct {
	Risk       []string `json:"risk_mitigation"`
	Efficiency []string `json:"efficiency_improvement"`
	Quality    []string `json:"quality_standardization"`
}

// A template is one kind of advice.
type template struct {
	id, title string
	// when completes "Use when".
	when  string
	steps []string
}

var (
	riskTemplate = template{"high_risk_guardrail", "Guard a risky change", "a change could break something that is hard to restore", []string{
		"Before you edit, name what could break and how you would undo it.",
		"Check each risky assumption against the code before you build on it.",
		"Make one change at a time, and run its checks before the next.",
	}}
	verificationTemplate = template{"verification_loop_control", "Get out of a failing check", "a test, lint or build fails or gives no clear result", []string{
		"Read the whole failure, and state its cause before you change anything.",
		"Run only the failing check until it passes, and then all of them.",
		"Do not call the work done while a check fails or has no result.",
	}}
	rereadTemplate = template{"file_check_dedup", "Read each file once", "work spans files that you will need more than once", []string{
		"Note what you need from a file when you first read it.",
		"Read it again only after it has changed.",
		"Search for a name instead of reading a whole file to find it.",
		"Repeat no call unless what it depends on has changed.",
	}}
	hotspotTemplate = template{"hotspot_change_gate", "Change a hotspot with care", "editing a file that changes often", []string{
		"Find the file's callers and tests before you edit it.",
		"Plan the whole change, and make it in one pass.",
		"Run the file's tests before you move on.",
	}}
	contextTemplate = template{"context_retrieval_limit", "Gather only the context that you need", "starting on a task that needs reading or searching", []string{
		"State the question that a search or read is to answer.",
		"Begin narrowly, and widen only if that finds nothing.",
		"Start the change as soon as you can describe it.",
	}}
)

// A focus is what a report looks for first.
type focus struct {
	// measure orders the artifacts. One that has any of it gets the template, if there is one.
	measure  func(Features) float64
	template *template
	// guardrail, if any, joins the two that every rule has.
	guardrail Guardrail
}

var focuses = map[string]focus{
	"risk": {measure: Features.trouble},
	"verification_gap": {func(f Features) float64 { return float64(f.openChecks()) }, &verificationTemplate, Guardrail{
		Trigger: "verification_without_pass", Threshold: verificationLoop, Recommendation: "Stop, and explain the cause before you run the check again.",
	}},
	"hotspot": {func(f Features) float64 { return f.Hotspot }, &hotspotTemplate, Guardrail{
		Trigger: "hotspot_score_reached", Threshold: hotHotspot, Recommendation: "Plan the rest of the change before you edit the file again.",
	}},
	"rework_pattern": {measure: func(f Features) float64 { return float64(f.RepeatedCalls + f.RepeatedReads) }, template: &rereadTemplate},
	"efficiency": {func(f Features) float64 { return float64(f.Waste) }, &contextTemplate, Guardrail{
		Trigger: "tokens_without_output", Threshold: lowYieldTokens, Recommendation: "Sum up what you have learned, and act on it.",
	}},
}

var actions = map[string]string{"soft": "warn_and_recommend", "advisory": "recommend_only", "hard": "block_until_ack"}

func templateFor(f Features, focusName string) template {
	switch wanted := focuses[focusName]; {
	case wanted.template != nil && wanted.measure(f) > 0:
		return *wanted.template
	case f.Risk >= 65, f.RiskSignals >= 3 && f.FailedChecks > 0:
		return riskTemplate
	case f.openChecks() >= verificationLoop:
		return verificationTemplate
	case f.RepeatedReads > 0:
		return rereadTemplate
	case f.Hotspot >= hotHotspot:
		return hotspotTemplate
	}
	return contextTemplate
}

func newRule(t template, f Features, limits Thresholds, evidence []Evidence, o Options) Rule {
	guardrails := []Guardrail{
		{Trigger: "repeated_file_check_without_edit", Threshold: limits.RepeatedReads, Recommendation: "Use what you have read, or say what is missing from it."},
		{Trigger: "repeated_tool_call_same_target", Threshold: limits.RepeatedCalls, Recommendation: "Use the last result, or try another way."},
	}
	if own := focuses[o.Focus].guardrail; own.Trigger != "" {
		guardrails = append(guardrails, own)
	}
	for i := range guardrails {
		guardrails[i].Action = actions[o.Strictness]
	}
	return Rule{
		Version: 1, TemplateID: t.id, Focus: o.Focus, Strictness: o.Strictness, IntentID: f.IntentID, IntentTitle: f.IntentTitle,
		Scores: f.Scores, Thresholds: limits, Guardrails: guardrails, Evidence: evidence,
		Outcomes: Outcomes{
			RiskReduction: f.Risk >= 50 || f.FailedChecks > 0, EfficiencyGain: f.Waste >= 35, FewerChecks: f.RepeatedCalls+f.RepeatedReads > 0,
		},
	}
}

func claimsOf(f Features) Claims {
	claims := Claims{[]string{}, []string{}, []string{}}
	claim := func(list *[]string, format string, amount float64) {
		if amount > 0 {
			*list = append(*list, fmt.Sprintf(format, amount))
		}
	}
	claim(&claims.Risk, "Has risks and assumptions checked first (weight: %g).", float64(f.RiskSignals))
	claim(&claims.Risk, "Has a failure explained before the next change (failed checks: %g).", float64(f.FailedChecks))
	claim(&claims.Efficiency, "Avoids making the same call again (excess calls: %g).", float64(f.RepeatedCalls))
	claim(&claims.Efficiency, "Avoids reading an unchanged file again (excess reads: %g).", float64(f.RepeatedReads))
	claim(&claims.Quality, "Gives every check a result (checks with none: %g).", float64(f.UnknownChecks))
	claim(&claims.Quality, "Has changes to busy files planned (hotspot score: %.1f).", f.Hotspot)
	return claims
}
