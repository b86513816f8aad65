// Package breakdown tells which intents of a session its tokens went to, and
// estimates how many served to gather context and how many to make output.
package breakdown

import (
	"cmp"
	"math"
	"slices"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

const (
	// reach is how far in seq an event may be from a model call that it tells of.
	reach        = 5
	maxNeighbors = 8
)

// A Breakdown is a session's tokens by intent, the largest first.
type Breakdown struct {
	Intents []Intent `json:"intent_breakdown"`
	Totals  Totals   `json:"totals"`
}

// Totals are the tokens of some model calls. PromptTokens and CompletionTokens
// are as the calls state them, while the Split is an estimate.
type Totals struct {
	TotalTokens      int64 `json:"total_tokens"`
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	// UnmeasuredCalls gave no usage, and are in no other figure.
	UnmeasuredCalls int `json:"unmeasured_calls,omitempty"`
	Split
	Cost
}

// An Intent is the part of a session that followed one prompt or stated aim.
type Intent struct {
	ID    string `json:"intent_id"`
	Title string `json:"intent_title"`
	Totals
	Window      Window       `json:"event_window"`
	Checkpoints []Checkpoint `json:"supporting_events"`
}

// A Window is the first and last of some events.
type Window struct {
	StartSeq int64 `json:"start_seq"`
	EndSeq   int64 `json:"end_seq"`
}

// A Checkpoint is one event with usage, and the events that decided its Split.
type Checkpoint struct {
	EventID     string `json:"checkpoint_event_id"`
	TotalTokens int64  `json:"total_tokens"`
	Split
	NeighborIDs []string `json:"neighbor_event_ids"`
}

// A Split divides tokens by what they were spent on. Its parts add up to the whole.
type Split struct {
	Context int64 `json:"context_tokens"`
	Output  int64 `json:"output_tokens"`
	Unknown int64 `json:"unknown_tokens"`
}

// Divide splits tokens in proportion to two weights. With neither, all are unknown.
func Divide(tokens int64, context, output int) Split {
	if context+output == 0 {
		return Split{Unknown: tokens}
	}
	share := int64(math.Round(float64(tokens) * float64(context) / float64(context+output)))
	return Split{Context: share, Output: tokens - share}
}

// Plus adds two splits.
func (s Split) Plus(other Split) Split {
	return Split{s.Context + other.Context, s.Output + other.Output, s.Unknown + other.Unknown}
}

// Cost is what some model calls cost. USD is nil if none has a price, and
// leaves out the UnpricedCalls.
type Cost struct {
	USD           *float64 `json:"estimated_cost_usd,omitempty"`
	UnpricedCalls int      `json:"unpriced_calls,omitempty"`
}

// With adds one call.
func (c Cost) With(usage canonical.Usage) Cost {
	switch {
	case usage.EstimatedCostUSD == nil:
		c.UnpricedCalls++
	case c.USD == nil:
		c.USD = usage.EstimatedCostUSD
	default:
		// Rounding far below any price keeps 0.1 + 0.2 from showing its error.
		c.USD = new(math.Round((*c.USD+*usage.EstimatedCostUSD)*1e12) / 1e12)
	}
	return c
}

// Near returns the events that tell what the tokens of events[i] were for,
// which include that event. A side job, such as making a title, has none: it
// only happens to run beside them.
func Near(events []canonical.Event, i int) []canonical.Event {
	if events[i].Payload.Text("purpose") != "" {
		return nil
	}
	from, to := i, i+1
	for from > max(0, i-reach) && events[i].Seq-events[from-1].Seq <= reach {
		from--
	}
	for to < min(len(events), i+reach+1) && events[to].Seq-events[i].Seq <= reach {
		to++
	}
	return events[from:to]
}

// Of breaks down a session's tokens.
func Of(log canonical.Log) Breakdown {
	whole := Breakdown{Intents: []Intent{}}
	for _, group := range canonical.ByIntent(log) {
		events := group.Events
		if len(events) == 0 {
			continue
		}
		intent := Intent{
			ID: group.ID, Title: group.Title, Checkpoints: []Checkpoint{},
			Window: Window{events[0].Seq, events[len(events)-1].Seq},
		}
		for i, e := range events {
			if usage, ok := e.Usage(); ok {
				checkpoint := newCheckpoint(e.ID, usage.TotalTokens, Near(events, i))
				intent.Checkpoints = append(intent.Checkpoints, checkpoint)
				intent.add(usage, checkpoint.Split)
				whole.Totals.add(usage, checkpoint.Split)
			} else if e.Payload.Text("usage_unknown") == "true" {
				intent.UnmeasuredCalls++
				whole.Totals.UnmeasuredCalls++
			}
		}
		whole.Intents = append(whole.Intents, intent)
	}
	slices.SortStableFunc(whole.Intents, func(a, b Intent) int { return cmp.Compare(b.TotalTokens, a.TotalTokens) })
	return whole
}

func (t *Totals) add(usage canonical.Usage, split Split) {
	t.TotalTokens += usage.TotalTokens
	t.PromptTokens += usage.PromptTokens
	t.CompletionTokens += usage.CompletionTokens
	t.Split = t.Plus(split)
	t.Cost = t.With(usage)
}

func newCheckpoint(id string, tokens int64, near []canonical.Event) Checkpoint {
	context, output, neighbors := 0, 0, []string{}
	for _, e := range near {
		switch e.Side() {
		case canonical.Context:
			context++
		case canonical.Output:
			output++
		default:
			continue
		}
		if len(neighbors) < maxNeighbors {
			neighbors = append(neighbors, e.ID)
		}
	}
	return Checkpoint{EventID: id, TotalTokens: tokens, Split: Divide(tokens, context, output), NeighborIDs: neighbors}
}
