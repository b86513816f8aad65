package loop

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxForms is one for each kind of source.
const maxForms = 4

// A call is what all sightings of one tool call have told.
type call struct {
	shown      event.ToolCall
	parent     string
	start, end time.Time
	// inputs and outputs have one entry for each form in which sources gave them.
	inputs  []input
	outputs []output
	// exitedBadly is from the output's own text, for sources that take any result for a success.
	exitedBadly bool
	// past marks a call of an earlier turn, and reported one of a known episode.
	past, reported bool
	// spanned marks a span. Its parent is often the whole trace, and its times may
	// be those of its arrival, so neither tells what ran beside it.
	spanned bool
}

func (c *call) add(s Step) {
	r := s.Call
	c.shown, c.parent, c.start = evidenceOf(r), r.Parent, cmp.Or(r.Start, r.End)
	c.spanned = r.Span != nil
	// A later sighting may put the end after the next call's start.
	if s.Finished {
		c.end = r.Time()
	}
	if in := s.Print.input; in.hash != 0 {
		if c.inputs = withForm(c.inputs, in); len(c.inputs) > 1 {
			c.inputs = slices.DeleteFunc(c.inputs, func(in input) bool { return in.assumed })
		}
	}
	if out := s.Print.output; out.hash != 0 {
		c.outputs = withForm(c.outputs, out)
	}
	c.exitedBadly = c.exitedBadly || s.Print.exitedBadly
}

func withForm[T comparable](forms []T, form T) []T {
	if len(forms) == maxForms || slices.Contains(forms, form) {
		return forms
	}
	return append(forms, form)
}

// anyPair reports whether some element of a is alike to some element of b.
func anyPair[T any](a, b []T, alike func(a, b T) bool) bool {
	return slices.ContainsFunc(a, func(x T) bool {
		return slices.ContainsFunc(b, func(y T) bool { return alike(x, y) })
	})
}

// comparable reports whether the call can be part of a loop.
func (c *call) comparable() bool {
	ended := c.shown.Outcome != "" && c.shown.Outcome != event.Interrupted
	known := len(c.inputs) > 0 && (!c.inputs[0].assumed || len(c.outputs) > 0)
	return ended && known && !c.past && c.purpose() != waiting
}

func (c *call) purpose() purpose {
	p := acting
	for i := range c.inputs {
		p = max(p, c.inputs[i].purpose)
	}
	if p > looking && c.failed() && slices.ContainsFunc(c.outputs, func(o output) bool { return o.misuse }) {
		return acting
	}
	return p
}

func (c *call) failed() bool { return c.exitedBadly || c.shown.Status == event.ToolError }

// echoes reports whether another call is like c. No pattern ends with a call
// that echoes none, which spares most calls the search.
func (c *call) echoes(calls []*call) bool {
	failed := c.failed()
	return slices.ContainsFunc(calls, func(other *call) bool {
		return other != c && (c.repeats(other) || failed && other.failed() && other.varies(c))
	})
}

func (c *call) sharesInput(other *call) bool {
	for i := range c.inputs {
		for j := range other.inputs {
			if c.inputs[i].hash == other.inputs[j].hash {
				return true
			}
		}
	}
	return false
}

// repeats reports whether two calls have the same input and the same result.
func (c *call) repeats(other *call) bool {
	if !c.sharesInput(other) {
		return false
	}
	if a, b := c.shown.ExitCode, other.shown.ExitCode; a != nil && b != nil && *a != *b {
		return false
	}
	if len(c.outputs)+len(other.outputs) == 0 {
		return c.failed() == other.failed()
	}
	return anyPair(c.outputs, other.outputs, func(a, b output) bool { return a.hash == b.hash })
}

// varies reports whether two calls have nearly the same input, and the same
// result but for where it quotes that input.
func (c *call) varies(other *call) bool {
	return anyPair(c.inputs, other.inputs, func(a, b input) bool {
		return a.hash != b.hash && a.isNear(b) && anyPair(c.outputs, other.outputs, func(x, y output) bool {
			// A tool names the cause in its first line. A command's first line may be a banner.
			sameCause := !a.isCommand && x.firstLine != 0 && x.firstLine == y.firstLine
			return x.hash == y.hash || sameCause || x.words.equalWithout(y.words, a.words, b.words)
		})
	})
}

// ranBeside reports whether the model made the call before it had an earlier one's result.
func (c *call) ranBeside(earlier *call) bool {
	if c.spanned {
		return false
	}
	if c.parent != "" && earlier.parent != "" {
		return c.parent == earlier.parent
	}
	return c.start.Before(earlier.end)
}

func evidenceOf(r event.Record) event.ToolCall {
	shown := event.ToolCall{
		ID: r.ID, Name: r.Name, Subagent: r.Subagent, Timestamp: event.MillisOf(cmp.Or(r.Start, r.End)),
		Status: event.ToolError, Outcome: r.Outcome,
	}
	switch r.Outcome {
	case "":
		shown.Status = event.ToolPending
	case event.Succeeded:
		shown.Status = event.ToolSuccess
	}
	if !r.Start.IsZero() && !r.End.IsZero() {
		shown.DurationMs = new(max(0, r.End.Sub(r.Start).Milliseconds()))
	}
	if tool := r.Tool; tool != nil {
		shown.InputPreview, shown.Summary, shown.OutputPreview, shown.ExitCode = tool.Input, tool.Summary, tool.Output, tool.ExitCode
	}
	return shown
}
