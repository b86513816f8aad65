package capture

import (
	"cmp"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// tallyAfter is how soon after its bytes a contact that stays open is told of again.
const tallyAfter = time.Second

// A Visit is one request or tunnel as the proxy is about to pass it on.
type Visit struct {
	// Request has no Method for a tunnel. Its Header must not change any more.
	Request
	// Upstream is where it really goes.
	Upstream *url.URL
	Loopback bool
	// Read is false for traffic that only passes through.
	Read bool
	// Run is as in [adapter.Evidence]. AllHosts says that it offers the proxy every host.
	Run      string
	AllHosts bool
}

// A Contact gathers the evidence of one visit. Its owner must call End. On the
// traffic's path it only counts. The methods of a nil Contact do nothing.
type Contact struct {
	recorder *Recorder
	witness  adapter.Witness
	visit    Visit
	start    time.Time

	out, in           atomic.Int64
	status            atomic.Int32
	reached, tallying atomic.Bool
	// holders are its owner, and the exchange or socket that it carries.
	holders atomic.Int32

	// mu orders its reports, and is never taken on the traffic's path.
	mu       sync.Mutex
	id       string
	caller   *adapter.Caller
	response string
	found    findings
	told     bool
}

// Contact returns nil if the reporter keeps no evidence.
func (r *Recorder) Contact(v Visit) *Contact {
	witness, ok := r.options.Reporter.(adapter.Witness)
	if !ok {
		return nil
	}
	c := &Contact{recorder: r, witness: witness, visit: v, start: time.Now()}
	c.holders.Store(1)
	return c
}

// End says that no more bytes will pass.
func (c *Contact) End() {
	if c != nil && c.holders.Add(-1) == 0 {
		end := time.Now()
		c.recorder.spawn(func() { c.tell(end) })
	}
}

func (c *Contact) hold() {
	if c != nil {
		c.holders.Add(1)
	}
}

// release is End for a holder that is off the traffic's path.
func (c *Contact) release() {
	if c != nil && c.holders.Add(-1) == 0 {
		c.tell(time.Now())
	}
}

func (c *Contact) count(total *atomic.Int64, n int) {
	if n == 0 {
		return
	}
	total.Add(int64(n))
	if c.tallying.CompareAndSwap(false, true) {
		time.AfterFunc(tallyAfter, c.tally)
	}
}

// tally tells of a tunnel, socket or download that is still open. A model's
// stream waits for its end, which names the call.
func (c *Contact) tally() {
	c.tallying.Store(false)
	if holders := c.holders.Load(); holders == 1 || holders > 1 && c.status.Load() == http.StatusSwitchingProtocols {
		c.recorder.spawn(func() { c.tell(time.Time{}) })
	}
}

// spawn runs a report on a goroutine that Close waits for.
func (r *Recorder) spawn(report func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.workers.Go(report)
	}
}

// carry takes what a model request says of its sender, once that is reported.
func (c *Contact) carry(carried *call) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.caller, c.found = new(carried.caller), c.found.with(carried.found)
	if carried.converses() {
		c.witness.Witness(adapter.Evidence{Origin: c.caller.Origin, Run: c.visit.Run, Leads: true})
	}
}

// answered names the model call that an exchange turned out to be.
func (c *Contact) answered(responseID string) {
	if c != nil && c.status.Load() != http.StatusSwitchingProtocols {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.response = responseID
	}
}

// tell reports all that is known so far. end is zero while the contact is open.
func (c *Contact) tell(end time.Time) {
	defer c.recorder.survive()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.told {
		return
	}
	c.told, c.id = !end.IsZero(), cmp.Or(c.id, newID())
	if origin, known := c.sender(); known {
		c.witness.Witness(adapter.Evidence{Origin: origin, Run: c.visit.Run, Notes: c.notes(end)})
	}
}

// sender goes by the run for all but model calls: at its start an agent may name
// a session that it never uses.
func (c *Contact) sender() (origin adapter.Origin, known bool) {
	switch {
	case c.caller != nil:
		return c.caller.Origin, true
	case c.visit.Run != "":
		return c.visit.Tag, true
	case !c.visit.Read:
		return origin, false
	}
	caller, _ := c.recorder.askNamers(c.visit.Request, nil)
	return caller.Origin, caller.Origin.SessionID != ""
}
