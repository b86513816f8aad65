package hooks

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// maxSessions is the size of one generation of remembered sessions.
	maxSessions = 1024
	// maxRunning bounds a session's tool calls that have no result yet.
	maxRunning = 256
)

type sessionKey struct {
	agent, id string
	pid       int
}

// sessions is two generations of sessions. The older is dropped when the newer is full.
type sessions struct {
	mu           sync.Mutex
	newer, older map[sessionKey]*session
}

func (all *sessions) get(from adapter.Origin) *session {
	key := sessionKey{agent: from.Agent.Type, id: from.SessionID}
	if key.id == "" {
		key.pid = from.PID
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.newer[key]; s != nil {
		return s
	}
	s := all.older[key]
	if s == nil {
		s = &session{unanswered: map[string]bool{}}
	}
	if all.newer == nil || len(all.newer) >= maxSessions {
		all.older, all.newer = all.newer, map[sessionKey]*session{}
	}
	all.newer[key] = s
	return s
}

// A session remembers what earlier hooks said that later ones leave out.
type session struct {
	mu         sync.Mutex
	instanceID string
	hidden     bool
	// running is the tool calls with no result, oldest first and without their text.
	running []event.Record
	// asking is true while the user is known to be wanted, and resting between turns.
	asking, resting bool
	// asked is the call that the user is wanted for, where known.
	asked string
	// unanswered has the root and up to maxRunning subagents that asked in their running turn.
	unanswered map[string]bool
}

// complete returns a hook's records as they are to be reported.
func (s *session) complete(hook adapter.Hook, now time.Time) []event.Record {
	var records []event.Record
	if hook.Answered && s.unanswered[hook.Subagent] {
		delete(s.unanswered, hook.Subagent)
		records = append(records, event.Record{Kind: event.KindStatus, Subagent: hook.Subagent, Status: &event.Status{State: event.Thinking}})
	}
	for _, r := range hook.Records {
		switch {
		case r.Status != nil && hook.Reminds && (s.asking || s.resting):
			continue
		case r.Status != nil && r.Subagent != hook.Subagent && s.asking:
			continue // a subagent's news does not answer its parent's question
		case r.Kind == event.KindStatus && r.Status != nil:
			s.noteStatus(&r)
		case r.Kind == event.KindToolCall:
			s.pair(&r)
		case r.Kind == event.KindPrompt, r.Kind == event.KindTurnEnd:
			records = append(records, s.abandon(r)...)
		}
		records = append(records, r)
	}
	for i := range records {
		r := &records[i]
		r.Source = event.SourceHook
		if r.Kind == event.KindModelCall || (r.Kind == event.KindToolCall && r.Outcome != "") {
			r.End = now
		} else {
			r.Start = now
		}
	}
	return records
}

// noteStatus gives a wait the call that it is about, where the agent's files
// can end that call too.
func (s *session) noteStatus(r *event.Record) {
	s.asking = r.Status.State == event.Waiting
	if r.Subagent == "" {
		s.resting = s.resting && r.Status.State == event.Idle
	}
	for _, call := range s.running {
		if s.asking && !call.Fallback && call.Name == r.Name && call.Subagent == r.Subagent {
			r.Parent = call.ID
		}
	}
	s.asked = r.Parent
	if s.asking && !r.Fallback && len(s.unanswered) <= maxRunning {
		s.unanswered[r.Subagent] = true
	}
}

// pair gives a call and its result one ID, if the agent gave them none.
func (s *session) pair(r *event.Record) {
	i := slices.IndexFunc(s.running, func(call event.Record) bool {
		return call.ID == r.ID || (r.ID == "" && r.Outcome != "" && call.Name == r.Name && call.Subagent == r.Subagent)
	})
	if i >= 0 {
		r.ID = s.running[i].ID
		s.running = slices.Delete(s.running, i, i+1)
	} else if r.ID == "" {
		r.ID = "hook-" + rand.Text()
	}
	if r.Outcome != "" {
		s.asking = s.asking && s.asked != "" && s.asked != r.ID
		return
	}
	call := *r
	call.Tool = nil
	s.running = append(s.running[max(len(s.running)-maxRunning+1, 0):], call)
}

// abandon forgets the calls that a prompt or a turn's end leaves running. Unless
// the turn ended well it returns their ends, since no hook tells of a call that
// the user stopped.
func (s *session) abandon(boundary event.Record) (ends []event.Record) {
	delete(s.unanswered, boundary.Subagent)
	if boundary.Subagent == "" {
		s.asking, s.resting = false, boundary.Kind == event.KindTurnEnd
	}
	s.running = slices.DeleteFunc(s.running, func(call event.Record) bool {
		if call.Subagent == boundary.Subagent && boundary.Outcome != event.Succeeded {
			call.Outcome, call.Fallback = event.Interrupted, true
			ends = append(ends, call)
		}
		return call.Subagent == boundary.Subagent
	})
	return ends
}
