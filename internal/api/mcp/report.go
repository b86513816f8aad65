package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/report"
)

// reportTools let an agent tell of its own work, as the telemetry API does.
func reportTools() []tool {
	return []tool{
		newTool(groupReport, "report_progress",
			"Record one step of your work as a span of a trace. Use it after each step, if you were asked to report. "+
				"The first span starts the trace. The answer has the sessionId for report_result.", reportProgress),
		newTool(groupReport, "report_result",
			"End a trace that you reported, with its outcome. Use it once, when the task is done or given up.", reportResult),
		newTool(groupReport, "report_error",
			"Record an error in a trace, without ending it. Use it for a failure that belongs to no step that you report.", reportError),
	}
}

type spanIDs struct {
	TraceID string `json:"traceId" jsonschema:"Your own name for the task, the same in all its reports" schema:"'minLength':1,'maxLength':128"`
	SpanID  string `json:"spanId" jsonschema:"Your own name for this step. A second report under it adds to the first" schema:"'minLength':1,'maxLength':128"`
}

type progressArgs struct {
	spanIDs
	Type              string         `json:"type" schema:"'enum':['llm','tool','system']"`
	ParentSpanID      string         `json:"parentSpanId,omitempty"`
	Name              string         `json:"name,omitempty"`
	Task              string         `json:"task,omitempty" jsonschema:"What the whole trace is for. Once is enough"`
	Model             string         `json:"model,omitempty"`
	Provider          string         `json:"provider,omitempty"`
	InputTokens       *int64         `json:"inputTokens,omitempty" jsonschema:"Leave out a count that you do not know" schema:"'minimum':0,'maximum':1e10"`
	OutputTokens      *int64         `json:"outputTokens,omitempty" schema:"'minimum':0,'maximum':1e10"`
	DurationMs        *float64       `json:"durationMs,omitempty" schema:"'minimum':0,'maximum':3e10"`
	Status            string         `json:"status,omitempty" jsonschema:"ok (the default) or error"`
	ToolName          string         `json:"toolName,omitempty"`
	ToolInputPreview  map[string]any `json:"toolInputPreview,omitempty" jsonschema:"The tool's arguments, by which amp notices a loop"`
	ToolOutputPreview map[string]any `json:"toolOutputPreview,omitempty" jsonschema:"Its result or error, in short"`
	ToolOutputStatus  string         `json:"toolOutputStatus,omitempty" jsonschema:"success (the default), error, timeout or hallucination"`
}

func reportProgress(ctx context.Context, c call, args progressArgs) (any, error) {
	var meta map[string]any
	if args.Task != "" {
		meta = map[string]any{"task": args.Task}
	}
	return c.reportSpan(ctx, report.Span{
		TraceID: args.TraceID, SpanID: args.SpanID, Type: args.Type, ParentSpanID: args.ParentSpanID, Name: args.Name,
		Model: args.Model, Provider: args.Provider, InputTokens: args.InputTokens, OutputTokens: args.OutputTokens,
		DurationMs: args.DurationMs, Status: args.Status, ToolName: args.ToolName, ToolOutputStatus: args.ToolOutputStatus,
		ToolInputPreview: args.ToolInputPreview, ToolOutputPreview: args.ToolOutputPreview,
	}, meta)
}

type errorArgs struct {
	spanIDs
	ErrorType    string         `json:"errorType" jsonschema:"A short name for its kind, such as rate_limit" schema:"'minLength':1"`
	ErrorMessage string         `json:"errorMessage"`
	Severity     string         `json:"severity,omitempty" schema:"'default':'error','enum':['warning','error','critical']"`
	Context      map[string]any `json:"context,omitempty" jsonschema:"Further facts"`
}

func reportError(ctx context.Context, c call, args errorArgs) (any, error) {
	attributes := map[string]any{}
	maps.Copy(attributes, args.Context)
	attributes["errorType"], attributes["errorMessage"], attributes["severity"] = args.ErrorType, args.ErrorMessage, args.Severity
	return c.reportSpan(ctx, report.Span{
		TraceID: args.TraceID, SpanID: args.SpanID, Type: report.TypeSystem, Name: "error:" + args.ErrorType, Status: "error", Attributes: attributes,
	}, nil)
}

func (c call) sender() report.Sender {
	return report.Sender{Tenant: c.Tenant, Verified: c.Verified, HaltsOnLoop: c.HaltsOnLoop}
}

func (c call) reportSpan(ctx context.Context, s report.Span, meta map[string]any) (string, error) {
	submissions, err := report.Spans(c.sender(), []report.Span{s}, meta, time.Now())
	if err != nil {
		return "", err
	}
	if err := c.amp.Ingest(ctx, submissions...); err != nil {
		return "", fmt.Errorf("the span was not stored, and may be sent again: %w", err)
	}
	trace := c.sender().Session(s.TraceID)
	return fmt.Sprintf("Recorded span %q of trace %q (sessionId: %s).%s", s.SpanID, s.TraceID, history.UUID(trace), c.wordFor(ctx, trace)), nil
}

// wordFor tells of a hold or a hint. An agent that only reports has no other way to learn of one.
func (c call) wordFor(ctx context.Context, trace event.Session) string {
	switch intervention, err := c.amp.Intervention(ctx, trace); {
	case err != nil: // The span is stored, and the next report asks again.
	case intervention.Status == "pending":
		return " amp has halted this trace: stop, and wait for your operator."
	case intervention.Hint != "":
		return fmt.Sprintf(" Your operator says: %q", intervention.Hint)
	}
	return ""
}

type resultArgs struct {
	SessionID    string         `json:"sessionId" jsonschema:"What report_progress answered with, or the whole traceId" schema:"'minLength':1,'maxLength':128"`
	Status       string         `json:"status" schema:"'enum':['success','failure','timeout']"`
	ErrorMessage string         `json:"errorMessage,omitempty"`
	Metadata     map[string]any `json:"metadata,omitempty"`
}

func reportResult(ctx context.Context, c call, args resultArgs) (any, error) {
	trace, err := c.traceToEnd(ctx, args.SessionID)
	if err != nil {
		return nil, err
	}
	end, err := report.End(c.sender(), trace.Name(), args.Status, args.ErrorMessage, args.Metadata, time.Now())
	if err != nil {
		return nil, err
	}
	if err := c.amp.Ingest(ctx, end); err != nil {
		return nil, fmt.Errorf("the result was not stored, and may be sent again: %w", err)
	}
	return fmt.Sprintf("Ended trace %q with %s (sessionId: %s).", trace.ID, args.Status, trace.UUID), nil
}

// traceToEnd takes no prefix: "run-1" must not end "run-12". A trace id names
// the caller's own trace, so the owner ends a tenant's by its UUID alone.
func (c call) traceToEnd(ctx context.Context, id string) (history.Session, error) {
	if c.amp.Keeper == nil {
		return history.Session{}, keeper.ErrOff
	}
	store, err := c.amp.Keeper.Store(ctx)
	if err != nil {
		return history.Session{}, err
	}
	for _, uuid := range []string{history.UUID(c.sender().Session(id)), id} {
		found, err := store.FindSession(ctx, c.Tenant, uuid)
		if _, ambiguous := errors.AsType[*history.AmbiguousError](err); err != nil && !ambiguous && !errors.Is(err, history.ErrNotFound) {
			return history.Session{}, err
		}
		if found.UUID == uuid && found.Agent == event.Traced && (c.Verified || found.Tenant == "") {
			return found, nil
		}
	}
	return history.Session{}, fmt.Errorf("you have reported no trace with the sessionId or traceId %q: report_progress starts one", id)
}
