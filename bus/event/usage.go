package event

// Tokens is the usage of one model call. Input, CacheRead, CacheWrite and
// Output are disjoint, whatever the provider's own convention.
type Tokens struct {
	// Input is the part of the prompt that touched no cache.
	Input      int64 `json:"input,omitempty"`
	CacheRead  int64 `json:"cacheRead,omitempty"`
	CacheWrite int64 `json:"cacheWrite,omitempty"`
	// CacheWrite1h is the part of CacheWrite that is kept for an hour. The
	// rest is kept for five minutes.
	CacheWrite1h int64 `json:"cacheWrite1h,omitempty"`
	Output       int64 `json:"output,omitempty"`
	// Reasoning is the part of Output that the model spent thinking.
	Reasoning int64 `json:"reasoning,omitempty"`
}

// Prompt is all that the model read, cached or not.
func (t Tokens) Prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// Total is all that the model read and wrote.
func (t Tokens) Total() int64 { return t.Prompt() + t.Output }

// Plus returns the sum of t and u.
func (t Tokens) Plus(u Tokens) Tokens { return t.plusTimes(u, 1) }

// Minus returns t without u.
func (t Tokens) Minus(u Tokens) Tokens { return t.plusTimes(u, -1) }

func (t Tokens) plusTimes(u Tokens, n int64) Tokens {
	return Tokens{
		Input:        t.Input + n*u.Input,
		CacheRead:    t.CacheRead + n*u.CacheRead,
		CacheWrite:   t.CacheWrite + n*u.CacheWrite,
		CacheWrite1h: t.CacheWrite1h + n*u.CacheWrite1h,
		Output:       t.Output + n*u.Output,
		Reasoning:    t.Reasoning + n*u.Reasoning,
	}
}

// Usage returns t as amp's API shows it, with no cost.
func (t Tokens) Usage() Usage {
	return Usage{
		InputTokens:      t.Input,
		CacheReadTokens:  t.CacheRead,
		CacheWriteTokens: t.CacheWrite,
		OutputTokens:     t.Output,
		ReasoningTokens:  t.Reasoning,
		TotalTokens:      t.Total(),
	}
}

// Bucket returns t in the shape of Agent Monitor Proxy 0.2.
func (t Tokens) Bucket() Bucket {
	return Bucket{
		PromptTokens:       t.Prompt(),
		CompletionTokens:   t.Output,
		TotalTokens:        t.Total(),
		CachedPromptTokens: t.CacheRead,
		ReasoningTokens:    t.Reasoning,
	}
}

// Usage is tokens and their cost, wherever amp's API shows them.
type Usage struct {
	// InputTokens is uncached input.
	InputTokens      int64 `json:"inputTokens"`
	CacheReadTokens  int64 `json:"cacheReadTokens"`
	CacheWriteTokens int64 `json:"cacheWriteTokens"`
	OutputTokens     int64 `json:"outputTokens"`
	// ReasoningTokens is part of OutputTokens.
	ReasoningTokens int64 `json:"reasoningTokens"`
	// TotalTokens is the first four summed.
	TotalTokens int64 `json:"totalTokens"`
	// CostUSD is an estimate at API prices, or nil when nothing could be priced.
	CostUSD *float64 `json:"costUsd"`
	// CostKnown is false when CostUSD leaves out any call.
	CostKnown bool `json:"costKnown"`
}

// Bucket is tokens as prompt and completion.
type Bucket struct {
	// PromptTokens includes cache reads and writes.
	PromptTokens       int64  `json:"promptTokens"`
	CompletionTokens   int64  `json:"completionTokens"`
	TotalTokens        int64  `json:"totalTokens"`
	CachedPromptTokens int64  `json:"cachedPromptTokens,omitempty"`
	ReasoningTokens    int64  `json:"reasoningTokens,omitempty"`
	UpdatedAt          Millis `json:"updatedAt,omitempty"`
}
