package follow

import (
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// TokenPaths says where a usage object has its counts. One that it lacks is left empty.
type TokenPaths struct{ Input, Output, CacheRead, CacheWrite, Reasoning string }

// Read returns the counts as the agent wrote them, for the caller to make
// disjoint. It is nil if they are not [Counted], or are the zeros that agents
// write where a provider gave no usage.
func (p TokenPaths) Read(usage gjson.Result) *event.Tokens {
	count := func(path string) int64 { return max(0, usage.Get(path).Int()) }
	used := event.Tokens{
		Input: count(p.Input), Output: count(p.Output), Reasoning: count(p.Reasoning),
		CacheRead: count(p.CacheRead), CacheWrite: count(p.CacheWrite),
	}
	if used == (event.Tokens{}) || !Counted(usage, p.Input, p.Output, p.CacheRead, p.CacheWrite) {
		return nil
	}
	return &used
}

// Counted reports whether a usage object says what was used: input and output
// are counts, and so is each of the other fields that it has. A null is no zero.
func Counted(usage gjson.Result, input, output string, others ...string) bool {
	isCount := func(r gjson.Result) bool { return r.Type == gjson.Number && r.Num >= 0 }
	for _, name := range others {
		if r := usage.Get(name); r.Exists() && !isCount(r) {
			return false
		}
	}
	return isCount(usage.Get(input)) && isCount(usage.Get(output))
}
