package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	// askTimeout is the most that an amp which does not answer delays a step.
	askTimeout = 2 * time.Second
	askEvery   = 500 * time.Millisecond
	// maxHints limits those that wait, and those that are put back into requests: the oldest goes.
	maxHints = 100
)

// An Intervention is what amp wants of a trace now.
type Intervention struct {
	// Halted is true while the agent should wait.
	Halted bool
	// Hint is for the model. amp gives it once.
	Hint string
}

// Intervention sends what is queued, so that amp knows of a loop in it, and
// then asks whether the trace is halted or has a hint.
func (t *Trace) Intervention(ctx context.Context) (Intervention, error) {
	refusal, failure := t.client.flush(ctx)
	if refusal != nil {
		t.client.options.OnError(refusal)
	}
	if failure != nil {
		return Intervention{}, failure
	}
	var answer struct{ Status, Hint string }
	if err := t.client.call(ctx, http.MethodGet, "/v1/interventions/"+url.PathEscape(t.id), nil, &answer); err != nil {
		return Intervention{}, fmt.Errorf("ask for an intervention: %w", err)
	}
	return Intervention{Halted: answer.Status == "pending", Hint: answer.Hint}, nil
}

// Wait is for before each model call. It blocks while the trace is halted, and
// returns the hint to tell the model, if any. It fails only when ctx is done: an
// amp that does not answer halts nothing, and releases nothing that it has halted.
func (t *Trace) Wait(ctx context.Context) (hint string, err error) {
	for halted := false; ; {
		brief, cancel := context.WithTimeout(ctx, askTimeout)
		now, err := t.Intervention(brief)
		cancel()
		switch {
		case err == nil:
			halted = now.Halted
		case ctx.Err() != nil:
			return "", ctx.Err()
		default:
			t.client.options.OnError(err)
		}
		if !halted {
			return now.Hint, nil
		}
		if !sleep(ctx, askEvery) {
			return "", ctx.Err()
		}
	}
}

// Holds implements [adapter.Gate]. It is always true, since Admit always waits
// for amp. A transport then reports the request's tool results first.
func (t *Trace) Holds(adapter.Passage) bool { return true }

// Admit implements [adapter.Gate], with [Trace.Wait].
func (t *Trace) Admit(ctx context.Context, p adapter.Passage) (adapter.Admission, error) {
	hint, err := t.Wait(ctx)
	if err != nil {
		return adapter.Admission{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if hint != "" {
		t.hints = append(t.hints[max(0, len(t.hints)+1-maxHints):], hint)
	}
	admission := adapter.Admission{Placed: slices.Clone(t.placed)}
	if p.TakesHint && len(t.hints) > 0 {
		text := strings.Join(t.hints, "\n\n")
		t.hints = nil
		admission.Hint = text
		admission.Settle = func(sent bool, anchor string) { t.settleHint(text, sent, anchor) }
	}
	return admission, nil
}

func (t *Trace) settleHint(text string, sent bool, anchor string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if sent {
		t.placed = append(t.placed[max(0, len(t.placed)+1-maxHints):], adapter.PlacedHint{Text: text, Anchor: anchor})
	} else {
		t.hints = slices.Insert(t.hints, 0, text)
	}
}
