package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/insight/runs"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

// A greater limit is lowered to these, since AgentHawk's clients know of none.
const (
	maxRuns = 100
	maxRows = 200
	// maxKnownRuns is how many ids an error offers.
	maxKnownRuns = 10
)

// queryTools are AgentHawk's twelve queries, over reported and watched sessions.
func queryTools() []tool {
	return []tool{
		newTool(groupTraces, "list_runs",
			"List agent sessions and traces, newest first, with task, tokens, cost and how each stopped. Use it first, to find a trace_id.", listRuns),
		newTool(groupTraces, "run_summary",
			"Sum up one run: task, model, duration, tools, tokens and cost. Use it when you have a trace_id and need the outline.", runSummary),
		newTool(groupTraces, "span_tree",
			"Show a run's prompts, model calls and tool calls as a tree. Use it to follow what happened step by step. "+
				"Where a node has omitted_children, call again with its span_id, and skip those that you have.", spanTree),
		newTool(groupTraces, "slowest_spans",
			"List the calls that took longest, without the spans that merely enclose others. Use it to learn where time went.", slowestSpans),
		newTool(groupTraces, "approval_log",
			"List the latest decisions to approve, edit or deny a tool call. Use it to learn what was refused, by whom and why.", approvalLog),
		newTool(groupTraces, "token_usage",
			"Add up the tokens and cost of one run, or of all. Use it for what a run spent.", tokenUsage),
		newTool(groupTraces, "search_spans",
			"Find text, in any case, in spans' names, attributes, inputs and outputs, newest run first. Use it to find where a file, command or error came up.", searchSpans),
		newTool(groupTraces, "failure_report",
			"List failed tool calls, model calls and turns with their errors, newest first. Use it to learn what went wrong in an earlier session, before you try the same.", failureReport),
		newTool(groupTraces, "tool_stats",
			"Give each tool's calls, errors and durations, most errors first. Use it to find tools that are flaky or slow.", toolStats),
		newTool(groupTraces, "security_audit",
			"Count tool calls that were denied or lack an identity or an MCP server, and list the latest calls. Use it to review who ran what.", securityAudit),
		newTool(groupTraces, "recent_activity",
			"Page through spans in order of arrival. Use it to follow work in progress: start with the cursor \"latest\", then pass each next_cursor. "+
				"A span comes again when it changes.", recentActivity),
		newTool(groupTraces, "compare_runs",
			"Compare runs' duration, cost, tokens, tool calls and failures with the first one's. Use it to see whether a change helped.", compareRuns),
	}
}

type runArgs struct {
	TraceID string `json:"trace_id" jsonschema:"A run's id, or its start"`
}

type scopeArgs struct {
	TraceID string `json:"trace_id,omitempty" jsonschema:"A run's id, or its start. Without it, all runs"`
}

// within answers from the run that a names, or from all that the caller may see.
func (a scopeArgs) within(ctx context.Context, c call, answer func(*history.Store, history.Scope) (any, error)) (any, error) {
	store, err := c.history(ctx, keeper.Records)
	if err != nil {
		return nil, err
	}
	scope := history.Scope{Tenant: c.Tenant}
	if a.TraceID != "" {
		session, err := findRun(ctx, store, c.Tenant, a.TraceID)
		if err != nil {
			return nil, err
		}
		scope.Session = &session
	}
	return answer(store, scope)
}

var errNoRunNamed = errors.New("a trace id is empty: list_runs gives the ids")

func (a runArgs) within(ctx context.Context, c call, answer func(*history.Store, history.Session) (any, error)) (any, error) {
	if a.TraceID == "" {
		return nil, errNoRunNamed
	}
	return scopeArgs(a).within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) { return answer(store, *scope.Session) })
}

func findRun(ctx context.Context, store *history.Store, tenant, id string) (history.Session, error) {
	if id = strings.TrimSuffix(id, "…"); id == "" {
		return history.Session{}, errNoRunNamed
	}
	session, err := store.FindSession(ctx, tenant, id)
	if !errors.Is(err, history.ErrNotFound) {
		return session, err
	}
	page, err := store.Sessions(ctx, history.SessionQuery{Filter: history.Filter{Tenant: tenant}, Sort: "started", Limit: maxKnownRuns})
	if err != nil {
		return session, err
	}
	if len(page.Sessions) == 0 {
		return session, fmt.Errorf("no run matches %q: there are none yet", id)
	}
	var known []string
	for _, s := range page.Sessions {
		known = append(known, s.ID)
	}
	return session, fmt.Errorf("no run matches %q: the latest are %s", id, strings.Join(known, ", "))
}

type listArgs struct {
	Limit int `json:"limit,omitempty" schema:"'default':10,'minimum':1"`
}

func listRuns(ctx context.Context, c call, args listArgs) (any, error) {
	return scopeArgs{}.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		list, err := runs.List(ctx, store, scope.Tenant, min(args.Limit, maxRuns))
		if len(list) == 0 {
			return "No runs have been recorded yet.", err
		}
		return list, err
	})
}

func runSummary(ctx context.Context, c call, args runArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, session history.Session) (any, error) {
		return runs.Summary(ctx, store, session)
	})
}

type treeArgs struct {
	runArgs
	SpanID string `json:"span_id,omitempty" jsonschema:"Show only this span and what is under it"`
	Skip   int    `json:"skip,omitempty" jsonschema:"How many of the top span's children to leave out" schema:"'minimum':0"`
	Limit  int    `json:"limit,omitempty" schema:"'default':100,'minimum':1"`
}

func spanTree(ctx context.Context, c call, args treeArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, session history.Session) (any, error) {
		top, err := runs.Tree(ctx, store, session, runs.TreeQuery{SpanID: args.SpanID, Skip: args.Skip, Limit: args.Limit})
		if top == nil {
			return map[string]string{"error": "This run has no spans."}, err
		}
		return top, err
	})
}

type slowestArgs struct {
	scopeArgs
	K int `json:"k,omitempty" jsonschema:"How many" schema:"'default':5,'minimum':1"`
}

func slowestSpans(ctx context.Context, c call, args slowestArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.Slowest(ctx, store, scope, min(args.K, maxRows))
	})
}

type logArgs struct {
	scopeArgs
	Limit int `json:"limit,omitempty" schema:"'default':100,'minimum':1"`
}

func approvalLog(ctx context.Context, c call, args logArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.Approvals(ctx, store, scope, min(args.Limit, maxRows))
	})
}

func securityAudit(ctx context.Context, c call, args logArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.SecurityAudit(ctx, store, scope, min(args.Limit, maxRows))
	})
}

func tokenUsage(ctx context.Context, c call, args scopeArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.TokenUsage(ctx, store, scope)
	})
}

type needleArgs struct {
	Needle string `json:"needle" schema:"'minLength':1,'maxLength':400"`
	scopeArgs
	Limit int `json:"limit,omitempty" schema:"'default':50,'minimum':1"`
}

func searchSpans(ctx context.Context, c call, args needleArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.Search(ctx, store, scope, args.Needle, min(args.Limit, maxRows))
	})
}

type failureArgs struct {
	scopeArgs
	Limit int `json:"limit,omitempty" schema:"'default':20,'minimum':1"`
}

func failureReport(ctx context.Context, c call, args failureArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.Failures(ctx, store, scope, min(args.Limit, maxRows))
	})
}

type statsArgs struct {
	scopeArgs
	ToolName string `json:"tool_name,omitempty" jsonschema:"Only the tool of exactly this name"`
	Limit    int    `json:"limit,omitempty" schema:"'default':50,'minimum':1"`
}

func toolStats(ctx context.Context, c call, args statsArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.ToolStats(ctx, store, scope, args.ToolName, min(args.Limit, maxRows))
	})
}

type activityArgs struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"An earlier next_cursor, or latest. Without it, from the first span"`
	scopeArgs
	Limit int `json:"limit,omitempty" schema:"'default':50,'minimum':1"`
}

func recentActivity(ctx context.Context, c call, args activityArgs) (any, error) {
	return args.within(ctx, c, func(store *history.Store, scope history.Scope) (any, error) {
		return runs.RecentActivity(ctx, store, scope, args.Cursor, min(args.Limit, maxRows))
	})
}

type compareArgs struct {
	TraceIDs []string `json:"trace_ids" jsonschema:"Runs' ids, or their starts. The first is the baseline" schema:"'minItems':1,'maxItems':50"`
}

func compareRuns(ctx context.Context, c call, args compareArgs) (any, error) {
	return scopeArgs{}.within(ctx, c, func(store *history.Store, scope history.Scope) (_ any, err error) {
		sessions := make([]history.Session, len(args.TraceIDs))
		for i, id := range args.TraceIDs {
			if sessions[i], err = findRun(ctx, store, scope.Tenant, id); err != nil {
				return nil, err
			}
		}
		return runs.Compare(ctx, store, sessions)
	})
}
