// Package toolscore learns which tools go with sessions that end well, soon and cheaply.
//
// A [Table] keeps nothing but what it is taught, so the same sessions in the
// same order always give the same scores.
package toolscore

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// The terms of a reward.
const (
	forSuccess, forFailure, forLoop = 1.0, -0.5, -0.3
	// A session earns less of these the nearer it comes to manyTokens and longTime.
	forThrift, forSpeed = 0.3, 0.2
	manyTokens          = 50_000
	longTime            = 5 * time.Minute

	bestReward = forSuccess + forThrift + forSpeed
)

const (
	learningRate = 0.1
	// discount is what a call keeps of the reward, for each call that came after it.
	discount = 0.95
	// fewSessions is the least that a recommendation is made on without a warning.
	fewSessions = 5
)

// reward is what a session earned, from -0.8 to 1.5.
func reward(e history.Episode) float64 {
	sum := forFailure
	if e.Succeeded {
		sum = forSuccess
	}
	sum += forThrift * (1 - min(float64(e.Tokens)/manyTokens, 1))
	if e.Looped {
		sum += forLoop
	}
	if e.Took > 0 {
		sum += forSpeed * (1 - min(float64(e.Took)/float64(longTime), 1))
	}
	return sum
}

// A Score is what has been learned of one tool.
type Score struct {
	Tool string
	// Q is on the scale of rewards, and leans to the latest.
	Q float64
	// Updates counts the rewards that it was given, and MeanReward is their mean.
	Updates    int64
	MeanReward float64
	// Sessions is the size of the sample.
	Sessions int64
}

func (s *Score) update(reward float64) {
	if s.Updates++; s.Updates == 1 {
		s.Q = reward
	}
	s.Q += learningRate * (reward - s.Q)
	s.MeanReward += (reward - s.MeanReward) / float64(s.Updates)
}

// Value is Q on a scale from 0 to 1, where no reward is 0.5 and only the best is 1.
func (s Score) Value() float64 { return (s.Q/bestReward + 1) / 2 }

// Recommendation says in words what the score shows, and on how much it rests.
func (s Score) Recommendation() string {
	verdict := "Low efficiency: sessions that use it tend to fail or loop"
	switch value := s.Value(); {
	case value >= 0.7:
		verdict = "High value: sessions that use it tend to end well"
	case value >= 0.4:
		verdict = "Moderate: it is not clearly tied to a good or a bad end"
	}
	switch {
	case s.Sessions == 1:
		return verdict + " (only 1 session: too few to rely on)."
	case s.Sessions < fewSessions:
		return fmt.Sprintf("%s (only %d sessions: too few to rely on).", verdict, s.Sessions)
	}
	return fmt.Sprintf("%s (%d sessions).", verdict, s.Sessions)
}

// A Table is the scores of one tenant's tools, by name.
type Table map[string]*Score

// Learn takes in one session. Each tool gets the whole reward once, and then
// each call, the last first, a discounted one.
func (t Table) Learn(e history.Episode) {
	earned := reward(e)
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(e.Tools))) {
		if t[tool] == nil {
			t[tool] = &Score{Tool: tool}
		}
		t[tool].Sessions++
		t[tool].update(earned)
	}
	for _, tool := range slices.Backward(e.Tools) {
		t[tool].update(earned)
		earned *= discount
	}
}

// Scores lists the tools, the highest Q first and then by name.
func (t Table) Scores() []Score {
	scores := make([]Score, 0, len(t))
	for _, score := range t {
		scores = append(scores, *score)
	}
	slices.SortFunc(scores, func(a, b Score) int { return cmp.Or(cmp.Compare(b.Q, a.Q), cmp.Compare(a.Tool, b.Tool)) })
	return scores
}
