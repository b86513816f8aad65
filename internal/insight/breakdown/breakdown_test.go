package breakdown_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/breakdown"
)

type fields = map[string]any

func of(kind string, payload fields) canonical.Event {
	return canonical.Event{Kind: kind, Actor: canonical.Actor{Type: "agent"}, Payload: canonical.Payload(payload)}
}

func intent(id string) canonical.Event {
	e := of("intent", fields{"intent_id": id, "title": "Do " + id})
	e.Scope.IntentID = id
	return e
}

func used(tokens int) canonical.Event {
	return of("token_usage_checkpoint", fields{"usage": fields{"total_tokens": tokens}})
}

var (
	search = of("tool_call", fields{"category": "search", "action": "grep"})
	edit   = of("file_op", fields{"category": "file", "action": "edit"})
	aside  = of("decision", fields{"summary": "Go on"})
)

func breakDown(events ...canonical.Event) breakdown.Breakdown {
	for i := range events {
		events[i].Seq, events[i].ID = int64(i+1), fmt.Sprint("e", i+1)
	}
	return breakdown.Of(canonical.Log{Events: events})
}

func TestTokensFollowTheirNeighbors(t *testing.T) {
	title := of("token_usage_checkpoint", fields{"purpose": "title", "usage": fields{"total_tokens": 100}})
	for name, c := range map[string]struct {
		events []canonical.Event
		want   breakdown.Split
	}{
		"in proportion, rounding context": {[]canonical.Event{search, search, used(100), edit}, breakdown.Split{Context: 67, Output: 33}},
		"with no neighbor":                {[]canonical.Event{aside, used(100)}, breakdown.Split{Unknown: 100}},
		"five away":                       {[]canonical.Event{edit, aside, aside, aside, aside, used(100)}, breakdown.Split{Output: 100}},
		"six away":                        {[]canonical.Event{used(100), aside, aside, aside, aside, aside, edit}, breakdown.Split{Unknown: 100}},
		"not across intents":              {[]canonical.Event{intent("a"), edit, intent("b"), used(100), search}, breakdown.Split{Context: 100}},
		"not those of a side job":         {[]canonical.Event{search, title}, breakdown.Split{Unknown: 100}},
	} {
		if got := breakDown(c.events...).Totals.Split; got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

// AgentLens loses the first two: weakness 2 of its contract.
func TestUsageCountsWhereverARecorderPutsIt(t *testing.T) {
	totals := breakDown(
		of("token_usage_checkpoint", fields{"prompt_tokens": 1, "completion_tokens": 2, "estimated_cost_usd": 0.1}),
		of("tool_call", fields{"category": "tool", "usage": fields{"total_tokens": 20, "estimated_cost_usd": 0.2}}),
		of("tool_call", fields{"category": "tool", "details": fields{"llm_usage": fields{"total_tokens": 100}}}),
		of("token_usage_checkpoint", fields{"usage_unknown": true}),
	).Totals
	if totals.TotalTokens != 123 || totals.USD == nil || *totals.USD != 0.3 || totals.UnpricedCalls != 1 || totals.UnmeasuredCalls != 1 {
		t.Errorf("totals are %+v, want 123 tokens, $0.30, one unpriced call and one unmeasured", totals)
	}
}

func TestLargestIntentComesFirstWithItsEvidence(t *testing.T) {
	got := breakDown(of("session_start", nil), intent("a"), used(1), intent("b"), search, aside, used(9), of("session_end", nil))
	first := got.Intents[0]
	if len(got.Intents) != 2 || first.Title != "Do b" || first.Window != (breakdown.Window{StartSeq: 4, EndSeq: 7}) || first.USD != nil {
		t.Fatalf("intents are %+v", got.Intents)
	}
	if c := first.Checkpoints[0]; c.EventID != "e7" || !slices.Equal(c.NeighborIDs, []string{"e5"}) {
		t.Errorf("checkpoint is %+v", c)
	}
}

func TestEveryTokenIsCountedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 1))
	for range 100 {
		var events []canonical.Event
		var want, ofIntents int64
		for range random.IntN(60) {
			tokens := random.IntN(1_000_000) + 1
			e := []canonical.Event{search, edit, aside, intent(fmt.Sprint(tokens % 4)), used(tokens)}[random.IntN(5)]
			if events = append(events, e); e.Kind == "token_usage_checkpoint" {
				want += int64(tokens)
			}
		}
		got := breakDown(events...)
		for _, i := range got.Intents {
			ofIntents += i.Context + i.Output + i.Unknown
		}
		if got.Totals.TotalTokens != want || ofIntents != want {
			t.Fatalf("total is %d and the intents' splits %d, want %d", got.Totals.TotalTokens, ofIntents, want)
		}
	}
}
