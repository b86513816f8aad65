package guard

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	maxHintBytes = 8 << 10
	// maxHints is how many can wait for one subject.
	maxHints = 16
)

var errNotReached = fmt.Errorf("%w: no request of its session has reached amp, nor a hook that can hold it. "+
	"Start the agent with `amp run` and give it a prompt. `amp hooks install` serves instead only if the agent's hooks "+
	"can halt it, and some cannot: see docs/agents.md", event.ErrCannotControl)

// Halt holds a subject at its next step. It returns what is to be published,
// which is nothing if the subject was held already.
func (g *Guard) Halt(s Subject) ([]event.Payload, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[s]
	if !w.haltable() {
		return nil, errNotReached
	}
	return g.hold(w, event.Halt{Cause: causeUser}, ""), nil
}

func (g *Guard) hold(w *ward, why event.Halt, subagent string) []event.Payload {
	if w.Hold != nil {
		return nil
	}
	why.Since = event.MillisOf(time.Now())
	w.Hold = &hold{Halt: why, Subagent: subagent, released: make(chan struct{})}
	g.changed()
	return []event.Payload{event.Intervention{Action: event.ActionHalt, Cause: why.Cause, Text: why.Summary}}
}

// Resume lets a subject go on. It returns what is to be published, which is
// nothing if the subject was not held.
func (g *Guard) Resume(s Subject) []event.Payload {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[s]
	if w == nil || w.Hold == nil {
		return nil
	}
	w.answeredAt = time.Now()
	g.release(w)
	return []event.Payload{event.Intervention{Action: event.ActionResume, Cause: causeUser}}
}

func (g *Guard) release(w *ward) {
	if w.Hold != nil {
		close(w.Hold.released)
		w.Hold = nil
	}
	g.changed()
}

// CheckHint refuses text that cannot be a hint.
func CheckHint(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fmt.Errorf("%w: it is empty", event.ErrBadHint)
	case len(text) > maxHintBytes:
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", event.ErrBadHint, len(text), maxHintBytes)
	case !utf8.ValidString(text):
		return fmt.Errorf("%w: it is not UTF-8", event.ErrBadHint)
	}
	return nil
}

// Addressee is the subagent that a hint for s is meant for, or empty for its own agent.
func (g *Guard) Addressee(s Subject) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.subjects[s].addressee()
}

func (w *ward) addressee() string {
	if w == nil || w.Hold == nil {
		return ""
	}
	return w.Hold.Subagent
}

// Steer gives a checked hint to a subject, and lets it go on. sentVia names the
// channel that has already taken the hint; if it is empty, the subject's next
// step does. It returns what is to be published.
func (g *Guard) Steer(s Subject, text, sentVia string) ([]event.Payload, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	told := []event.Payload{event.Intervention{Action: event.ActionSteer, Cause: causeUser, Text: text}}
	switch w := g.subjects[s]; {
	case sentVia != "":
		told = append(told, hintSent(text, sentVia))
	case !w.haltable():
		return nil, errNotReached
	case len(w.Hints) >= maxHints:
		return nil, fmt.Errorf("%w: %d hints already wait for the agent's next step", event.ErrBadHint, maxHints)
	default:
		w.Hints = append(w.Hints, hint{Text: text, Subagent: w.addressee()})
	}
	w := g.wardOf(s)
	if w.loops != nil {
		// A loop that goes on despite the hint is a new episode.
		w.loops.Reset(w.addressee())
	}
	w.answeredAt = time.Now()
	g.release(w)
	return told, nil
}

func hintSent(text, via string) event.Intervention {
	return event.Intervention{Action: event.ActionHintSent, Cause: causeUser, Text: text, Via: via}
}
