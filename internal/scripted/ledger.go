package scripted

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Call is one request for a model's answer, and what became of it.
type Call struct {
	// Header is the request's, or that of its WebSocket's handshake. Body is
	// decompressed.
	Header    http.Header
	Body      []byte
	WebSocket bool

	// Session is the root session that the agent named, also for a subagent.
	Session  string
	Subagent bool
	Model    string
	// Prompt names the script that answered, if one did.
	Prompt string
	// Side marks a call that the agent makes for itself and records in no
	// file, such as the one for a session's title.
	Side bool

	RequestID, ResponseID string
	// Billed is zero for a call that was refused, left or is not yet answered.
	// No two billed calls have the same counts. It is set before the client can
	// read those counts.
	Billed event.Tokens
	// Left is true if the client hung up while the answer was held or stalled.
	Left bool

	number int
	told   []string
}

// Places has an entry for each time that text is in the conversation of a
// Messages or Responses call: the number of the model's answers before it. Over
// a WebSocket the conversation includes the responses that the call continues.
func (c Call) Places(text string) []int {
	var places []int
	for answers, told := range c.told {
		places = append(places, slices.Repeat([]int{answers}, strings.Count(told, text))...)
	}
	return places
}

// A Ledger is calls in the order of their arrival.
type Ledger []Call

// Ledger returns every call so far.
func (p *Provider) Ledger() Ledger {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.ledger)
}

// Where returns the calls for which keep is true.
func (l Ledger) Where(keep func(Call) bool) Ledger {
	return slices.DeleteFunc(slices.Clone(l), func(c Call) bool { return !keep(c) })
}

// Billed returns the calls that cost something.
func (l Ledger) Billed() Ledger {
	return l.Where(func(c Call) bool { return c.Billed != event.Tokens{} })
}

// Recorded returns the billed calls that an agent's files show.
func (l Ledger) Recorded() Ledger {
	return l.Billed().Where(func(c Call) bool { return !c.Side })
}

// Total adds up what was billed.
func (l Ledger) Total() event.Tokens {
	var total event.Tokens
	for _, c := range l {
		total = total.Plus(c.Billed)
	}
	return total
}

// receive enters c in the ledger, and returns it with its ids.
func (p *Provider) receive(c Call, responsePrefix string) Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.number = len(p.ledger)
	unique := fmt.Sprintf("%s%04d", p.idStem, c.number)
	c.RequestID, c.ResponseID = "req_"+unique, responsePrefix+unique
	p.ledger = append(p.ledger, c)
	return c
}

func (p *Provider) bill(c Call, tokens event.Tokens) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledger[c.number].Billed = tokens
}

// tokens differ from call to call in every bucket, so that a call counted twice
// cannot make up for one that was missed.
func (c Call) tokens() event.Tokens {
	n := int64(c.number)
	return event.Tokens{
		Input:        101 + 7*n,
		CacheRead:    9001 + 131*n,
		CacheWrite:   1201 + 43*n,
		CacheWrite1h: 701 + 19*n,
		Output:       211 + 17*n,
		Reasoning:    53 + 5*n,
	}
}
