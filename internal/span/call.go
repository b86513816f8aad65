package span

import (
	"math"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// maxCount is more tokens than any call has, and few enough that no sum overflows.
const maxCount = 10_000_000_000

func (s Span) responseID() string { return responseid.Key(s.Attrs.Text(responseIDNames...)) }

func (s Span) modelCall() *event.ModelCall {
	return &event.ModelCall{
		Provider:    s.provider(),
		Model:       s.Attrs.Text(modelNames...),
		Tokens:      s.tokens(),
		Purpose:     s.Attrs.Text("llm.kind"),
		ServiceTier: s.Attrs.Text(tierNames...),
	}
}

// provider leaves out the API that the Vercel AI SDK adds, as in "openai.chat".
func (s Span) provider() string {
	name := strings.ToLower(s.Attrs.Text(providerNames...))
	if s.Attrs.Text("ai.model.provider") != "" {
		name, _, _ = strings.Cut(name, ".")
	}
	return name
}

// tokens takes the cache out of the prompt, which by the conventions includes
// it. A prompt smaller than its cache shows a sender that has done so already.
func (s Span) tokens() *event.Tokens {
	given := false
	count := func(names []string) int64 {
		for _, name := range names {
			if n, err := strconv.ParseFloat(s.Attrs.Text(name), 64); err == nil && n >= 0 && n <= maxCount && n == math.Trunc(n) {
				given = true
				return int64(n)
			}
		}
		return 0
	}
	t := event.Tokens{
		Input: count(promptNames), CacheRead: count(cacheReadNames), CacheWrite: count(cacheWriteNames),
		Output: count(outputNames), Reasoning: count(reasoningNames),
	}
	if !given {
		return nil
	}
	if cached := t.CacheRead + t.CacheWrite; cached <= t.Input {
		t.Input -= cached
	}
	if t.Reasoning > t.Output {
		t.Output += t.Reasoning
	}
	return &t
}
