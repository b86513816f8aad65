package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxSubagents is how many of a session's subagents are kept. Those that have
// ended make room first.
const maxSubagents = 100

type subagent struct {
	event.Subagent
	running bool
	outcome event.Outcome
	// movedAt is when it last started or ended.
	movedAt time.Time
}

// subagents is in the order of their first records.
type subagents []*subagent

// get finds a subagent, or adds it as not running.
func (s *subagents) get(id string, at time.Time) *subagent {
	if i := slices.IndexFunc(*s, func(sub *subagent) bool { return sub.ID == id }); i >= 0 {
		return (*s)[i]
	}
	if len(*s) >= maxSubagents {
		oldest := max(0, slices.IndexFunc(*s, func(sub *subagent) bool { return !sub.running }))
		*s = slices.Delete(*s, oldest, oldest+1)
	}
	sub := &subagent{Subagent: event.Subagent{ID: id, StartedAt: event.MillisOf(at)}}
	*s = append(*s, sub)
	return sub
}

func (s *subagents) describe(r event.Record, at time.Time) {
	sub := s.get(r.Subagent, at)
	if info := r.Info; info != nil {
		sub.Parent = cmp.Or(info.ParentSubagent, sub.Parent)
		sub.Role = cmp.Or(info.Role, sub.Role)
		sub.Title = cmp.Or(info.Title, sub.Title)
		sub.Model = cmp.Or(info.Model, sub.Model)
	}
}

func (s subagents) anyRunning() bool {
	return slices.ContainsFunc(s, func(sub *subagent) bool { return sub.running })
}

// start marks the subagent as running, unless it has ended since.
func (sub *subagent) start(at time.Time) {
	if at.After(sub.movedAt) {
		sub.running, sub.outcome, sub.movedAt = true, "", at
	}
}

// end marks the subagent as ended, unless it has started again since. Its own
// file and its parent's are read in either order.
func (sub *subagent) end(outcome event.Outcome, at time.Time) {
	if !at.Before(sub.movedAt) {
		sub.running, sub.outcome, sub.movedAt = false, outcome, at
	}
}
