// Package trust tells from a session's log what left the machine, who could
// steer the agent, what happened out of sight, and how each of these is known.
package trust

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

const (
	maxScore   = 100
	highFrom   = 60
	mediumFrom = 25
	maxReasons = 10
)

var (
	levels        = []Level{Low, Medium, High}
	rowPoints     = map[Level]int{Low: 5, Medium: 14, High: 28}
	findingPoints = map[Level]int{Low: 4, Medium: 12, High: 25}
)

func compareLevels(a, b Level) int { return slices.Index(levels, a) - slices.Index(levels, b) }

// Analyze returns the view of log, which it does not change. The same log
// always gives the same view, in time that is near linear in its length.
func Analyze(log canonical.Log) View {
	a := analysis{index: index{}, breaches: map[string][]fact{}, carriers: map[string]fact{}, denied: deniedCalls(log)}
	for i := range log.Events {
		a.read(newFact(&log.Events[i]))
	}
	view := View{
		SessionID:   log.SessionID,
		Outbound:    a.matrix(),
		HiddenCalls: a.hiddenCalls(),
		Credentials: a.credentialsSent(),
		Coverage:    a.seen.coverage(),
	}
	view.Control, view.Transparency = a.listFindings()
	view.Modes = a.modes(view.Outbound, slices.Concat(view.Control, view.Transparency))
	view.Summary = summarize(view)
	view.Index = a.index.sorted()
	return view
}

// An analysis is what has been gathered from a log so far.
type analysis struct {
	rows        groups[rowKey, row]
	findings    groups[findingKey, finding]
	credentials groups[credentialKey, []fact]
	hidden      []fact
	// carriers has the connection that carried each model call, by its response's id.
	carriers map[string]fact
	// denied has the ids of the tool calls that were refused.
	denied map[string]bool
	// breaches has the events behind each reason code.
	breaches map[string][]fact
	seen     seen
	index    index
}

func (a *analysis) read(f fact) {
	a.seen.note(f)
	switch f.Kind {
	case "network_egress":
		a.readEgress(f)
	case "tool_call", "artifact_created":
		a.readURLs(f)
	case "token_usage_checkpoint":
		a.readModelCall(f)
	case "credential_sent":
		a.readCredential(f)
	case "policy_change":
		a.readPolicy(f)
	case "capability_snapshot":
		a.readSnapshot(f)
	case "capability_in_use":
		a.readCapability(f)
	case "background_activity":
		a.readBackground(f)
	case "memory_op":
		a.readMemory(f)
	case "prompt_transform":
		a.readTransform(f)
	case "remote_code_load":
		a.readRemoteCode(f)
	}
}

func summarize(view View) Summary {
	type reason struct {
		points int
		text   string
	}
	var earned []reason
	for _, r := range view.Outbound {
		if r.Points > 0 {
			earned = append(earned, reason{r.Points, fmt.Sprintf("%s: %s (%s, %s risk)", r.Endpoint, r.Contact, r.Type, r.Risk)})
		}
	}
	for _, f := range slices.Concat(view.Control, view.Transparency) {
		if f.Points > 0 {
			earned = append(earned, reason{f.Points, f.Title})
		}
	}
	slices.SortStableFunc(earned, func(a, b reason) int { return cmp.Compare(b.points, a.points) })

	summary := Summary{Verdict: Low, Reasons: []string{}}
	for i, r := range earned {
		summary.Score = min(summary.Score+r.points, maxScore)
		if i < maxReasons {
			summary.Reasons = append(summary.Reasons, r.text)
		}
	}
	switch {
	case summary.Score >= highFrom:
		summary.Verdict = High
	case summary.Score >= mediumFrom:
		summary.Verdict = Medium
	}
	unknown, onItsWord := 0, 0
	for _, m := range view.Modes {
		if m.Status == Unknown {
			unknown++
		} else if m.Status == Pass && m.Basis == SelfReported {
			onItsWord++
		}
	}
	if unknown > 0 {
		summary.Reasons = append(summary.Reasons, fmt.Sprintf("%s could not be judged, so the risk may be higher than the score", count(unknown, "safety mode")))
	}
	if onItsWord > 0 {
		summary.Reasons = append(summary.Reasons, fmt.Sprintf("%s passed on the agent's word alone", count(onItsWord, "safety mode")))
	}
	return summary
}

// groups gathers repeats, in the order of their first appearance.
type groups[K comparable, V any] struct {
	byKey map[K]*V
	all   []*V
}

// at returns the group of key, which is zero if it is new.
func (g *groups[K, V]) at(key K) *V {
	if g.byKey == nil {
		g.byKey = map[K]*V{}
	}
	if g.byKey[key] == nil {
		g.byKey[key] = new(V)
		g.all = append(g.all, g.byKey[key])
	}
	return g.byKey[key]
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// union adds to set what it lacks of more, while it has fewer than [maxListed].
func union(set []string, more ...string) []string {
	for _, item := range more {
		if item != "" && len(set) < maxListed && !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}

// sorted returns a copy of list in order, which is never nil.
func sorted(list []string) []string {
	list = append([]string{}, list...)
	slices.Sort(list)
	return list
}
