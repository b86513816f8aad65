package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxPlaced is how many hints the proxy keeps in one conversation.
const maxPlaced = 100

// hintPreface tells the model whose words follow, since they come beside a tool's result.
const hintPreface = "The user sent this message while you were working:\n"

func subjectAt(p adapter.Passage) Subject {
	return SubjectOf(event.Session{Tenant: p.Origin.Tenant, Agent: p.Origin.Agent.Type, ID: p.Origin.SessionID}, p.Origin.PID)
}

// Holds implements [adapter.Gate].
func (g *Guard) Holds(p adapter.Passage) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[subjectAt(p)]
	return w != nil && w.Hold != nil && (p.CannotEnd || !g.isOverdue(w.Hold))
}

func (g *Guard) isOverdue(h *hold) bool {
	return !h.WaitingSince.IsZero() && time.Since(h.WaitingSince) >= g.options.HoldLimit
}

// Admit implements [adapter.Gate].
func (g *Guard) Admit(ctx context.Context, p adapter.Passage) (adapter.Admission, error) {
	for wasHeld := false; ; wasHeld = true {
		admission, h, deadline := g.arrive(p, wasHeld)
		if h == nil {
			return admission, nil
		}
		var overdue <-chan time.Time
		if !p.CannotEnd {
			overdue = time.After(time.Until(deadline))
		}
		select {
		case <-h.released:
		case <-overdue:
			return adapter.Admission{}, g.endTurn(p, h)
		case <-ctx.Done():
			return adapter.Admission{}, ctx.Err()
		}
	}
}

// arrive admits a step, or returns the hold that stops it and when that is overdue.
func (g *Guard) arrive(p adapter.Passage, wasHeld bool) (adapter.Admission, *hold, time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.wardOf(subjectAt(p))
	w.reached |= p.Via
	if h := w.Hold; h != nil {
		if h.WaitingSince.IsZero() {
			h.WaitingSince = time.Now()
			g.changed()
		}
		return adapter.Admission{}, h, h.WaitingSince.Add(g.options.HoldLimit)
	}
	var admission adapter.Admission
	if p.Via == event.SourceProxy {
		admission.Placed = slices.Clone(w.Placed[p.Subagent])
	}
	leftToHooks := p.PrefersHooks && !wasHeld && w.reached&event.SourceHook != 0
	if p.TakesHint && !leftToHooks {
		admission.Hint, admission.Settle = g.handOver(w, p)
	}
	return admission, nil, time.Time{}
}

// handOver takes the hints for a step's agent out of the ward, so that no other
// step carries them too. It needs g.mu.
func (g *Guard) handOver(w *ward, p adapter.Passage) (text string, settle func(sent bool, anchor string)) {
	var taken []hint
	var texts []string
	w.Hints = slices.DeleteFunc(w.Hints, func(h hint) bool {
		if h.Subagent == p.Subagent {
			taken, texts = append(taken, h), append(texts, h.Text)
		}
		return h.Subagent == p.Subagent
	})
	if len(taken) == 0 {
		return "", nil
	}
	said := strings.Join(texts, "\n\n")
	text = hintPreface + said
	return text, func(sent bool, anchor string) {
		g.mu.Lock()
		if !sent {
			w.Hints = append(taken, w.Hints...)
		} else if p.Via == event.SourceProxy {
			w.place(p.Subagent, adapter.PlacedHint{Text: text, Anchor: anchor})
		}
		g.changed()
		g.mu.Unlock()
		if sent {
			g.options.Tell(w.Subject, hintSent(said, channelName(p.Via)))
		}
	}
}

func (w *ward) place(subagent string, placed adapter.PlacedHint) {
	if w.Placed == nil {
		w.Placed = map[string][]adapter.PlacedHint{}
	}
	all := append(w.Placed[subagent], placed)
	w.Placed[subagent] = all[max(0, len(all)-maxPlaced):]
}

func channelName(via event.Source) string {
	if via == event.SourceProxy {
		return "proxy"
	}
	return "hook"
}

// endTurn returns what an overdue hold answers a step with.
func (g *Guard) endTurn(p adapter.Passage, h *hold) error {
	why := "by its user"
	if h.Summary != "" {
		why = "(" + h.Summary + ")"
	}
	message := fmt.Sprintf("amp has halted this session %s, and ended the turn after %s with no answer. "+
		"Find it with `amp ls`, and release it with `amp resume ID` or `amp steer ID TEXT`.", why, g.options.HoldLimit)
	g.mu.Lock()
	first := !h.TurnEnded
	h.TurnEnded = true
	if h.Subagent == p.Subagent {
		h.Subagent = "" // It ends here, and can take no hint.
	}
	g.changed()
	g.mu.Unlock()
	if first {
		g.options.Tell(subjectAt(p), event.Intervention{Action: event.ActionTurnEnded, Cause: causeLimit, Text: h.Summary})
	}
	return errors.New(message)
}
