package provider

import "github.com/agent-monitor-proxy/amp/bus/event"

// A Response is what is known of a provider's answer.
type Response struct {
	// ID is the response's own, and RequestID is from its headers.
	ID, RequestID string
	// Call has the protocol's vendor as its Provider: a caller who knows
	// better replaces it. Tokens is nil until there is usage.
	Call event.ModelCall
	// Advice is the calls that the provider made on the way, to an advisor
	// model or to compact the history. They are billed on top of Call.
	Advice []Advice
	// Text is the start of the reply, without the model's thinking.
	Text string
	// ToolCalls are the calls that the client is to run.
	ToolCalls []ToolCall
	// Stop is empty if the response failed or was cut.
	Stop Stop
	// Error is the provider's message, for a failed status or within a stream.
	Error string
	Quota *event.Quota
	// Skipped counts the events that were too large to read.
	Skipped int
}

// Advice is a call within another, with the ID that its record takes.
type Advice struct {
	ID   string
	Call event.ModelCall
}

// A ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is empty where the protocol gives none.
	ID, Name string
	// Input is the start of the arguments: JSON, unless the tool takes text.
	Input string
	// Summary is the argument by which a person would know the call.
	Summary string
}

// Stop is why a model stopped.
type Stop string

// The reasons to stop.
const (
	EndTurn   Stop = "end_turn"
	ToolUse   Stop = "tool_use"
	MaxTokens Stop = "max_tokens"
	Refusal   Stop = "refusal"
	// Paused means that the client is to ask again for the rest of the turn.
	Paused Stop = "paused"
)
