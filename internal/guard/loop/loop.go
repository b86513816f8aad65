// Package loop notices an agent that goes round in circles.
//
// [PrintOf] reduces each sighting of a tool call to hashes, and a [Detector]
// compares them. A false alarm can halt a healthy agent, so whatever is unknown
// counts as progress.
package loop

import (
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	minThreshold = 2
	// minWindow and maxWindow bound how many calls of one agent are kept.
	minWindow = 64
	maxWindow = 1024
	// maxAgents counts the root agent. The subagent that was quiet longest makes room.
	maxAgents = 64
	// maxPause is the longest time between two calls of one loop.
	maxPause = 5 * time.Minute
)

// A Step is one sighting of a tool call.
type Step struct {
	// Call is all sightings so far, merged. Its text serves only as evidence,
	// and may be cut short or absent.
	Call event.Record
	// Print is of this sighting alone.
	Print Print
	// Finished says that this sighting brought the first outcome.
	Finished bool
}

// A Detector watches one instance, and keeps its subagents apart. It is not
// safe for concurrent use.
type Detector struct {
	threshold, window int
	// agents has the one that was active last at its end.
	agents []*agent
}

type agent struct {
	id string
	// calls is in the order in which they began.
	calls []*call
}

// NewDetector returns a detector for which threshold times round, and at least
// two, make a loop.
func NewDetector(threshold int) *Detector {
	threshold = min(max(threshold, minThreshold), maxWindow)
	return &Detector{threshold: threshold, window: min(max(2*maxPeriod*threshold, minWindow), maxWindow)}
}

// Observe takes the next sighting, and returns a loop once for each episode. An
// episode lasts for as long as new rounds share calls with earlier ones.
func (d *Detector) Observe(s Step) (event.Loop, bool) {
	a := d.activate(s.Call.Subagent)
	c := a.take(s.Call.ID)
	if root := d.find(""); c == nil && root != nil {
		c = root.take(s.Call.ID) // not every source names the subagent
	}
	if c == nil {
		c = &call{}
	}
	c.add(s)
	a.put(c, d.window)
	if !c.comparable() {
		return event.Loop{}, false
	}

	// Sightings come in any order, so this one may complete a loop that ends later.
	rounds := batchesOf(a.calls)
	from := slices.IndexFunc(rounds, func(b batch) bool { return slices.Contains(b, c) })
	var found finding
	for end := from; from >= 0 && end < len(rounds); end++ {
		if !rounds[end][0].echoes(a.calls) {
			continue
		}
		for _, f := range []finding{findCycle(rounds[:end+1]), findRetries(rounds[:end+1])} {
			if f.count >= d.threshold && f.claim() && found.count == 0 {
				found = f
			}
		}
	}
	if found.count == 0 {
		return event.Loop{}, false
	}
	return found.loop(a.id), true
}

// Reset begins a new turn for a subagent, or for the root agent if that is "".
// Calls from before it no longer count, even if they are sighted again.
func (d *Detector) Reset(subagent string) { d.ResetAt(subagent, time.Time{}) }

// ResetAt is [Detector.Reset] for a turn that began at a known time. A file may
// tell of its prompt after other sources have told of its first calls, and those
// still count.
func (d *Detector) ResetAt(subagent string, began time.Time) {
	if a := d.find(subagent); a != nil {
		for _, c := range a.calls {
			c.past = c.past || began.IsZero() || !c.start.After(began)
		}
	}
}

func (d *Detector) find(id string) *agent {
	if i := slices.IndexFunc(d.agents, func(a *agent) bool { return a.id == id }); i >= 0 {
		return d.agents[i]
	}
	return nil
}

func (d *Detector) activate(id string) *agent {
	a := d.find(id)
	leaving := a
	if a == nil {
		a = &agent{id: id}
		if len(d.agents) == maxAgents {
			leaving = d.agents[slices.IndexFunc(d.agents, func(a *agent) bool { return a.id != "" })]
		}
	}
	d.agents = append(slices.DeleteFunc(d.agents, func(other *agent) bool { return other == leaving }), a)
	return a
}

// take removes and returns the call with an id, if there is one.
func (a *agent) take(id string) *call {
	i := slices.IndexFunc(a.calls, func(c *call) bool { return c.shown.ID == id })
	if i < 0 || id == "" {
		return nil
	}
	c := a.calls[i]
	a.calls = slices.Delete(a.calls, i, i+1)
	return c
}

func (a *agent) put(c *call, window int) {
	i := len(a.calls)
	for i > 0 && a.calls[i-1].start.After(c.start) {
		i--
	}
	a.calls = slices.Insert(a.calls, i, c)
	if len(a.calls) > window {
		a.calls = slices.Delete(a.calls, 0, 1)
	}
}
