package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/internal/period"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

// ampTools answer what amp ls, amp usage and amp search do.
func ampTools() []tool {
	return []tool{
		newTool(groupAmp, "list_instances",
			"List the agents that are running now, with state, folder, current tool call and spending, the latest active first. "+
				"Use it to learn whether another agent works in your folder, is stuck or waits for its user. "+
				"One with staleSince is on a host that has been silent since then.", listInstances),
		newTool(groupAmp, "usage_report",
			"Add up tokens and cost over all agents' history. Use it for what a day, project, model or session cost. "+
				"If costKnown is false, costUsd leaves out the unpricedModels.", usageReport),
		newTool(groupAmp, "search_history",
			"Find words in the prompts, replies, commands and notes of all sessions, newest first. "+
				"Use it to recall how something was done before. A hit's session is a trace_id for the trace queries.", searchHistory),
	}
}

type instancesArgs struct {
	ID    string      `json:"id,omitempty" jsonschema:"Only those whose instance or session id begins so"`
	Agent string      `json:"agent,omitempty" jsonschema:"An agent type, such as claude-code, codex or trace"`
	Host  string      `json:"host,omitempty" jsonschema:"On a hub, a machine's name"`
	State event.State `json:"state,omitempty" schema:"'enum':['idle','thinking','executing','waiting','completed']"`
	Limit int         `json:"limit,omitempty" schema:"'default':20,'minimum':1,'maximum':100"`
}

// An instance leaves out the conversation, which would flood an agent's context.
type instance struct {
	ID             string         `json:"id"`
	Agent          string         `json:"agent"`
	Host           string         `json:"host,omitempty"`
	StaleSince     string         `json:"staleSince,omitempty"`
	Session        string         `json:"session,omitempty"`
	Project        string         `json:"project,omitempty"`
	Branch         string         `json:"branch,omitempty"`
	Title          string         `json:"title,omitempty"`
	Model          string         `json:"model,omitempty"`
	State          event.State    `json:"state"`
	Reason         event.Reason   `json:"reason,omitempty"`
	Guessed        bool           `json:"guessed,omitempty"`
	StateChangedAt string         `json:"stateChangedAt,omitempty"`
	Activity       string         `json:"activity,omitempty"`
	Context        *event.Context `json:"context,omitempty"`
	ToolCalls      int64          `json:"toolCalls"`
	ToolErrors     int64          `json:"toolErrors"`
	TotalTokens    int64          `json:"totalTokens"`
	UsageKnown     bool           `json:"usageKnown"`
	CostUSD        *float64       `json:"costUsd"`
	CostKnown      bool           `json:"costKnown"`
}

func listInstances(_ context.Context, c call, args instancesArgs) (any, error) {
	args.ID = strings.TrimSuffix(args.ID, "…")
	running := slices.DeleteFunc(slices.Clone(c.amp.Snapshot().Instances), func(i event.Instance) bool {
		named := strings.HasPrefix(i.ID, args.ID) || strings.HasPrefix(i.SessionID, args.ID)
		onHost := args.Host == "" || args.Host == history.HostName(i.Host)
		inState := args.State == "" || args.State == i.State && !i.Stale
		return !c.Sees(i.Tenant) || !named || !onHost || !inState || cmp.Or(args.Agent, i.Type) != i.Type
	})
	slices.SortStableFunc(running, func(a, b event.Instance) int { return cmp.Compare(b.LastActivityAt, a.LastActivityAt) })
	shown := []instance{}
	for _, i := range running[:min(args.Limit, len(running))] {
		shown = append(shown, instance{
			ID: i.ID, Agent: i.Type, Session: i.SessionID, Project: i.ProjectPath, Branch: i.Branch, Title: i.Title, Model: i.Model,
			Host: i.Host, StaleSince: readableTime(i.StaleSince),
			State: i.State, Reason: i.Reason, Guessed: i.Guessed, StateChangedAt: readableTime(i.StateChangedAt),
			Activity: i.Activity, Context: i.Context, ToolCalls: i.Stats.ToolCallCount, ToolErrors: i.Stats.ToolErrorCount,
			TotalTokens: i.Stats.TotalTokens, UsageKnown: i.Stats.UsageKnown, CostUSD: i.Stats.CostUSD, CostKnown: i.Stats.CostKnown,
		})
	}
	return struct {
		Total     int        `json:"total"`
		Instances []instance `json:"instances"`
	}{len(running), shown}, nil
}

// readableTime spares a model the arithmetic of Unix times.
func readableTime(at event.Millis) string {
	if at == 0 {
		return ""
	}
	return at.Time().Format(time.RFC3339)
}

type filterArgs struct {
	Since   string `json:"since,omitempty" jsonschema:"today, yesterday, a date such as 2026-01-31, a span such as 12h or 7d, or an RFC 3339 time"`
	Until   string `json:"until,omitempty" jsonschema:"Like since. A day is included"`
	Agent   string `json:"agent,omitempty" jsonschema:"An agent type, such as claude-code, codex or trace"`
	Project string `json:"project,omitempty" jsonschema:"A folder, or the end of its path"`
	Host    string `json:"host,omitempty" jsonschema:"On a hub, a machine's name"`
	Session string `json:"session,omitempty" jsonschema:"A session's id, or its start"`
}

// open returns history, and the filter that keeps to f and to the caller's own.
func (f filterArgs) open(ctx context.Context, c call, depth keeper.Depth) (*history.Store, history.Filter, error) {
	filter, now := history.Filter{Tenant: c.Tenant, Host: f.Host, Agent: f.Agent, Project: f.Project, Session: cmp.Or(strings.TrimSuffix(f.Session, "…"), f.Session)}, time.Now()
	var err error
	if filter.Since, _, err = period.Parse(f.Since, now); err != nil {
		return nil, filter, fmt.Errorf("since %w", err)
	}
	if _, filter.Until, err = period.Parse(f.Until, now); err != nil {
		return nil, filter, fmt.Errorf("until %w", err)
	}
	if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
		return nil, filter, fmt.Errorf("since (%s) is not before until (%s)", f.Since, f.Until)
	}
	store, err := c.history(ctx, depth)
	if err != nil {
		return store, filter, err
	}
	filter, err = store.Narrow(ctx, filter)
	return store, filter, err
}

type usageArgs struct {
	By string `json:"by,omitempty" schema:"'default':'day','enum':['day','week','month','model','agent','project','branch','host','session']"`
	filterArgs
	Limit int `json:"limit,omitempty" jsonschema:"How many rows: the latest periods, or else the costliest. Totals cover all" schema:"'default':14,'minimum':1,'maximum':200"`
}

func usageReport(ctx context.Context, c call, args usageArgs) (any, error) {
	store, filter, err := args.open(ctx, c, keeper.Usage)
	if err != nil {
		return nil, err
	}
	report, err := store.Usage(ctx, history.UsageQuery{Filter: filter, By: args.By})
	if err != nil {
		return nil, err
	}
	pruned, err := store.PrunedBefore(ctx)
	omitted := max(0, len(report.Rows)-args.Limit)
	if slices.Contains([]string{"day", "week", "month"}, args.By) {
		report.Rows = report.Rows[omitted:]
	} else {
		report.Rows = report.Rows[:len(report.Rows)-omitted]
	}
	return struct {
		history.UsageReport
		OmittedRows  int    `json:"omittedRows,omitempty"`
		PrunedBefore string `json:"prunedBefore,omitempty"`
	}{report, omitted, readableTime(pruned)}, err
}

type searchArgs struct {
	Query string     `json:"query" jsonschema:"Words and quoted phrases, of which a hit has all" schema:"'maxLength':4096"`
	Kind  event.Kind `json:"kind,omitempty" schema:"'enum':['prompt','reply','tool_call','note']"`
	filterArgs
	Limit  int    `json:"limit,omitempty" schema:"'default':10,'minimum':1,'maximum':100"`
	Cursor string `json:"cursor,omitempty" jsonschema:"The next of the page before"`
}

type hit struct {
	Session string     `json:"session"`
	Agent   string     `json:"agent"`
	Host    string     `json:"host,omitempty"`
	Project string     `json:"project,omitempty"`
	Time    string     `json:"time,omitempty"`
	Kind    event.Kind `json:"kind"`
	Tool    string     `json:"tool,omitempty"`
	Snippet string     `json:"snippet"`
}

func searchHistory(ctx context.Context, c call, args searchArgs) (any, error) {
	if strings.TrimSpace(args.Query) == "" {
		return nil, errors.New("query is empty: give the words to search for")
	}
	store, filter, err := args.open(ctx, c, keeper.Search)
	if err != nil {
		return nil, err
	}
	page, err := store.Search(ctx, history.SearchQuery{Filter: filter, Text: args.Query, Kind: args.Kind, Limit: args.Limit, Cursor: args.Cursor})
	hits := []hit{}
	for _, h := range page.Hits {
		hits = append(hits, hit{Session: h.Session, Agent: h.Agent, Host: h.Host, Project: h.Project, Time: readableTime(h.Time), Kind: h.Kind, Tool: h.Name, Snippet: h.Snippet})
	}
	return struct {
		Hits []hit  `json:"hits"`
		Next string `json:"next,omitempty"`
	}{hits, page.Next}, err
}
