package capture

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	// maxConversations and maxUnnamed limit what is remembered: the oldest goes.
	maxConversations = 256
	maxUnnamed       = 64
	// maxOpening limits the part of a prompt that is remembered.
	maxOpening = 256
)

// A conversation is what one call of an agent or subagent needs to know of the last.
type conversation struct {
	origin   adapter.Origin
	subagent string
	// opening is the start of the latest prompt.
	opening string
	// failed makes the same prompt again a retry.
	failed bool
	// unnamed are the pending tool calls that their protocol gave no id.
	unnamed []unnamedCall
}

type unnamedCall struct{ tool, id string }

// conversations holds the recent ones, the latest last.
type conversations struct {
	mu     sync.Mutex
	recent []*conversation
}

// update changes the caller's conversation, and makes it the latest.
func (cs *conversations) update(caller adapter.Caller, change func(*conversation)) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := &conversation{origin: caller.Origin, subagent: caller.Subagent}
	if i := slices.IndexFunc(cs.recent, func(old *conversation) bool {
		return old.origin == c.origin && old.subagent == c.subagent
	}); i >= 0 {
		c = cs.recent[i]
		cs.recent = slices.Delete(cs.recent, i, i+1)
	}
	cs.recent = append(cs.recent[max(0, len(cs.recent)+1-maxConversations):], c)
	change(c)
}

// causeOf returns the session that most likely caused a side call: of the same
// agent and run, the one whose prompt the body quotes most of, or else the latest.
func (cs *conversations) causeOf(side adapter.Origin, body []byte) (session string) {
	var candidates []conversation
	cs.mu.Lock()
	for _, c := range slices.Backward(cs.recent) {
		if c.origin.Agent == side.Agent && c.origin.PID == side.PID && c.subagent == "" {
			candidates = append(candidates, *c)
		}
	}
	cs.mu.Unlock()

	longest := -1
	for _, c := range candidates {
		// Up to its first escape, text reads the same in JSON.
		quote := c.opening
		if i := strings.IndexAny(quote, "\"\\\n\r\t"); i >= 0 {
			quote = quote[:i]
		}
		if !bytes.Contains(body, []byte(quote)) {
			quote = ""
		}
		if len(quote) > longest {
			session, longest = c.origin.SessionID, len(quote)
		}
	}
	return session
}

// ask notes a request, and reports whether it has a prompt that is new.
func (c *conversation) ask(prompt string) bool {
	opening, failed := prompt[:min(len(prompt), maxOpening)], c.failed
	c.failed = false
	if prompt == "" || (failed && opening == c.opening) {
		return false
	}
	c.opening, c.unnamed = strings.Clone(opening), nil
	return true
}

// callID returns id, or makes one up that the tool's result will find.
func (c *conversation) callID(id, tool string) string {
	if id == "" {
		id = newID()
		c.unnamed = append(c.unnamed[max(0, len(c.unnamed)+1-maxUnnamed):], unnamedCall{tool, id})
	}
	return id
}

// resultID returns the id of the call that a result answers, or none.
func (c *conversation) resultID(id, tool string) string {
	if i := slices.IndexFunc(c.unnamed, func(u unnamedCall) bool { return u.tool == tool || tool == "" }); i >= 0 {
		id = c.unnamed[i].id
		c.unnamed = slices.Delete(c.unnamed, i, i+1)
	}
	return id
}

func newID() string { return "wire-" + rand.Text() }
