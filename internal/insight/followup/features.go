package followup

import (
	"fmt"
	"math"
	"slices"
)

const (
	leastRepeatedCalls = 4
	leastRepeatedReads = 3
	verificationLoop   = 3
	// lowYieldTokens are too many for work that made at most one thing.
	lowYieldTokens = 2000
	hotHotspot     = 8
)

// Features is what is measured of an intent.
type Features struct {
	IntentID    string `json:"intent_id"`
	IntentTitle string `json:"intent_title"`
	Scores
	RiskSignals   int     `json:"high_risk_signals"`
	FailedChecks  int     `json:"verification_fail_count"`
	UnknownChecks int     `json:"verification_unknown_count"`
	Hotspot       float64 `json:"hotspot_score"`
	RepeatedCalls int     `json:"repeated_call_count"`
	RepeatedReads int     `json:"repeated_file_check_count"`
	FileOps       int     `json:"file_ops_count"`
	Tokens        int64   `json:"token_total"`
}

// Scores are from 0 to 100.
type Scores struct {
	Risk      int `json:"risk_score"`
	Waste     int `json:"efficiency_waste_score"`
	Stability int `json:"stability_score"`
}

func (f Features) trouble() float64 { return float64(f.Risk + f.Waste) }

func (f Features) openChecks() int { return f.FailedChecks + f.UnknownChecks }

// Thresholds are how often something may happen before a rule speaks.
type Thresholds struct {
	RepeatedCalls    int      `json:"repeated_call_threshold"`
	RepeatedReads    int      `json:"repeated_check_threshold"`
	VerificationLoop int      `json:"verification_loop_threshold"`
	LowYieldTokens   int      `json:"low_delta_token_threshold"`
	CostUSD          *float64 `json:"estimated_cost_usd"`
}

// thresholdsOf learns from the intents what is usual for them.
func thresholdsOf(works []*work) Thresholds {
	var calls, reads []int
	for _, w := range works {
		for _, r := range w.calls.runs {
			calls = append(calls, r.count)
		}
		for _, r := range w.reads.runs {
			reads = append(reads, r.count)
		}
	}
	return Thresholds{
		RepeatedCalls: max(leastRepeatedCalls, upperQuartile(calls)), RepeatedReads: max(leastRepeatedReads, upperQuartile(reads)),
		VerificationLoop: verificationLoop, LowYieldTokens: lowYieldTokens,
	}
}

// upperQuartile is never the last of the counts, or a lone loop would excuse itself.
func upperQuartile(counts []int) int {
	if len(counts) < 2 {
		return 0
	}
	slices.Sort(counts)
	return counts[(len(counts)-1)*3/4]
}

func (w *work) features(limits Thresholds) (Features, []Evidence) {
	f, evidence := w.counted, slices.Clone(w.evidence)
	for _, r := range w.reads.runs {
		if r.count > limits.RepeatedReads && !w.edited[r.subject] {
			f.RepeatedReads += r.count - limits.RepeatedReads
			evidence = append(evidence, Evidence{
				EventID: r.lastID, File: excerpt(r.subject), focus: "rework_pattern", Reason: fmt.Sprintf("Read %d times, and never changed", r.count),
			})
		}
	}
	for _, r := range w.calls.runs {
		if r.count > limits.RepeatedCalls {
			f.RepeatedCalls += r.count - limits.RepeatedCalls
			evidence = append(evidence, Evidence{
				EventID: r.lastID, focus: "efficiency", Reason: fmt.Sprintf("Called %d times: %s", r.count, excerpt(r.action+" "+r.subject)),
			})
		}
	}
	lowYield := f.Tokens > lowYieldTokens && w.outputs <= 1
	f.Scores = Scores{
		Risk:      min(100, 12*f.RiskSignals+16*f.FailedChecks+int(math.Round(min(20, f.Hotspot)))),
		Waste:     min(100, 10*f.RepeatedCalls+12*f.RepeatedReads+10*oneIf(f.openChecks() >= verificationLoop)+14*oneIf(lowYield)),
		Stability: max(0, 100-12*f.FailedChecks-5*f.UnknownChecks-2*f.RepeatedCalls),
	}
	return f, evidence
}
