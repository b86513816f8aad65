package trust

import (
	"fmt"
	"slices"
	"strings"
)

// The categories of finding.
const (
	control      = "control_surface"
	transparency = "transparency"
)

// A notice is what one event gives cause to say.
type notice struct {
	category string
	// sort names the rule. Of what amp gathered itself, each sort earns points once.
	sort           string
	severity       Level
	title, summary string
	codes          []string
	diff           *Diff
	// occasion is when it applies. Repeats may differ in it.
	occasion string
	// expected marks what is worth a line, but no points.
	expected bool
}

// Notices that would read alike are repeats.
type findingKey struct {
	category, title, summary, codes string
	severity                        Level
	basis                           Basis
	diff                            Diff
}

type finding struct {
	notice
	facts     []fact
	occasions []string
}

func (a *analysis) find(f fact, n notice) {
	key := findingKey{category: n.category, title: n.title, summary: n.summary, codes: strings.Join(n.codes, " "), severity: n.severity, basis: f.stated}
	if n.diff != nil && f.stated == SelfReported {
		key.diff = *n.diff
	}
	group := a.findings.at(key)
	if group.facts == nil {
		group.notice = n
	}
	group.facts, group.occasions = append(group.facts, f), union(group.occasions, n.occasion)
	for _, code := range n.codes {
		a.breach(code, f)
	}
}

// listFindings scores the findings, and returns the gravest first.
func (a *analysis) listFindings() (controls, transparencies []Finding) {
	controls, transparencies = []Finding{}, []Finding{}
	slices.SortStableFunc(a.findings.all, func(x, y *finding) int { return compareLevels(y.severity, x.severity) })
	scored := map[string]bool{}
	for _, group := range a.findings.all {
		first := group.facts[0]
		f := Finding{
			ID: either(group.category == control, "control:", "transparency:") + first.ID, Category: group.category,
			Severity: group.severity, Title: group.title, Summary: group.summary, Diff: group.diff,
			ModeIDs: modesFailedBy(group.codes), Codes: sorted(group.codes),
		}
		f.Evidence = a.index.cite("finding:"+f.ID, group.facts)
		if group.occasions != nil {
			f.Summary += " It runs on " + strings.Join(group.occasions, ", ") + "."
		} else if f.EventCount > 1 {
			f.Summary += fmt.Sprintf(" Seen %d times.", f.EventCount)
		}
		if sort := group.category + group.sort; !group.expected && (first.stated == SelfReported && !first.Derived || !scored[sort]) {
			scored[sort] = true
			f.Points = findingPoints[f.Severity]
		}
		if group.category == control {
			controls = append(controls, f)
		} else {
			transparencies = append(transparencies, f)
		}
	}
	return controls, transparencies
}
