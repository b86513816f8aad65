// Package followup turns what went wrong in sessions into rules, and drafts of
// skill files that an agent can follow the next time.
package followup

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

const (
	maxEvidence = 12
	// leastConfidence is that of an artifact with enough evidence, in hundredths.
	leastConfidence = 45
)

// Options says what to make. Each field that is empty takes its default.
type Options struct {
	Focus      string `json:"focus"`
	Mode       string `json:"mode"`
	Strictness string `json:"strictness"`
}

// Complete fills in the defaults, or names a value that is not known.
func (o Options) Complete() (Options, error) {
	for _, field := range []struct {
		name   string
		value  *string
		values []string
	}{
		{"focus", &o.Focus, []string{"risk", "verification_gap", "hotspot", "rework_pattern", "efficiency"}},
		{"mode", &o.Mode, []string{"per_intent", "session"}},
		{"strictness", &o.Strictness, []string{"soft", "advisory", "hard"}},
	} {
		if *field.value = cmp.Or(*field.value, field.values[0]); !slices.Contains(field.values, *field.value) {
			return o, fmt.Errorf("%s must be one of %s", field.name, strings.Join(field.values, ", "))
		}
	}
	return o, nil
}

// A Report has an artifact for each intent, or one for all.
type Report struct {
	Options
	Artifacts    []Artifact `json:"artifacts"`
	Summary      Summary    `json:"summary"`
	Insufficient bool       `json:"insufficient_evidence"`
}

// Summary is the totals of a [Report].
type Summary struct {
	IntentCount       int     `json:"intent_count"`
	HighRiskIntents   int     `json:"high_risk_intents"`
	HighWasteIntents  int     `json:"high_efficiency_waste_intents"`
	AverageConfidence float64 `json:"avg_confidence"`
}

// An Artifact is a rule and a skill draft, with the evidence for them.
type Artifact struct {
	// SessionID is empty for an artifact of all sessions.
	SessionID    string     `json:"session_id,omitempty"`
	IntentID     string     `json:"intent_id"`
	IntentTitle  string     `json:"intent_title"`
	Confidence   float64    `json:"confidence"`
	TemplateID   string     `json:"rule_template_id"`
	Features     Features   `json:"features"`
	Claims       Claims     `json:"value_claims"`
	Evidence     []Evidence `json:"evidence_refs"`
	Rule         Rule       `json:"rule_spec"`
	SkillDraft   string     `json:"skill_draft"`
	Insufficient bool       `json:"insufficient_evidence"`
}

// Evidence is an event that speaks for a rule.
type Evidence struct {
	EventID string `json:"event_id"`
	Reason  string `json:"reason"`
	File    string `json:"file,omitempty"`

	// focus is the one that this is most telling for.
	focus string
}

// Generate reports on the logs together. The options must be complete.
func Generate(logs []canonical.Log, o Options) Report {
	var works []*work
	for _, log := range logs {
		for _, intent := range canonical.ByIntent(log) {
			works = append(works, read(log.SessionID, intent))
		}
	}
	limits := thresholdsOf(works)
	if o.Mode == "session" && len(works) > 0 {
		works = []*work{combine(works, logs)}
	}

	report := Report{Options: o, Artifacts: []Artifact{}, Summary: Summary{IntentCount: len(works)}, Insufficient: true}
	confidence := 0.0
	for _, w := range works {
		artifact := w.artifact(limits, o)
		report.Artifacts = append(report.Artifacts, artifact)
		report.Insufficient = report.Insufficient && artifact.Insufficient
		report.Summary.HighRiskIntents += oneIf(artifact.Features.Risk >= 60)
		report.Summary.HighWasteIntents += oneIf(artifact.Features.Waste >= 50)
		confidence += artifact.Confidence
	}
	report.Summary.AverageConfidence = math.Round(100*confidence/float64(max(1, len(works)))) / 100

	measure := focuses[o.Focus].measure
	slices.SortStableFunc(report.Artifacts, func(a, b Artifact) int {
		return cmp.Or(cmp.Compare(measure(b.Features), measure(a.Features)), cmp.Compare(b.Features.trouble(), a.Features.trouble()))
	})
	return report
}

func (w *work) artifact(limits Thresholds, o Options) Artifact {
	features, evidence := w.features(limits)
	// Failures and risks come first, unless the focus is on something else.
	slices.SortStableFunc(evidence, func(a, b Evidence) int { return oneIf(b.focus == o.Focus) - oneIf(a.focus == o.Focus) })
	if len(evidence) == 0 && w.firstActivity.EventID != "" {
		evidence = []Evidence{w.firstActivity}
	}
	evidence = append([]Evidence{}, evidence[:min(len(evidence), maxEvidence)]...)

	signs := oneIf(features.Risk >= 55) + oneIf(features.Waste >= 45) + oneIf(features.FailedChecks > 0) +
		oneIf(features.RepeatedCalls > 0) + oneIf(features.RepeatedReads > 0)
	confidence := min(96, 28+12*signs+min(24, 3*len(evidence)))
	chosen := templateFor(features, o.Focus)
	limits.CostUSD = w.costUSD
	artifact := Artifact{
		SessionID: w.sessionID, IntentID: features.IntentID, IntentTitle: features.IntentTitle,
		Confidence: float64(confidence) / 100, Insufficient: confidence < leastConfidence,
		TemplateID: chosen.id, Features: features, Claims: claimsOf(features), Evidence: evidence,
		Rule: newRule(chosen, features, limits, evidence, o),
	}
	artifact.SkillDraft = skillDraft(chosen, artifact)
	return artifact
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
