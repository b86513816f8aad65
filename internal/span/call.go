package span

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// maxCount is more tokens than any call has, and few enough that no sum overflows.
const maxCount = 10_000_000_000

func (s Span) responseID() string {
	id := s.Attrs.Text(responseIDNames...)
	// OpenInference gives it only within the whole response. The model's own
	// words may be there instead, and be JSON with an id too.
	if output := s.Attrs.Text("output.value"); id == "" && gjson.Get(output, "usage").IsObject() && gjson.Get(output, "model").Exists() {
		id = gjson.Get(output, "id").Str
	}
	return responseid.Key(id)
}

func (s Span) modelCall() *event.ModelCall {
	searches, known := parseCount(s.Attrs.Text("amp.usage.web_searches"))
	if !known {
		searches = 0
	}
	return &event.ModelCall{
		Provider:    s.provider(),
		Model:       s.Attrs.Text(modelNames...),
		Tokens:      s.tokens(),
		Purpose:     s.Attrs.Text("llm.kind", "amp.purpose"),
		ServiceTier: s.Attrs.Text(tierNames...),
		Speed:       s.Attrs.Text("amp.speed"),
		Region:      s.Attrs.Text("amp.region"),
		WebSearches: searches,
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
			if n, ok := parseCount(s.Attrs.Text(name)); ok {
				given = true
				return n
			}
		}
		return 0
	}
	t := event.Tokens{
		Input: count(promptNames), CacheRead: count(cacheReadNames), CacheWrite: count(cacheWriteNames),
		Output: count(outputNames), Reasoning: count(reasoningNames),
	}
	t.CacheWrite1h = min(t.CacheWrite, count([]string{"amp.usage.cache_creation_1h.input_tokens"}))
	if !given {
		return nil
	}
	if cached := t.CacheRead + t.CacheWrite; cached <= t.Input {
		t.Input -= cached
	}
	if t.Reasoning > t.Output {
		t.Output += t.Reasoning
	}
	s.takeAnthropicUsage(&t)
	return &t
}

// takeAnthropicUsage reads the provider's own counts, which the Vercel AI SDK
// passes on. Its version 5 tells of the cache nowhere else, and leaves it out of the prompt.
func (s Span) takeAnthropicUsage(t *event.Tokens) {
	usage := gjson.Get(s.Attrs.Text("ai.response.providerMetadata"), "anthropic.usage")
	take := func(into *int64, path string) {
		if n, ok := parseCount(usage.Get(path).Raw); ok {
			*into = max(*into, n)
		}
	}
	take(&t.Input, "input_tokens")
	take(&t.CacheRead, "cache_read_input_tokens")
	take(&t.CacheWrite, "cache_creation_input_tokens")
	take(&t.CacheWrite1h, "cache_creation.ephemeral_1h_input_tokens")
}

func parseCount(text string) (int64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return int64(n), err == nil && n >= 0 && n <= maxCount && n == math.Trunc(n)
}
