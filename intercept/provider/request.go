package provider

// A Request is what is new in a call to a model.
type Request struct {
	Model string
	// Prompt is the start of a person's text, if the request ends with one.
	Prompt string
	// Results are the tool results that follow the model's last answer.
	Results []ToolResult
	// Warmup marks a request that asks for no output.
	Warmup bool
	// Compaction marks a request that the protocol says is to shorten the history.
	Compaction bool
}

// A ToolResult is what a tool gave back.
type ToolResult struct {
	// ID is the [ToolCall]'s. Protocols without ids give the Name.
	ID, Name string
	// Output is the start of the result's text.
	Output string
	// Failed is only known where the protocol has a mark for it.
	Failed bool
}

// DecodeRequest reads a request's plain body, or a WebSocket message.
func DecodeRequest(p Protocol, path string, body []byte) Request { return Request{} }
