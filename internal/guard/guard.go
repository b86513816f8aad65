// Package guard notices loops and overspending, and holds and steers agents.
//
// It holds a session, subagents included, and so needs no instance to decide on
// a request. A hold ends only by [Guard.Resume] or [Guard.Steer]. Holds and
// hints are kept in a file, and outlast a restart.
package guard

import (
	"cmp"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard/budget"
	"github.com/agent-monitor-proxy/amp/internal/guard/loop"
)

// maxSubjects bounds the sessions that the guard remembers. Held ones stay.
const maxSubjects = 2000

// The causes of an intervention.
const (
	causeUser   = "user"
	causeLoop   = "loop"
	causeBudget = "budget"
	causeLimit  = "limit"
)

// Options configures a [Guard].
type Options struct {
	LoopThreshold int
	Budget        budget.Limits
	// HaltOnLoop and HaltOnBudget hold an agent as well as tell of it.
	HaltOnLoop, HaltOnBudget bool
	// HoldLimit is how long a held agent waits before its turn is ended.
	HoldLimit time.Duration
	// File keeps holds and hints. If it is empty they last as long as the guard.
	File string
	// OmitEvidence keeps a loop's calls, which have the agent's text, out of File.
	OmitEvidence bool
	// Tell is given the interventions that happen at the gate, with no lock held.
	Tell func(Subject, event.Intervention)
	Log  *zap.Logger
}

// A Subject is what can be held: a session, or the process of a program that
// names none.
type Subject struct {
	Tenant  string `json:"tenant,omitempty"`
	Agent   string `json:"agent"`
	Session string `json:"session,omitempty"`
	PID     int    `json:"pid,omitempty"`
}

// SubjectOf names the subject of an instance or a request.
func SubjectOf(s event.Session, pid int) Subject {
	if s.ID != "" {
		pid = 0
	}
	return Subject{Tenant: s.Tenant, Agent: cmp.Or(s.Agent, adapter.AnyProgram), Session: s.ID, PID: pid}
}

// A Guard is an [adapter.Gate]. It is safe for concurrent use, and only Load,
// Save and Run wait for the disk.
type Guard struct {
	options Options
	unsaved chan struct{}
	saving  sync.Mutex

	mu       sync.Mutex
	subjects map[Subject]*ward
	budget   *budget.Ledger
	// tenantHalts takes the place of HaltOnLoop for each tenant.
	tenantHalts map[string]bool
	// fileProblem is why the file could not be read or written.
	fileProblem error
}

// A ward is all that the guard knows of one subject. Its exported fields are stored.
type ward struct {
	Subject
	Hold *hold `json:"hold,omitempty"`
	// Hints wait for a step that can carry them.
	Hints []hint `json:"hints,omitempty"`
	// Placed is by subagent.
	Placed map[string][]adapter.PlacedHint `json:"placed,omitempty"`
	UsedAt time.Time                       `json:"usedAt"`

	// reached is the ways by which the subject has come to the gate.
	reached event.Source
	loops   *loop.Detector
	// unverifiedAt is when a report with no token last told of this turn's tools.
	unverifiedAt time.Time
	// answeredAt is when a person last steered or released it.
	answeredAt time.Time
}

type hold struct {
	event.Halt
	// Subagent is the one that looped, and so gets the hint.
	Subagent string `json:"subagent,omitempty"`
	// WaitingSince is when a step was first held. Retries do not move it.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	TurnEnded    bool      `json:"turnEnded,omitempty"`

	released chan struct{}
}

type hint struct {
	Text     string `json:"text"`
	Subagent string `json:"subagent,omitempty"`
}

// New returns a guard that holds nothing.
func New(options Options) *Guard {
	options.Log = cmp.Or(options.Log, zap.NewNop())
	return &Guard{
		options:  options,
		unsaved:  make(chan struct{}, 1),
		subjects: map[Subject]*ward{},
		budget:   budget.New(options.Budget, time.Local),

		tenantHalts: map[string]bool{},
	}
}

// Standing tells whether a subject is held, and whether it can be.
func (g *Guard) Standing(s Subject) (halt *event.Halt, haltable bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[s]
	if w == nil {
		return nil, false
	}
	if w.Hold != nil {
		halt = new(w.Hold.Halt)
	}
	return halt, w.haltable()
}

func (w *ward) haltable() bool { return w != nil && (w.reached != 0 || w.Hold != nil) }

func (w *ward) isStored() bool { return w.Hold != nil || len(w.Hints) > 0 || len(w.Placed) > 0 }

// Forget drops what concerned a subject's process, which has exited. A
// session's hold and hints stay for the process that resumes it.
func (g *Guard) Forget(s Subject) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.budget.Forget(event.Session{Tenant: s.Tenant, Agent: s.Agent, ID: s.Session})
	switch w := g.subjects[s]; {
	case w == nil:
	case s.Session != "" && w.isStored():
		w.reached, w.loops, w.unverifiedAt = 0, nil, time.Time{}
		g.readdress(w, "")
	default:
		if w.isStored() {
			g.release(w)
		}
		delete(g.subjects, s)
	}
}

// Move gives a session what the guard knew of its process before the session was
// found. A session that has a hold or hints of its own keeps those.
func (g *Guard) Move(from, to Subject) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[from]
	if w == nil {
		return
	}
	if own := g.subjects[to]; own != nil && own.isStored() {
		own.reached |= w.reached
		if w.Hold != nil {
			g.release(w)
		}
	} else {
		w.Subject, g.subjects[to] = to, w
	}
	delete(g.subjects, from)
	g.changed()
}

// wardOf finds or makes a subject's ward. It needs g.mu.
func (g *Guard) wardOf(s Subject) *ward {
	w := g.subjects[s]
	if w == nil {
		g.makeRoom()
		w = &ward{Subject: s}
		g.subjects[s] = w
	}
	w.UsedAt = time.Now()
	return w
}

func (g *Guard) makeRoom() {
	if len(g.subjects) < maxSubjects {
		return
	}
	var oldest *ward
	for _, w := range g.subjects {
		if w.Hold == nil && (oldest == nil || w.leavesBefore(oldest)) {
			oldest = w
		}
	}
	if oldest != nil {
		delete(g.subjects, oldest.Subject)
	}
}

// leavesBefore keeps the wards that have hints for longest.
func (w *ward) leavesBefore(other *ward) bool {
	if w.isStored() != other.isStored() {
		return other.isStored()
	}
	return w.UsedAt.Before(other.UsedAt)
}
