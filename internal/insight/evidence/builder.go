package evidence

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

const maxLabel = 120

// A link is something that an event reached.
type link struct {
	// edge is empty for what was configured and not seen in use.
	edge, edgeLabel string
	node, key       string
	label           string
	told            Metadata
}

type builder struct {
	nodes map[string]*Node
	edges map[string]*Edge
	// The prompts: the session's first and latest, and the latest of each intent and subagent.
	first, latest        *Node
	ofIntent, ofSubagent map[string]*Node
	// calls has what each tool call supports, until its result comes.
	calls map[string][]*Support
}

func newBuilder() *builder {
	return &builder{
		nodes: map[string]*Node{}, edges: map[string]*Edge{},
		ofIntent: map[string]*Node{}, ofSubagent: map[string]*Node{}, calls: map[string][]*Support{},
	}
}

func (b *builder) add(e canonical.Event) {
	switch {
	case e.Kind == "session_start":
		b.prompt(e, b.latest, joined(": ", "Start", e.Payload.Text("user_prompt", "goal")))
	case e.Kind == "intent":
		e.Scope.IntentID = cmp.Or(e.Scope.IntentID, e.Payload.Text("intent_id"))
		before := b.latest
		if inSubagent(e) {
			before = b.promptOf(e)
		}
		b.prompt(e, before, cmp.Or(e.Payload.Text("title", "description"), "Prompt"))
	case e.Kind == "prompt_transform":
		b.prompt(e, b.promptOf(e), joined(": ", cmp.Or(e.Payload.Text("transform_type"), e.Kind), e.Payload.Text("after_excerpt", "source")))
	case isResult(e):
		b.result(e)
	default:
		b.reach(e, linksOf(e))
	}
}

// promptOf returns the prompt in force for an event, or nil before the first.
func (b *builder) promptOf(e canonical.Event) *Node {
	if e.Basis == canonical.Forensic {
		return b.first // An attachment tells of the whole session.
	}
	// A subagent's own start and end are its parent's doing.
	if own := b.ofSubagent[e.Scope.AgentID]; own != nil && e.Payload.Text("worker_type") != "subagent" {
		return own
	}
	return cmp.Or(b.ofSubagent[e.Scope.ParentAgentID], b.ofIntent[e.Scope.IntentID], b.latest)
}

func inSubagent(e canonical.Event) bool { return e.Scope.AgentID != "" && e.Scope.ParentAgentID != "" }

func (b *builder) prompt(e canonical.Event, before *Node, label string) {
	n := b.node(e, link{node: promptNode, key: e.ID, label: label})
	if before != nil {
		b.edge(e, before, n, link{edge: transforms, edgeLabel: e.Payload.Text("transform_type")})
	}
	if inSubagent(e) {
		b.ofSubagent[e.Scope.AgentID] = n // Its parent goes on under its own prompt.
		return
	}
	b.first, b.latest = cmp.Or(b.first, n), n
	if e.Scope.IntentID != "" {
		b.ofIntent[e.Scope.IntentID] = n
	}
}

func (b *builder) reach(e canonical.Event, links []link) {
	var supported []*Support
	for _, l := range links {
		if l.key == "" {
			continue
		}
		n := b.node(e, l)
		supported = append(supported, &n.Support)
		if from := b.promptOf(e); from != nil && l.edge != "" {
			supported = append(supported, &b.edge(e, from, n, l).Support)
		}
	}
	if id := detail(e, "call_id").Str; id != "" && supported != nil {
		b.calls[id] = supported
	}
}

// result adds a tool's result to what its call supports.
func (b *builder) result(e canonical.Event) {
	id := cmp.Or(detail(e, "call_id").Str, e.Payload.Text("target"))
	for _, s := range b.calls[id] {
		failed := 0
		if detail(e, "failed").Bool() {
			failed = 1
		}
		s.add(e, Metadata{Failed: failed})
	}
	delete(b.calls, id)
}

func (b *builder) node(e canonical.Event, l link) *Node {
	id := l.node + ":" + l.key
	n := b.nodes[id]
	if n == nil {
		n = &Node{ID: id, Type: l.node, Label: short(cmp.Or(l.label, l.key)), IntentID: e.Scope.IntentID}
		b.nodes[id] = n
	}
	n.add(e, l.told)
	return n
}

func (b *builder) edge(e canonical.Event, from, to *Node, l link) *Edge {
	id := from.ID + ":" + l.edge + ":" + to.ID
	edge := b.edges[id]
	if edge == nil {
		edge = &Edge{ID: id, From: from.ID, To: to.ID, Type: l.edge, Label: short(l.edgeLabel)}
		b.edges[id] = edge
	}
	edge.add(e, l.told)
	return edge
}

// short makes one line of at most maxLabel characters.
func short(text string) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		if line != nil {
			line = append(line, ' ')
		}
		if line = append(line, []rune(word)...); len(line) > maxLabel {
			return string(line[:maxLabel-1]) + "…"
		}
	}
	return string(line)
}

// joined leaves out a second part that is empty.
func joined(separator, first, second string) string {
	if second == "" {
		return first
	}
	return first + separator + second
}

func field(e canonical.Event, name string) gjson.Result { return gjson.ParseBytes(e.Payload[name]) }

func detail(e canonical.Event, name string) gjson.Result {
	return gjson.GetBytes(e.Payload["details"], name)
}
