// Package subagents tells which agents worked in a session, who handed work to
// whom, and where it was held up.
package subagents

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/breakdown"
)

const (
	slowHandoff     = 30 * time.Second
	verySlowHandoff = 90 * time.Second
	// An agent wastes tokens if its output is less than this share of its context.
	leastOutputShare = 0.35
	muchWaste        = 2500
	loopingRetries   = 2

	maxNodeEvidence       = 12
	maxEdgeEvidence       = 10
	maxBottleneckEvidence = 3
)

// The statuses of a [Node].
const (
	active    = "active"
	completed = "completed"
	failed    = "failed"
)

// A Graph is a session's agents, in the order in which they appeared.
type Graph struct {
	Nodes        []Node       `json:"nodes"`
	Edges        []Edge       `json:"edges"`
	CriticalPath []string     `json:"critical_path"`
	Bottlenecks  []Bottleneck `json:"bottlenecks"`
	Summary      Summary      `json:"summary"`
}

// A Node is one agent. A Synthetic one stands for a stretch of events that name none.
type Node struct {
	AgentID       string `json:"agent_id"`
	Label         string `json:"label"`
	Level         int    `json:"level"`
	Synthetic     bool   `json:"synthetic"`
	ParentAgentID string `json:"parent_agent_id,omitempty"`
	breakdown.Window
	Status string `json:"status"`
	Spending
	DeliverableCount int      `json:"deliverable_count"`
	EventCount       int      `json:"event_count"`
	Evidence         []string `json:"evidence_event_ids"`
}

// Spending is an agent's own tokens, without those of its children.
type Spending struct {
	TokenTotal int64 `json:"token_total"`
	breakdown.Split
	breakdown.Cost
}

// An Edge is work that one agent handed to another. It is Guessed if no event says so.
type Edge struct {
	ID            string   `json:"edge_id"`
	From          string   `json:"from_agent_id"`
	To            string   `json:"to_agent_id"`
	DelegationID  string   `json:"delegation_id,omitempty"`
	Guessed       bool     `json:"guessed,omitempty"`
	HandoffStatus string   `json:"handoff_status"`
	WaitMillis    int64    `json:"wait_ms"`
	RetryCount    int      `json:"retry_count"`
	Evidence      []string `json:"evidence_event_ids"`
}

// A Bottleneck is an agent or a handoff that deserves a look.
type Bottleneck struct {
	Type     string   `json:"type"`
	Severity string   `json:"severity"`
	AgentID  string   `json:"agent_id,omitempty"`
	EdgeID   string   `json:"edge_id,omitempty"`
	Reason   string   `json:"reason"`
	Evidence []string `json:"evidence_event_ids"`
}

// Summary is the totals of a [Graph].
type Summary struct {
	AgentCount int `json:"agent_count"`
	EdgeCount  int `json:"edge_count"`
	Spending
	Confidence     string  `json:"confidence"`
	SyntheticRatio float64 `json:"synthetic_node_ratio"`
}

// Of draws a session's graph.
func Of(log canonical.Log) Graph {
	team := gather(log)
	team.link()
	graph := Graph{Nodes: []Node{}, Edges: []Edge{}, CriticalPath: team.criticalPath(), Bottlenecks: []Bottleneck{}}
	synthetic := 0
	for _, a := range team.agents {
		graph.Nodes = append(graph.Nodes, a.Node)
		graph.Bottlenecks = append(graph.Bottlenecks, a.bottlenecks()...)
		if a.Synthetic {
			synthetic++
		}
	}
	for _, h := range team.handoffs {
		edge := h.edge()
		graph.Edges = append(graph.Edges, edge)
		graph.Bottlenecks = append(graph.Bottlenecks, h.bottlenecks(edge)...)
	}

	graph.Summary = Summary{AgentCount: len(graph.Nodes), EdgeCount: len(graph.Edges), Spending: team.spent, Confidence: "low"}
	if len(graph.Nodes) > 0 {
		ratio := float64(synthetic) / float64(len(graph.Nodes))
		graph.Summary.SyntheticRatio = ratio
		if ratio < 0.7 {
			graph.Summary.Confidence = highIf(ratio < 0.3)
		}
	}
	return graph
}

func (a *agent) bottlenecks() []Bottleneck {
	var found []Bottleneck
	if len(a.failedChecks) > 0 {
		found = append(found, Bottleneck{
			Type: "verification_fail", Severity: "high", AgentID: a.AgentID, Evidence: first(a.failedChecks, maxBottleneckEvidence),
			Reason: fmt.Sprintf("%d of its verifications failed.", len(a.failedChecks)),
		})
	}
	if float64(a.Output) < leastOutputShare*float64(a.Context) {
		found = append(found, Bottleneck{
			Type: "cost_waste", Severity: highIf(a.TokenTotal > muchWaste), AgentID: a.AgentID, Evidence: first(a.calls, maxBottleneckEvidence),
			Reason: fmt.Sprintf("About %s tokens went to gathering context, and %s to output.", humanize.Comma(a.Context), humanize.Comma(a.Output)),
		})
	}
	return found
}

func (h *handoff) edge() Edge {
	status := "ok"
	if h.to.Status == failed {
		status = failed
	} else if h.wait > slowHandoff {
		status = "timeout"
	}
	return Edge{
		ID: h.from.AgentID + "->" + h.to.AgentID, From: h.from.AgentID, To: h.to.AgentID,
		DelegationID: h.delegation, Guessed: h.guessed, HandoffStatus: status,
		WaitMillis: h.wait.Milliseconds(), RetryCount: h.to.retries, Evidence: h.evidence,
	}
}

func (h *handoff) bottlenecks(edge Edge) []Bottleneck {
	var found []Bottleneck
	if h.wait > slowHandoff {
		found = append(found, Bottleneck{
			Type: "handoff_wait", Severity: highIf(h.wait > verySlowHandoff), EdgeID: edge.ID, Evidence: first(h.evidence, maxBottleneckEvidence),
			Reason: fmt.Sprintf("The work waited %s before it was taken up.", h.wait.Round(time.Second)),
		})
	}
	if edge.RetryCount >= loopingRetries {
		found = append(found, Bottleneck{
			Type: "retry_loop", Severity: "high", EdgeID: edge.ID, Evidence: first(h.to.retryEvidence, maxBottleneckEvidence),
			Reason: fmt.Sprintf("The work was tried again %d times.", edge.RetryCount),
		})
	}
	return found
}

// criticalPath goes down from the root, each time to the child with most tokens.
func (t *team) criticalPath() []string {
	path, visited := []string{}, map[*agent]bool{}
	for at := t.root; at != nil; {
		path, visited[at] = append(path, at.AgentID), true
		var heaviest *agent
		for _, child := range at.children {
			if !visited[child] && (heaviest == nil || child.TokenTotal > heaviest.TokenTotal) {
				heaviest = child
			}
		}
		at = heaviest
	}
	return path
}

func highIf(high bool) string {
	if high {
		return "high"
	}
	return "medium"
}

func first(ids []string, n int) []string { return append([]string{}, ids[:min(len(ids), n)]...) }
