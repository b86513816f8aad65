package rawlog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// usage is a checkpoint's. Prompt includes what the cache read and wrote.
type usage struct {
	Model      string `json:"model,omitempty"`
	Prompt     int64  `json:"prompt_tokens"`
	Completion int64  `json:"completion_tokens"`
	Total      int64  `json:"total_tokens"`
	CacheRead  int64  `json:"cache_read_tokens,omitempty"`
	CacheWrite int64  `json:"cache_write_tokens,omitempty"`
}

// maxCount is more tokens than any log has, and few enough that no sum overflows.
const maxCount = 1 << 40

type counters map[string]int64

// usage converts both conventions: OpenAI's cached input is part of its input, and Anthropic's is beside it.
func (c counters) usage() usage {
	read, written := c["cache_read_input_tokens"], c["cache_creation_input_tokens"]
	u := usage{
		Prompt:     cmp.Or(c["input_tokens"], c["prompt_tokens"]) + read + written,
		Completion: cmp.Or(c["output_tokens"], c["completion_tokens"]),
		CacheRead:  cmp.Or(read, c["cached_input_tokens"]),
		CacheWrite: written,
	}
	u.Total = max(c["total_tokens"], u.Prompt+u.Completion)
	return u
}

func (u usage) minus(before usage) usage {
	return usage{
		Prompt: max(u.Prompt-before.Prompt, 0), Completion: max(u.Completion-before.Completion, 0), Total: max(u.Total-before.Total, 0),
		CacheRead: max(u.CacheRead-before.CacheRead, 0), CacheWrite: max(u.CacheWrite-before.CacheWrite, 0),
	}
}

func usageOfObject(object gjson.Result) usage {
	found := counters{}
	for name, value := range object.ForEach {
		found[name.Str] = min(max(value.Int(), 0), maxCount)
	}
	return found.usage()
}

var counter = regexp.MustCompile(`(?i)\b(\w+_tokens)"?\s*[=:]\s*(\d{1,3}(?:,\d{3}){1,3}\b|\d{1,12}\b)`)

func usageOfText(text string) usage {
	found := counters{}
	for _, match := range counter.FindAllStringSubmatch(text, -1) {
		found[strings.ToLower(match[1])], _ = strconv.ParseInt(strings.ReplaceAll(match[2], ",", ""), 10, 64) // It has 12 digits at most.
	}
	return found.usage()
}
