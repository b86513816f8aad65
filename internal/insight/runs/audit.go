package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

var (
	identityNames = []string{"agent.identity", "auth.subject", "user.id", "mcp.client_id"}
	tenantNames   = []string{"auth.tenant", "tenant.id", "agent.tenant"}
	serverNames   = []string{"mcp.server", "mcp.server.name", "mcp.server.version"}
)

// An Audit tells who called which tools. Its counts are of all calls, and Records the latest.
type Audit struct {
	Calls           int64         `json:"calls"`
	Denied          int64         `json:"denied"`
	MissingIdentity int64         `json:"missing_identity"`
	MissingServer   int64         `json:"missing_server_provenance"`
	Findings        []string      `json:"findings"`
	Records         []AuditRecord `json:"records"`
}

// An AuditRecord is one tool call.
type AuditRecord struct {
	Ref
	Tool         *string `json:"tool"`
	Risk         *string `json:"risk"`
	Identity     *string `json:"identity"`
	Tenant       *string `json:"tenant"`
	Server       *string `json:"server"`
	Decision     *string `json:"decision"`
	ResultStatus *string `json:"result_status"`
}

// SecurityAudit lets a call inherit the identity and tenant of its run.
func SecurityAudit(ctx context.Context, store *history.Store, scope history.Scope, limit int) (Audit, error) {
	a := Audit{Findings: []string{}, Records: []AuditRecord{}}
	calls := history.Outline{Scope: scope, Kind: event.KindToolCall, Mentions: slices.Concat(identityNames, serverNames[:1], []string{decisionName})}
	if err := store.EachOutlined(ctx, calls, a.count); err != nil {
		return a, err
	}
	if a.MissingIdentity > 0 {
		a.Findings = append(a.Findings, fmt.Sprintf("%d of %d tool calls do not say on whose behalf they ran.", a.MissingIdentity, a.Calls))
	}
	if a.MissingServer > 0 {
		a.Findings = append(a.Findings, fmt.Sprintf("%d of %d tool calls name no MCP server: the tool is built in, or its origin is not recorded.", a.MissingServer, a.Calls))
	}
	steps, err := store.LatestToolCalls(ctx, scope, limit)
	if err != nil {
		return a, err
	}
	slices.Reverse(steps)
	sortByStart(steps)
	roots := map[event.Session]event.Attributes{}
	for _, step := range steps {
		if _, read := roots[step.Session]; !read {
			if roots[step.Session], err = store.RootAttributes(ctx, step); err != nil {
				return a, err
			}
		}
		attrs := sent(step.Record).Attrs
		a.Records = append(a.Records, AuditRecord{
			Ref: refOf(step.Record), Tool: toolOf(step.Record), Risk: textOrNil(attrs.Text("tool.risk")),
			Identity: textOrNil(identityOf(step)), Server: textOrNil(serverOf(step.Record)),
			Tenant:   textOrNil(cmp.Or(attrs.Text(tenantNames...), roots[step.Session].Text(tenantNames...), step.Session.Tenant)),
			Decision: lastDecision(step.Record).Decision, ResultStatus: resultOf(step.Record),
		})
	}
	return a, nil
}

func (a *Audit) count(step history.Step) {
	a.Calls++
	if step.Outcome == event.Denied || lastDecision(step.Record).denies() {
		a.Denied++
	}
	if identityOf(step) == "" {
		a.MissingIdentity++
	}
	if serverOf(step.Record) == "" {
		a.MissingServer++
	}
}

func lastDecision(r event.Record) Approval {
	if decisions := decisionsOf(r); len(decisions) > 0 {
		return decisions[len(decisions)-1]
	}
	return Approval{}
}

// identityOf falls back on the type of an agent that amp itself saw at work.
func identityOf(step history.Step) string {
	identity := cmp.Or(sent(step.Record).Attrs.Text(identityNames...), step.Identity)
	if identity == "" && step.Session.Agent != event.Traced {
		return step.Session.Agent
	}
	return identity
}

// serverOf also reads the name that agents give to a server's tool: mcp__SERVER__TOOL.
func serverOf(r event.Record) string {
	server := sent(r).Attrs.Text(serverNames...)
	if rest, ok := strings.CutPrefix(r.Name, "mcp__"); ok && server == "" {
		server, _, _ = strings.Cut(rest, "__")
	}
	return server
}
