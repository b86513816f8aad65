package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// maxPeriod is the most batches in one round of a cycle.
	maxPeriod = 8
	// maxLooks is how many batches that only read may stand between two retries.
	maxLooks    = 3
	maxEvidence = 32
	// maxLabel is how many characters of a call's summary name it.
	maxLabel = 60
	// maxLabels is how many calls of a cycle its summary names.
	maxLabels = 5

	patternRepeat    = "repeat"
	patternCycle     = "cycle"
	patternSameError = "same_error"
)

// A batch is the calls that the model made at once. However many they are, they
// are one attempt.
type batch []*call

func batchesOf(calls []*call) []batch {
	batches := make([]batch, 0, len(calls))
	first := 0
	for i := 1; i <= len(calls); i++ {
		if i == len(calls) || !slices.ContainsFunc(calls[first:i], calls[i].ranBeside) {
			batches, first = append(batches, calls[first:i]), i
		}
	}
	return batches
}

func (b batch) all(holds func(*call) bool) bool {
	return !slices.ContainsFunc(b, func(c *call) bool { return !holds(c) })
}

func (b batch) within(other batch) bool {
	return b.all(func(c *call) bool { return slices.ContainsFunc(other, c.repeats) })
}

// unbroken returns the last batches, back to a pause or to a call that cannot
// be part of a loop. The newest comes first.
func unbroken(batches []batch) []batch {
	run := make([]batch, 0, len(batches))
	for _, b := range slices.Backward(batches) {
		if !b.all((*call).comparable) {
			break
		}
		if len(run) > 0 {
			next := run[len(run)-1][0].start
			if b.all(func(c *call) bool { return next.Sub(cmp.Or(c.end, c.start)) > maxPause }) {
				break
			}
		}
		run = append(run, b)
	}
	return run
}

// A finding is a pattern that has gone round count times, which may be too few.
type finding struct {
	pattern string
	count   int
	// calls is all its calls, and round those of the last time round. Both are oldest first.
	calls, round batch
}

// oldestFirst joins batches that are newest first.
func oldestFirst(batches []batch) batch {
	var calls batch
	for _, b := range slices.Backward(batches) {
		calls = append(calls, b...)
	}
	return calls
}

// findCycle finds the round that the last batches have repeated most often.
func findCycle(batches []batch) finding {
	run := unbroken(batches)
	var best finding
	for period := 1; period <= min(maxPeriod, len(run)/2); period++ {
		n := period
		for n < len(run) && run[n].within(run[n-period]) && run[n-period].within(run[n]) {
			n++
		}
		count, round := n/period, oldestFirst(run[:period])
		if count <= best.count || round.all(func(c *call) bool { return c.purpose() == checking }) {
			continue
		}
		best = finding{patternCycle, count, oldestFirst(run[:count*period]), round}
		if round.all(round[0].repeats) {
			best.pattern, best.round = patternRepeat, round[:1]
		}
	}
	return best
}

// findRetries finds the attempts that failed as the last one did, with nothing
// between them that could have changed the result.
func findRetries(batches []batch) finding {
	run := unbroken(batches)
	if len(run) == 0 {
		return finding{}
	}
	last := run[0][0]
	// A failure that says nothing is how a search tells that it found nothing.
	if len(last.outputs) == 0 || last.purpose() == checking {
		return finding{}
	}
	var attempts []batch
	looks := 0
	for _, b := range run {
		if b.all(func(c *call) bool { return c.failed() && (c.repeats(last) || c.varies(last)) }) {
			attempts, looks = append(attempts, b), 0
			continue
		}
		if looks++; len(attempts) == 0 || looks > maxLooks || !b.all(func(c *call) bool { return c.purpose() != acting }) {
			break
		}
	}
	f := finding{patternSameError, len(attempts), oldestFirst(attempts), batch{last}}
	if f.calls.all(last.repeats) {
		f.pattern = patternRepeat
	}
	return f
}

// claim marks the finding's calls as reported, and tells whether none was before.
func (f finding) claim() bool {
	fresh := f.calls.all(func(c *call) bool { return !c.reported })
	for _, c := range f.calls {
		c.reported = true
	}
	return fresh
}

func (f finding) loop(subagent string) event.Loop {
	l := event.Loop{Pattern: f.pattern, Count: f.count, Summary: f.summary(), Subagent: subagent}
	for _, c := range f.calls[max(0, len(f.calls)-maxEvidence):] {
		l.Evidence = append(l.Evidence, c.shown)
	}
	return l
}

func (f finding) summary() string {
	first := f.round[0]
	switch {
	case f.pattern == patternCycle:
		var labels []string
		for _, c := range f.round[:min(len(f.round), maxLabels)] {
			labels = append(labels, c.label())
		}
		if more := len(f.round) - len(labels); more > 0 {
			labels = append(labels, fmt.Sprintf("%d more", more))
		}
		return fmt.Sprintf("The same calls went round %d times: %s", f.count, strings.Join(labels, ", "))
	case f.pattern == patternSameError:
		return fmt.Sprintf("%s and calls like it failed %d times with the same error", first.label(), f.count)
	case first.failed():
		return fmt.Sprintf("%s failed %d times in the same way", first.label(), f.count)
	case len(first.outputs) == 0:
		return fmt.Sprintf("%s ran %d times with the same input", first.label(), f.count)
	default:
		return fmt.Sprintf("%s ran %d times with the same result", first.label(), f.count)
	}
}

func (c *call) label() string {
	name := cmp.Or(shortLine(c.shown.Name), "A tool")
	if summary := shortLine(c.shown.Summary); summary != "" {
		return name + " `" + summary + "`"
	}
	return name
}

func shortLine(s string) string {
	line := []rune(strings.Join(strings.Fields(s), " "))
	if len(line) > maxLabel {
		return string(line[:maxLabel-1]) + "…"
	}
	return string(line)
}
