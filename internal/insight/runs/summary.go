package runs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const maxToolsUsed = 100

// A Run sums up one.
type Run struct {
	TraceID         string   `json:"trace_id"`
	Task            *string  `json:"task"`
	Model           *string  `json:"model"`
	StartedUnixNano *int64   `json:"started_unix_nano"`
	DurationMs      *float64 `json:"duration_ms"`
	Spans           int64    `json:"spans"`
	LLMCalls        int64    `json:"llm_calls"`
	ToolCalls       int64    `json:"tool_calls"`
	ToolsUsed       []string `json:"tools_used"`
	HumanDecisions  int64    `json:"human_decisions"`
	Denials         int64    `json:"denials"`
	InputTokens     *int64   `json:"input_tokens"`
	OutputTokens    *int64   `json:"output_tokens"`
	CostUSD         *float64 `json:"cost_usd"`
	StoppedReason   *string  `json:"stopped_reason"`
	Source          *string  `json:"source"`

	// Agent, Host and Project tell watched sessions apart.
	Agent   string `json:"agent,omitempty"`
	Host    string `json:"host,omitempty"`
	Project string `json:"project,omitempty"`

	usage Usage
}

// List returns the last runs to start, the latest first.
func List(ctx context.Context, store *history.Store, tenant string, limit int) ([]Run, error) {
	page, err := store.Sessions(ctx, history.SessionQuery{Filter: history.Filter{Tenant: tenant}, Sort: "started", Limit: limit})
	list := make([]Run, len(page.Sessions))
	for i := 0; err == nil && i < len(list); i++ {
		list[i], err = Summary(ctx, store, page.Sessions[i])
	}
	started := func(r Run) int64 { return *cmp.Or(r.StartedUnixNano, new(int64)) }
	slices.SortStableFunc(list, func(a, b Run) int { return cmp.Compare(started(b), started(a)) })
	return list, err
}

var stoppedReasons = map[history.Status]string{history.Success: "completed", history.Failure: "error", history.Timeout: "timeout"}

// Summary takes from the root span what that states, and works out the rest,
// so that a run is described before it ends.
func Summary(ctx context.Context, store *history.Store, session history.Session) (Run, error) {
	scope, t := history.Scope{Session: &session}, tally{Run: Run{TraceID: session.ID, Host: session.Host}, tools: map[string]bool{}}
	if err := store.EachOutlined(ctx, history.Outline{Scope: scope, Mentions: []string{`"span":`}}, t.add); err != nil {
		return Run{}, err
	}
	facts, err := store.RunFacts(ctx, session)
	if err != nil {
		return Run{}, err
	}
	run, root := t.Run, sent(t.root).Attrs
	if run.usage, err = TokenUsage(ctx, store, scope); err != nil {
		return Run{}, err
	}
	run.Task = textOrNil(cmp.Or(root.Text("agent.task"), session.Title, facts.FirstPrompt))
	run.Model = textOrNil(cmp.Or(root.Text("llm.model"), session.Model, facts.FirstModel))
	run.StoppedReason = textOrNil(cmp.Or(root.Text("agent.stopped_reason"), stoppedReasons[session.Status]))
	run.Source, run.ToolsUsed = textOrNil(facts.Source), append([]string{}, slices.Sorted(maps.Keys(t.tools))...)
	if session.Agent != event.Traced {
		run.Agent, run.Project = session.Agent, text(session.Project)
		// Its last reply is no span.
		t.reach(session.ReachedAt.Time())
	}
	if run.StartedUnixNano = unixNano(t.start); run.StartedUnixNano != nil {
		run.DurationMs = new(millis(t.end.Sub(t.start)))
	}
	run.setSpending(root)
	return run, nil
}

func (r *Run) setSpending(root event.Attributes) {
	r.LLMCalls = r.usage.LLMCalls
	if r.LLMCalls > r.usage.UnmeasuredCalls {
		r.InputTokens, r.OutputTokens = new(r.usage.InputTokens), new(r.usage.OutputTokens)
	}
	if r.LLMCalls > 0 {
		r.CostUSD = r.usage.CostUSD
	}
	if n, ok := number(root, "agent.usage.input_tokens"); ok {
		r.InputTokens = new(int64(n))
	}
	if n, ok := number(root, "agent.usage.output_tokens"); ok {
		r.OutputTokens = new(int64(n))
	}
	// A root says zero also for what it could not price.
	if cost, ok := number(root, "agent.cost_usd"); ok && cost > 0 && !r.usage.disowned {
		r.CostUSD = &cost
	}
}

type tally struct {
	Run
	tools      map[string]bool
	start, end time.Time
	root       event.Record
}

func (t *tally) add(step history.Step) {
	t.Spans++
	if step.Kind == event.KindToolCall {
		t.ToolCalls++
		if len(t.tools) < maxToolsUsed {
			t.tools[text(cmp.Or(step.Name, "?"))] = true
		}
	}
	for _, d := range decisionsOf(step.Record) {
		if d.byPerson {
			t.HumanDecisions++
		}
		if d.denies() {
			t.Denials++
		}
	}
	if start := startOf(step.Record); !start.IsZero() && (t.start.IsZero() || start.Before(t.start)) {
		t.start = start
	}
	t.reach(step.Time())
	if step.Span != nil && (t.root.Span == nil || outranks(step.Record, t.root)) {
		t.root = step.Record
	}
}

func (t *tally) reach(at time.Time) {
	if at.After(t.end) {
		t.end = at
	}
}

// outranks prefers a span with no parent as the root, then the first to start, then the last to end.
func outranks(a, b event.Record) bool {
	if (a.Span.Parent == "") != (b.Span.Parent == "") {
		return a.Span.Parent == ""
	}
	return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End)) < 0
}
