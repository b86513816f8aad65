package adapter

import (
	"context"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Gate decides whether an agent may go on, and what it is told. The proxy asks
// it before a model request, and a hook before it answers. It is safe for
// concurrent use.
type Gate interface {
	// Holds reports whether Admit would block now, so that the caller can
	// first see to keeping its client's connection alive.
	Holds(p Passage) bool

	// Admit returns when the agent may go on, and blocks while it may not. An
	// error other than ctx's ends the agent's turn with the error's text.
	Admit(ctx context.Context, p Passage) (Admission, error)
}

// A Passage is one step that an agent is about to take.
type Passage struct {
	Origin   Origin
	Subagent string
	// Via is [event.SourceProxy] or [event.SourceHook].
	Via event.Source

	// TakesHint is true if the step can carry a hint to the model.
	TakesHint bool
	// PrefersHooks leaves a hint to the agent's hooks if amp has heard from
	// them, unless this very step was held.
	PrefersHooks bool
	// CannotEnd is true if no answer to the step ends the agent's turn. It is
	// then held past the limit.
	CannotEnd bool
}

// An Admission lets a step go on.
type Admission struct {
	// Hint is the text to tell the model with this step, if any. The caller
	// must then call Settle once.
	Hint string
	// Settle says whether the hint went out. If not, it is kept for the next
	// step. The proxy gives the anchor after which it put the hint.
	Settle func(sent bool, anchor string)
	// Placed is the hints that the proxy has put into this agent's earlier
	// requests, oldest first. The agent does not know of them, so each goes
	// back into every request that has its anchor.
	Placed []PlacedHint
}

// A PlacedHint is a hint, and where in the conversation it stands.
type PlacedHint struct {
	Text string `json:"text"`
	// Anchor means something to the proxy alone.
	Anchor string `json:"anchor"`
}

// OpenGate is a [Gate] that lets everything through.
type OpenGate struct{}

// Holds implements [Gate].
func (OpenGate) Holds(Passage) bool { return false }

// Admit implements [Gate].
func (OpenGate) Admit(context.Context, Passage) (Admission, error) { return Admission{}, nil }

// A Steerer is an adapter with a channel of the agent's own into a running turn.
type Steerer interface {
	// Steer adds text to the running turn of a session or one of its
	// subagents. It fails with [errors.ErrUnsupported] if that session has no
	// such channel, or no running turn.
	Steer(ctx context.Context, host Host, sessionID, subagent, text string) error
}
