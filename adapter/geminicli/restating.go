package geminicli

import (
	"strings"
	"time"
)

// burstTime bounds how long the writing of a replaced conversation can take.
const burstTime = 2 * time.Second

// restating tells prompts from their copies. When the agent compacts or loads
// a conversation it writes the messages that it keeps again, under new ids, and
// then removes the old ones.
type restating struct {
	// Reloaded lasts from a resume or compaction to the next update of the
	// session's time. Such an update follows a prompt at once, and never a copy.
	Reloaded bool
	// Held is the user message that waits for that update.
	Held prompt

	// Context is the id of the message that opens the conversation. Another
	// one begins a burst of copies, each of which does have an update.
	Context    string
	BurstUntil time.Time
}

func (r *restating) context(id string, at time.Time) {
	if r.Context != "" && r.Context != id {
		r.BurstUntil = at.Add(burstTime)
	}
	r.Context = strings.Clone(id)
}

// endRestating reports whether copies were being written.
func (p *parser) endRestating() bool {
	was := p.Reloaded || p.At.Before(p.BurstUntil)
	p.restating = restating{Context: p.Context}
	return was
}

func (p *parser) confirmHeld() {
	if p.Held.ID != "" {
		p.beginTurn(p.Held)
	}
	p.Reloaded, p.Held = false, prompt{}
}
