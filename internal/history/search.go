package history

import (
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A SearchQuery looks for Text in prompts, replies and commands.
type SearchQuery struct {
	Filter
	// Text is words and quoted phrases, of which a hit has all.
	Text string
	// Kind is empty for any.
	Kind   event.Kind
	Limit  int
	Cursor string
}

// A SearchPage is hits, newest first. Next is empty on the last page.
type SearchPage struct {
	Hits []Hit  `json:"hits"`
	Next string `json:"next,omitempty"`
}

// A Hit is one record that a search found.
type Hit struct {
	Session  string       `json:"session"`
	Subagent string       `json:"subagent,omitempty"`
	Agent    string       `json:"agent"`
	Project  string       `json:"project"`
	Time     event.Millis `json:"time"`
	Kind     event.Kind   `json:"kind"`
	// ID is the record's, and Name the tool's.
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Snippet is one line of plain text, and Matches its parts that matched, in order.
	Snippet string  `json:"snippet"`
	Matches []Match `json:"matches"`
}

// A Match is []rune(snippet)[Start:End].
type Match struct {
	Start int `json:"start"`
	End   int `json:"end"`
}
