package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxText is past all that amp keeps of a tool call, so that amp still redacts before the cut that shows.
const maxText = 256 << 10

const maxID = 128

const typeModel, typeTool, typeStep = "llm", "tool", "system"

// spanIn is a span as /v1/ingest takes it.
type spanIn struct {
	TraceID      string           `json:"traceId"`
	SpanID       string           `json:"spanId"`
	ParentSpanID string           `json:"parentSpanId,omitempty"`
	Type         string           `json:"type"`
	Name         string           `json:"name,omitempty"`
	Status       string           `json:"status,omitempty"`
	StartedAt    time.Time        `json:"startedAt,omitzero"`
	EndedAt      time.Time        `json:"endedAt,omitzero"`
	Attributes   event.Attributes `json:"attributes,omitempty"`

	Provider   string `json:"provider,omitempty"`
	Model      string `json:"model,omitempty"`
	ResponseID string `json:"responseId,omitempty"`
	// usage is nil where it is unknown, which is not zero.
	*usage

	ToolName          string          `json:"toolName,omitempty"`
	ToolInputHash     string          `json:"toolInputHash,omitempty"`
	ToolInputPreview  json.RawMessage `json:"toolInputPreview,omitempty"`
	ToolOutputPreview json.RawMessage `json:"toolOutputPreview,omitempty"`
	ToolOutputStatus  string          `json:"toolOutputStatus,omitempty"`
}

type usage struct {
	InputTokens      int64 `json:"inputTokens"`
	CacheReadTokens  int64 `json:"cacheReadTokens,omitempty"`
	CacheWriteTokens int64 `json:"cacheWriteTokens,omitempty"`
	OutputTokens     int64 `json:"outputTokens"`
}

func stepSpan(name string) spanIn { return spanIn{Type: typeStep, Name: name} }

func modelSpan(provider, model string) spanIn {
	return spanIn{Type: typeModel, Name: model, Provider: provider, Model: model}
}

func toolSpan(name string, input any) spanIn {
	s := spanIn{Type: typeTool, Name: name, ToolName: name, ToolOutputStatus: "pending"}
	s.ToolInputPreview, s.ToolInputHash = preview("input", input)
	return s
}

func (s *spanIn) set(name string, value any) {
	if s.Attributes == nil {
		s.Attributes = event.Attributes{}
	}
	s.Attributes[name] = encode(value)
}

func (s *spanIn) setTokens(t event.Tokens) {
	s.usage = &usage{InputTokens: t.Input, CacheReadTokens: t.CacheRead, CacheWriteTokens: t.CacheWrite, OutputTokens: t.Output}
}

func (s *spanIn) finish(at time.Time, err error) {
	s.EndedAt, s.Status = at, "ok"
	toolStatus := "success"
	if err != nil {
		s.Status, toolStatus = "error", "error"
		s.set("errorMessage", cut(err.Error()))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		toolStatus = "timeout"
	}
	if s.Type == typeTool {
		s.ToolOutputStatus = toolStatus
	}
}

// preview makes an object of a value, as the API wants: any other goes under
// name. One that has to be cut comes with a hash, so that two which differ only
// past the cut are not taken for a loop.
func preview(name string, value any) (object json.RawMessage, hash string) {
	if value == nil {
		return nil, ""
	}
	data := encode(value)
	if len(data) > maxText {
		text, ok := value.(string)
		if !ok {
			text = string(data)
		}
		return encode(map[string]string{name: cut(text)}), digest(data)
	}
	if data[0] == '{' {
		return data, ""
	}
	return encode(map[string]json.RawMessage{name: data}), ""
}

// encode does not fail, since a span is worth more than one of its values.
func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		return encode(err.Error())
	}
	return data
}

func digest(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

func cut(text string) string { return text[:min(len(text), maxText)] }
