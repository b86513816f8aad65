// Package evidence draws what each prompt of a session led to as a graph, in
// which every node and edge names the events that it rests on.
package evidence

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// The types of node.
const (
	promptNode   = "prompt"
	fileNode     = "file"
	endpointNode = "endpoint"
	memoryNode   = "memory_store"
	workerNode   = "background_worker"
	outputNode   = "output"
)

// The types of edge.
const (
	transforms = "transforms"
	reads      = "reads"
	writes     = "writes"
	syncs      = "syncs"
	sends      = "sends"
	injects    = "injects"
	spawns     = "spawns"
	produces   = "produces"
)

// A Graph has its nodes and edges in the order of their ids.
type Graph struct {
	Nodes []*Node `json:"nodes"`
	Edges []*Edge `json:"edges"`
	// Index leads from an event's id to those of its nodes and edges, sorted.
	Index   map[string][]string `json:"evidence_index"`
	Summary Summary             `json:"summary"`
}

// A Node is a prompt, or something that one reached.
type Node struct {
	ID    string `json:"id"`
	Type  string `json:"type"`
	Label string `json:"label"`
	// IntentID is that of its first event.
	IntentID string `json:"intent_id,omitempty"`
	Support
}

// An Edge leads from a prompt.
type Edge struct {
	ID    string `json:"id"`
	From  string `json:"from"`
	To    string `json:"to"`
	Type  string `json:"type"`
	Label string `json:"label,omitempty"`
	Support
}

// Support is the events behind a node or an edge, in the log's order.
type Support struct {
	EventIDs []string `json:"event_ids"`
	Metadata Metadata `json:"metadata"`
}

// Metadata sums up the events behind a node or an edge. Its lists are sorted.
type Metadata struct {
	Bases           []string `json:"bases"`
	AgentIDs        []string `json:"agent_ids,omitempty"`
	CredentialKinds []string `json:"credential_kinds,omitempty"`
	// Requests reached an endpoint, and Blocked ones did not. Named counts the
	// calls that only had its address in their arguments.
	Requests int   `json:"requests,omitempty"`
	Blocked  int   `json:"blocked,omitempty"`
	Named    int   `json:"named,omitempty"`
	BytesOut int64 `json:"bytes_out,omitempty"`
	BytesIn  int64 `json:"bytes_in,omitempty"`
	Loopback bool  `json:"loopback,omitempty"`
	// Failed counts tool calls.
	Failed int `json:"failed,omitempty"`
}

// A Summary counts a graph.
type Summary struct {
	Nodes        int    `json:"node_count"`
	Edges        int    `json:"edge_count"`
	Prompts      int    `json:"prompt_count"`
	Files        int    `json:"file_count"`
	Endpoints    int    `json:"endpoint_count"`
	MemoryStores int    `json:"memory_store_count"`
	Workers      int    `json:"background_worker_count"`
	Outputs      int    `json:"output_count"`
	SourceEvents int    `json:"source_event_count"`
	Confidence   string `json:"confidence"`
}

// Analyze returns the graph of a log.
func Analyze(log canonical.Log) Graph {
	b := newBuilder()
	for _, e := range log.Events {
		b.add(e)
	}
	g := Graph{Nodes: byID(b.nodes), Edges: byID(b.edges), Index: map[string][]string{}}
	types := map[string]int{}
	for _, n := range g.Nodes {
		types[n.Type]++
		g.index(n.ID, &n.Support)
	}
	for _, e := range g.Edges {
		g.index(e.ID, &e.Support)
	}
	for _, ids := range g.Index {
		slices.Sort(ids)
	}
	g.Summary = Summary{
		Nodes: len(g.Nodes), Edges: len(g.Edges), SourceEvents: len(g.Index), Confidence: "low",
		Prompts: types[promptNode], Files: types[fileNode], Endpoints: types[endpointNode],
		MemoryStores: types[memoryNode], Workers: types[workerNode], Outputs: types[outputNode],
	}
	switch {
	case len(g.Edges) >= 4 && types[outputNode] > 0:
		g.Summary.Confidence = "high"
	case len(g.Edges) >= 2:
		g.Summary.Confidence = "medium"
	}
	return g
}

func byID[T any](all map[string]T) []T {
	sorted := make([]T, 0, len(all))
	for _, id := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[id])
	}
	return sorted
}

// index finishes the support of a node or an edge, and enters its events.
func (g Graph) index(id string, s *Support) {
	for _, list := range []*[]string{&s.Metadata.Bases, &s.Metadata.AgentIDs, &s.Metadata.CredentialKinds} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	for _, eventID := range s.EventIDs {
		g.Index[eventID] = append(g.Index[eventID], id)
	}
}

// add counts an event, and what it tells beyond its basis and agent.
func (s *Support) add(e canonical.Event, told Metadata) {
	s.EventIDs = append(s.EventIDs, e.ID)
	m := &s.Metadata
	m.Bases = appendNew(m.Bases, cmp.Or(string(e.VouchedBasis()), "self_reported"))
	m.AgentIDs = appendNew(m.AgentIDs, e.Scope.AgentID)
	m.CredentialKinds = append(m.CredentialKinds, told.CredentialKinds...)
	m.Requests += told.Requests
	m.Blocked += told.Blocked
	m.Named += told.Named
	m.BytesOut += told.BytesOut
	m.BytesIn += told.BytesIn
	m.Loopback = m.Loopback || told.Loopback
	m.Failed += told.Failed
}

// appendNew leaves out only an immediate repeat, which keeps the time linear.
func appendNew(list []string, s string) []string {
	if s == "" || len(list) > 0 && list[len(list)-1] == s {
		return list
	}
	return append(list, s)
}
