package subagents_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/subagents"
)

type fields = map[string]any

// by is an agent's id, its parent's and its delegation's.
type by [3]string

func (b by) at(second int, kind string, payload fields) canonical.Event {
	return canonical.Event{
		Kind: kind, Time: canonical.Time{Time: time.Unix(int64(second), 0)}, Actor: canonical.Actor{Type: "agent"}, Payload: canonical.Payload(payload),
		Scope: canonical.Scope{AgentID: b[0], ParentAgentID: b[1], DelegationID: b[2]},
	}
}

func (b by) uses(second, tokens int) canonical.Event {
	return b.at(second, "token_usage_checkpoint", fields{"total_tokens": tokens})
}

func (b by) does(action, title, outcome string) canonical.Event {
	return b.at(0, "background_activity", fields{"worker_type": "subagent", "action": action, "title": title, "outcome": outcome})
}

func draw(events ...canonical.Event) subagents.Graph {
	for i := range events {
		events[i].Seq, events[i].ID = int64(i+1), fmt.Sprint("e", i+1)
	}
	return subagents.Of(canonical.Log{Events: events})
}

func each[T any](items []T, tell func(T) string) (told []string) {
	for _, item := range items {
		told = append(told, tell(item))
	}
	return told
}

func nodes(g subagents.Graph) []string {
	return each(g.Nodes, func(n subagents.Node) string {
		return fmt.Sprintf("%s<%s %d %s", n.AgentID, n.ParentAgentID, n.Level, n.Status)
	})
}

func edges(g subagents.Graph) []string {
	return each(g.Edges, func(e subagents.Edge) string {
		return fmt.Sprint(e.ID, " ", e.HandoffStatus, " ", e.WaitMillis, e.RetryCount, e.Guessed)
	})
}

func bottlenecks(g subagents.Graph) []string {
	return each(g.Bottlenecks, func(b subagents.Bottleneck) string {
		return fmt.Sprint(b.Type, " ", b.Severity, " ", b.AgentID, b.EdgeID, " ", b.Evidence)
	})
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestStatedParentsMakeATree(t *testing.T) {
	main, reader, writer, tester := by{"main"}, by{"reader", "main", "d1"}, by{"writer", "main", "d2"}, by{"tester", "writer"}
	g := draw(
		main.uses(0, 10),
		reader.at(1, "tool_call", fields{"category": "search"}), reader.uses(2, 3000),
		writer.at(100, "file_op", nil), writer.uses(101, 4000),
		tester.at(141, "verification", fields{"result": "fail"}),
		by{"main", "", "d1"}.uses(142, 5),
	)
	expect(t, nodes(g), "main< 0 active", "reader<main 1 active", "writer<main 1 completed", "tester<writer 2 failed")
	expect(t, edges(g), "main->reader ok 1000 0 false", "main->writer timeout 100000 0 false", "writer->tester failed 40000 0 false")
	expect(t, g.CriticalPath, "main", "writer", "tester")
	expect(t, bottlenecks(g), "cost_waste high reader [e3]", "verification_fail high tester [e6]",
		"handoff_wait high main->writer [e1 e4 e5]", "handoff_wait medium writer->tester [e5 e6]")
	if s := g.Summary; s.TokenTotal != 7015 || s.Confidence != "high" || g.Edges[0].DelegationID != "d1" || g.Nodes[2].Output != 4000 {
		t.Errorf("graph is %+v", g)
	}
}

func TestADelegationLeadsFromItsFirstHolder(t *testing.T) {
	g := draw(by{"lead"}.uses(0, 1), by{"a", "", "d"}.uses(1, 1), by{"b", "", "d"}.uses(3, 1), by{"a", "", "d"}.uses(4, 1))
	expect(t, nodes(g), "lead< 0 active", "a<lead 1 active", "b<a 2 active")
	expect(t, edges(g), "a->b ok 2000 0 false", "lead->a ok 0 0 true")
}

func TestEventsThatNameNoAgentGetSyntheticOnes(t *testing.T) {
	tested := by{}.uses(0, 1)
	tested.Scope.Module = "tests"
	g := draw(by{}.at(0, "session_start", nil), by{}.at(0, "intent", fields{"intent_id": "i", "title": "Mend"}), tested)
	expect(t, nodes(g), "agent:i:general:0< 0 active", "agent:i:tests:0<agent:i:general:0 1 active")
	if g.Summary.SyntheticRatio != 1 || g.Summary.Confidence != "low" {
		t.Errorf("summary is %+v", g.Summary)
	}
}

// In AgentLens retry_count is always 0: weakness 5 of its contract.
func TestRetriesAreRealOnes(t *testing.T) {
	a, b, c, d, e := by{"a", "main"}, by{"b", "main"}, by{"c", "main"}, by{"d", "main"}, by{"e", "main"}
	g := draw(
		a.does("spawn", "Port it", ""), a.does("stop", "", "failed"),
		b.does("spawn", "Port it", ""), b.does("stop", "", "aborted"),
		c.does("spawn", "Port it", ""), c.does("stop", "", "completed"),
		d.does("spawn", "Port it", ""),
		e.does("spawn", "", ""), e.does("stop", "", "failed"), e.does("spawn", "", ""), e.does("retry", "", ""),
	)
	expect(t, edges(g), "main->a failed 0 0 false", "main->b failed 0 1 false", "main->c ok 0 2 false", "main->d ok 0 0 false", "main->e ok 0 2 false")
	expect(t, bottlenecks(g), "retry_loop high main->c [e3 e5]", "retry_loop high main->e [e10 e11]")
}

func TestAnyParentsGiveOneTreeWithAllTokens(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 2))
	name := func() string { return []string{"", "", "a", "b", "c", "d", "e"}[random.IntN(7)] }
	for range 500 {
		var events []canonical.Event
		for range random.IntN(12) + 1 {
			events = append(events, by{name(), name(), name()}.uses(random.IntN(9), 7))
		}
		g := draw(events...)
		levels, roots, tokens := map[string]int{"": -1}, 0, int64(0)
		for _, n := range g.Nodes {
			levels[n.AgentID] = n.Level
			tokens += n.Context + n.Output + n.Unknown
		}
		for _, n := range g.Nodes {
			if n.Level != levels[n.ParentAgentID]+1 {
				t.Fatalf("%s is not below its parent: %q", n.AgentID, nodes(g))
			} else if n.Level == 0 {
				roots++
			}
		}
		if roots != 1 || tokens != int64(7*len(events)) || !reflect.DeepEqual(g, draw(events...)) {
			t.Fatalf("%d roots and %d tokens, or another graph the second time: %q", roots, tokens, nodes(g))
		}
	}
}
