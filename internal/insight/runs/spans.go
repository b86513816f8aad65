package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// A Span is what lists say of any.
type Span struct {
	Ref
	Name       string   `json:"name"`
	DurationMs *float64 `json:"duration_ms"`
	Tool       *string  `json:"tool"`
	// Input is the command, path or pattern of a tool call, where that is known.
	Input string `json:"input,omitempty"`
}

func spanOf(r event.Record) Span {
	return Span{Ref: refOf(r), Name: nameOf(r), DurationMs: durationOf(r), Tool: toolOf(r), Input: text(inputOf(r))}
}

// An Ending is how a span went.
type Ending struct {
	Status       string   `json:"status"`
	ResultStatus *string  `json:"result_status"`
	Events       []string `json:"events"`
}

func endingOf(r event.Record) Ending { return Ending{statusOf(r), resultOf(r), eventsOf(r)} }

// A Failure is a span or a turn that failed.
type Failure struct {
	Span
	Ending
	Detail *string `json:"detail"`
}

// Failures returns the latest, the last to start first.
func Failures(ctx context.Context, store *history.Store, scope history.Scope, limit int) ([]Failure, error) {
	steps, err := store.Failures(ctx, scope, limit+tieSlack)
	slices.Reverse(steps)
	sortByStart(steps)
	failures := []Failure{}
	for _, step := range slices.Backward(steps[max(0, len(steps)-limit):]) {
		failures = append(failures, Failure{spanOf(step.Record), endingOf(step.Record), detailOf(step.Record)})
	}
	return failures, err
}

// tieSlack is how many more steps are read than shown, since history does not order those of one millisecond.
const tieSlack = 16

// Slowest returns the model and tool calls that took longest. Within one trace
// other spans count too, unless they enclose any: those would always come first.
func Slowest(ctx context.Context, store *history.Store, scope history.Scope, k int) ([]Span, error) {
	steps, err := store.SlowestCalls(ctx, scope, k)
	if err == nil && scope.Session != nil && scope.Session.Agent == event.Traced {
		var others []history.Step
		others, err = timedLeaves(ctx, store, scope)
		steps = append(steps, others...)
	}
	slices.SortStableFunc(steps, func(a, b history.Step) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) })
	spans := []Span{}
	for _, step := range steps[:min(k, len(steps))] {
		spans = append(spans, spanOf(step.Record))
	}
	return spans, err
}

// timedLeaves returns a trace's spans that are no calls and no parents, without their attributes.
func timedLeaves(ctx context.Context, store *history.Store, scope history.Scope) (steps []history.Step, err error) {
	parents := map[string]bool{}
	err = store.EachOutlined(ctx, history.Outline{Scope: scope, Mentions: []string{`"span":`}}, func(step history.Step) {
		parents[sent(step.Record).Parent] = true
		if _, timed := took(step.Record); timed && step.Kind == event.KindSpan {
			step.Span = &event.Span{ID: sent(step.Record).ID, Name: sent(step.Record).Name}
			steps = append(steps, step)
		}
	})
	return slices.DeleteFunc(steps, func(step history.Step) bool { return parents[step.Span.ID] }), err
}

// Latest is the cursor that asks for the spans that arrived last.
const Latest = "latest"

// An ActivityPage is spans in the order of their arrival.
type ActivityPage struct {
	NextCursor *string    `json:"next_cursor"`
	Count      int        `json:"count"`
	Spans      []Activity `json:"spans"`
}

// An Activity is a span that has arrived or changed.
type Activity struct {
	Span
	StartUnixNano *int64 `json:"start_unix_nano"`
	Ending
	Error *string `json:"error"`
}

// RecentActivity returns what came after a cursor, or from the first span if that is empty.
func RecentActivity(ctx context.Context, store *history.Store, scope history.Scope, cursor string, limit int) (ActivityPage, error) {
	var (
		page  = ActivityPage{Spans: []Activity{}}
		steps []history.Step
		after history.Arrival
		err   error
	)
	if cursor != "" && cursor != Latest {
		if after, err = history.ParseArrival(cursor); err != nil {
			return page, err
		}
		page.NextCursor = &cursor
	}
	if cursor == Latest {
		steps, err = store.LastSteps(ctx, scope, limit)
	} else {
		steps, err = store.StepsAfter(ctx, scope, after, limit)
	}
	for _, step := range steps {
		r := step.Record
		page.Spans = append(page.Spans, Activity{spanOf(r), unixNano(startOf(r)), endingOf(r), detailOf(r)})
		page.NextCursor, page.Count = new(step.Arrival.String()), len(page.Spans)
	}
	return page, err
}
