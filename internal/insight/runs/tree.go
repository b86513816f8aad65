package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	maxAttributes = 24
	maxDepth      = 24
	// A tree shows about maxShownBytes of JSON, out of the run's first maxHeldBytes.
	maxShownBytes = 64 << 10
	maxHeldBytes  = 32 << 20
)

var errTreeFull = errors.New("the tree is full")

// A Node is a span and those under it.
type Node struct {
	SpanID     string         `json:"span_id,omitempty"`
	Name       string         `json:"name"`
	DurationMs *float64       `json:"duration_ms"`
	Status     string         `json:"status"`
	Events     []string       `json:"events"`
	Attributes map[string]any `json:"attributes,omitempty"`
	// OmittedChildren follow those that are shown.
	OmittedChildren int `json:"omitted_children,omitempty"`
	// Truncated marks the top of a run whose later spans were not read.
	Truncated bool    `json:"truncated,omitempty"`
	Children  []*Node `json:"children"`

	parentID   string
	start, end time.Time
	// bytes and lines are of its own JSON, when that is not nested.
	bytes, lines int
}

// A TreeQuery asks for a part of a run's tree.
type TreeQuery struct {
	// SpanID is the top, or empty for the whole run. Its first Skip children are left out.
	SpanID string
	Skip   int
	// Limit is how many spans to show. Those nearer the top come first.
	Limit int
}

// Tree returns nil for a run with no spans. A run with several roots, such as one
// that is watched or unfinished, gets a node named "run" over them.
func Tree(ctx context.Context, store *history.Store, session history.Session, q TreeQuery) (*Node, error) {
	var nodes []*Node
	held := 0
	err := EachSpan(ctx, store, session, func(r history.TimelineRecord) error {
		node := nodeOf(r)
		if nodes, held = append(nodes, node), held+node.bytes; held > maxHeldBytes {
			return errTreeFull
		}
		return nil
	})
	truncated := errors.Is(err, errTreeFull)
	if err != nil && !truncated || len(nodes) == 0 {
		return nil, err
	}
	top := link(nodes)
	if q.SpanID != "" {
		i := slices.IndexFunc(nodes, func(n *Node) bool { return n.SpanID == q.SpanID })
		if i < 0 {
			return nil, fmt.Errorf("the run %s has no span %q", session.ID, q.SpanID)
		}
		top = nodes[i]
	}
	top.Children, top.Truncated = top.Children[min(q.Skip, len(top.Children)):], truncated
	top.prune(q.Limit)
	return top, nil
}

// link puts each node under its parent, in order of start, and returns the top.
func link(nodes []*Node) *Node {
	slices.SortStableFunc(nodes, func(a, b *Node) int { return a.start.Compare(b.start) })
	byID := map[string]*Node{}
	for _, n := range slices.Backward(nodes) {
		byID[n.SpanID] = n
	}
	delete(byID, "")
	breakCircles(nodes, byID)
	run := &Node{Name: "run", Status: "UNSET", Events: []string{}}
	var whole event.Record
	for _, n := range nodes {
		parent := cmp.Or(byID[n.parentID], run)
		parent.Children = append(parent.Children, n)
		if whole.Start = cmp.Or(whole.Start, n.start); n.end.After(whole.End) {
			whole.End = n.end
		}
	}
	if len(run.Children) == 1 {
		return run.Children[0]
	}
	run.DurationMs = durationOf(whole)
	return run
}

// breakCircles makes a root of a span that is its own ancestor.
func breakCircles(nodes []*Node, byID map[string]*Node) {
	reachedFrom := map[*Node]*Node{}
	for _, first := range nodes {
		n := first
		for ; n != nil && reachedFrom[n] == nil; n = byID[n.parentID] {
			reachedFrom[n] = first
		}
		if n != nil && reachedFrom[n] == first {
			n.parentID = ""
		}
	}
}

func (n *Node) prune(limit int) {
	room, spans := maxShownBytes, limit-1
	for level, depth := []*Node{n}, 1; len(level) > 0; depth++ {
		var next []*Node
		for _, parent := range level {
			kept := 0
			// Room is checked before a child is counted, so the first is shown whatever its size.
			for ; kept < len(parent.Children) && depth <= maxDepth && spans > 0 && room > 0; kept++ {
				child := parent.Children[kept]
				room, spans = room-child.bytes-4*depth*child.lines, spans-1
			}
			parent.OmittedChildren, parent.Children = len(parent.Children)-kept, parent.Children[:kept]
			next = append(next, parent.Children...)
		}
		level = next
	}
}

func nodeOf(r history.TimelineRecord) *Node {
	n := &Node{
		SpanID: r.Span.ID, Name: nameOf(r.Record), DurationMs: durationOf(r.Record), Status: statusOf(r.Record),
		Events: eventsOf(r.Record), Attributes: attributesOf(r), Children: []*Node{},
		parentID: r.Span.Parent, start: startOf(r.Record), end: r.Time(),
	}
	encoded, _ := json.MarshalIndent(n, "", "  ") // Its values were JSON, and a size need not be exact.
	n.bytes, n.lines = len(encoded), strings.Count(string(encoded), "\n")+2
	return n
}

func isShown(name string) bool {
	return slices.ContainsFunc([]string{"tool.", "llm.", "hitl.", "agent.stopped"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func attributesOf(r history.TimelineRecord) map[string]any {
	attrs, shown := r.Span.Attrs, derivedAttributes(r)
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if !isShown(name) || len(shown) >= maxAttributes {
			continue
		}
		// A number, a boolean or a short list keeps its type.
		if value := text(attrs.Text(name)); value == string(attrs[name]) {
			shown[name] = attrs[name]
		} else {
			shown[name] = value
		}
	}
	return shown
}

// derivedAttributes says in the contract's names what a span does not.
func derivedAttributes(r history.TimelineRecord) map[string]any {
	attrs, texts := map[string]any{}, map[string]*string{}
	switch {
	case r.Kind == event.KindPrompt:
		texts["prompt.text"] = textOrNil(r.Span.Attrs.Text("text"))
	case strings.HasPrefix(r.Span.ID, subagentSpan("")):
		texts["agent.role"], texts["agent.task"] = textOrNil(r.Span.Attrs.Text("role")), textOrNil(r.Span.Attrs.Text("task"))
	case r.Kind == event.KindToolCall && r.Span.Attrs["tool.name"] == nil:
		texts["tool.name"], texts["tool.input"] = toolOf(r.Record), textOrNil(inputOf(r.Record))
		texts["tool.result_status"], texts["tool.error_message"] = resultOf(r.Record), detailOf(r.Record)
	case r.Call != nil && r.Span.Attrs["llm.model"] == nil:
		texts["llm.model"], texts["llm.kind"], texts["llm.error"] = textOrNil(r.Call.Model), textOrNil(r.Call.Purpose), detailOf(r.Record)
		if tokens := r.Call.Tokens; tokens != nil {
			attrs["llm.usage.input_tokens"], attrs["llm.usage.output_tokens"], attrs["llm.cost_usd"] = tokens.Prompt(), tokens.Output, r.CostUSD
		}
	}
	for name, value := range texts {
		if value != nil {
			attrs[name] = *value
		}
	}
	return attrs
}
