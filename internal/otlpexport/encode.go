package otlpexport

import (
	"cmp"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// sessionAttribute is on the resource of every span that amp makes.
const sessionAttribute = "amp.session.uuid"

// providerNames has the conventions' names, where amp's differ.
var providerNames = map[string]string{"google": "gcp.gen_ai", "xai": "x_ai", "mistral": "mistral_ai", "bedrock": "aws.bedrock"}

// JSON returns a whole session as one OTLP export, from its records in time order.
func JSON(session history.Session, records []history.TimelineRecord, text Text) ([]byte, error) {
	describedFirst := func(yield func(record, error) bool) {
		for _, describing := range []bool{true, false} {
			for _, r := range records {
				if (r.Kind == event.KindSession) == describing && !yield(record{TimelineRecord: r}, nil) {
					return
				}
			}
		}
	}
	var spans []*span
	for t := range turns(session, describedFirst, text) {
		spans = append(spans, t.spans()...)
	}
	return new(ptrace.JSONMarshaler).MarshalTraces(encode(session, spans))
}

func encode(session history.Session, spans []*span) ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	a := attributes{resource.Resource().Attributes()}
	a.text("service.name", "amp")
	a.text("host.name", session.Host)
	a.text(sessionAttribute, session.UUID)
	a.text("amp.agent", session.Agent)
	a.text("amp.tenant", session.Tenant)
	a.text("amp.project", session.Project)
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName("github.com/agent-monitor-proxy/amp")
	for _, s := range spans {
		s.encode(session, scope.Spans().AppendEmpty())
	}
	return traces
}

func (s *span) encode(session history.Session, out ptrace.Span) {
	out.SetTraceID(s.trace)
	out.SetSpanID(s.id)
	out.SetParentSpanID(s.parent)
	out.SetStartTimestamp(pcommon.NewTimestampFromTime(s.start))
	out.SetEndTimestamp(pcommon.NewTimestampFromTime(s.end))
	out.SetKind(ptrace.SpanKindInternal)

	r, a := s.record, attributes{out.Attributes()}
	a.text("gen_ai.conversation.id", session.ID)
	a.text("amp.subagent", r.Subagent)
	operation, subject, failure := "", r.Name, r.Text
	switch {
	case s.agent != nil:
		operation, subject, failure = "invoke_agent", s.agent.name, s.agent.failure
		a.agent(session, s)
	case r.Kind == event.KindModelCall:
		operation, subject = "chat", r.Call.Model
		out.SetKind(ptrace.SpanKindClient)
		a.modelCall(r)
	case r.Kind == event.KindToolCall:
		operation = "execute_tool"
		a.toolCall(r)
	}
	a.text("gen_ai.operation.name", operation)
	out.SetName(valid(cmp.Or(strings.TrimSpace(operation+" "+subject), "span")))
	if !s.finished {
		a.PutBool("amp.unfinished", true)
	}
	if r.Failed() {
		out.Status().SetCode(ptrace.StatusCodeError)
		out.Status().SetMessage(valid(failure))
		if r.Outcome == "" || r.Outcome == event.Succeeded {
			r.Outcome = event.Failed
		}
		a.text("error.type", string(r.Outcome))
	}
}

// attributes leaves out what is not known.
type attributes struct{ pcommon.Map }

func (a attributes) text(name, value string) {
	if value != "" {
		a.PutStr(name, valid(value))
	}
}

func (a attributes) count(name string, n int64) {
	if n != 0 {
		a.PutInt(name, n)
	}
}

// valid mends what would have a receiver refuse the whole export.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func (a attributes) provider(name string) {
	a.text("gen_ai.provider.name", cmp.Or(providerNames[name], name, "unknown"))
}

// agent states no usage, so that a sum over all spans counts each token once.
func (a attributes) agent(session history.Session, s *span) {
	a.provider(s.agent.provider)
	a.text("gen_ai.agent.name", s.agent.name)
	a.text("gen_ai.request.model", s.agent.model)
	if s.record.Subagent == "" {
		a.text("gen_ai.agent.version", session.Version)
	}
	a.message("gen_ai.input.messages", map[string]any{"role": "user"}, s.record.Text)
	reason := "stop"
	if s.record.Failed() {
		reason = "error"
	}
	a.message("gen_ai.output.messages", map[string]any{"role": "assistant", "finish_reason": reason}, s.agent.reply)
}

func (a attributes) message(name string, message map[string]any, text string) {
	if text != "" {
		message["parts"] = []map[string]string{{"type": "text", "content": text}}
		encoded, _ := json.Marshal([]any{message}) // Strings always encode.
		a.text(name, string(encoded))
	}
}

func (a attributes) modelCall(r record) {
	call := r.Call
	a.provider(call.Provider)
	a.text("gen_ai.request.model", call.Model)
	a.text("gen_ai.response.model", call.Model)
	if !call.LocalID {
		a.text("gen_ai.response.id", r.ID)
	}
	if t := call.Tokens; t != nil {
		a.PutInt("gen_ai.usage.input_tokens", t.Prompt())
		a.PutInt("gen_ai.usage.output_tokens", t.Output)
		a.count("gen_ai.usage.cache_read.input_tokens", t.CacheRead)
		a.count("gen_ai.usage.cache_creation.input_tokens", t.CacheWrite)
		a.count("gen_ai.usage.reasoning.output_tokens", t.Reasoning)
		a.count("amp.usage.cache_creation_1h.input_tokens", t.CacheWrite1h)
	}
	if call.FirstToken > 0 {
		a.PutDouble("gen_ai.response.time_to_first_chunk", call.FirstToken.Seconds())
	}
	if r.CostUSD != nil {
		a.PutDouble("amp.cost_usd", *r.CostUSD)
	}
	a.count("amp.usage.web_searches", call.WebSearches)
	a.text("amp.purpose", call.Purpose)
	a.text("amp.service_tier", call.ServiceTier)
	a.text("amp.speed", call.Speed)
	a.text("amp.region", call.Region)
	a.text("vcs.ref.head.name", call.Branch)
}

func (a attributes) toolCall(r record) {
	a.text("gen_ai.tool.name", cmp.Or(r.Name, "unknown"))
	a.text("gen_ai.tool.call.id", r.ID)
	if r.Tool == nil {
		return
	}
	a.text("gen_ai.tool.call.arguments", r.Tool.Input)
	a.text("gen_ai.tool.call.result", r.Tool.Output)
	if r.Tool.ExitCode != nil {
		a.PutInt("process.exit.code", int64(*r.Tool.ExitCode))
	}
}
