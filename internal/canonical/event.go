// Package canonical tells any session as an audit log of canonical events, and
// turns such a log into records.
package canonical

import (
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// SchemaVersion is that of every [Event].
const SchemaVersion = 1

// An Event is one line of an audit log.
type Event struct {
	ID         string           `json:"id"`
	SessionID  string           `json:"session_id"`
	Seq        int64            `json:"seq"`
	Time       Time             `json:"ts"`
	Kind       string           `json:"kind"`
	Actor      Actor            `json:"actor"`
	Scope      Scope            `json:"scope,omitzero"`
	Payload    event.Attributes `json:"payload"`
	Derived    bool             `json:"derived,omitempty"`
	Confidence *float64         `json:"confidence,omitempty"`
	Visibility string           `json:"visibility,omitempty"`
	Basis      Basis            `json:"basis,omitempty"`
	Version    int              `json:"schema_version"`

	// Imported marks an event whose Basis is the word of the file that it came in.
	Imported bool `json:"-"`
	// pricedUSD is what history makes the cost of a reported call. The payload stays as it came.
	pricedUSD *float64
}

// VouchedBasis is how amp itself knows of the event.
func (e Event) VouchedBasis() Basis {
	if e.Imported || e.Basis != Observed && e.Basis != Transcript && e.Basis != Forensic {
		return SelfReported
	}
	return e.Basis
}

// An Actor is who did what an event tells. Its Type is agent, user, system or tool.
type Actor struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
}

// Scope is what an event belongs to.
type Scope struct {
	IntentID      string `json:"intent_id,omitempty"`
	File          string `json:"file,omitempty"`
	Module        string `json:"module,omitempty"`
	AgentID       string `json:"agent_id,omitempty"`
	ParentAgentID string `json:"parent_agent_id,omitempty"`
	DelegationID  string `json:"delegation_id,omitempty"`
	ThreadID      string `json:"thread_id,omitempty"`
	TaskID        string `json:"task_id,omitempty"`
}

// Basis says how an event is known.
type Basis string

// The bases.
const (
	// SelfReported is what a program chose to say: a recorder's call, a span, a log.
	SelfReported Basis = ""
	// Transcript was read from the agent's own files, hooks or control channel.
	Transcript Basis = "transcript"
	// Observed passed through amp's proxy, or was done by amp.
	Observed Basis = "observed"
	// Forensic comes from an attachment.
	Forensic Basis = "forensic"
)

// A Log is a session as events, in order.
type Log struct {
	SessionID  string  `json:"session_id"`
	Goal       string  `json:"goal"`
	UserPrompt string  `json:"user_prompt,omitempty"`
	Repo       string  `json:"repo,omitempty"`
	Branch     string  `json:"branch,omitempty"`
	StartedAt  Time    `json:"started_at"`
	EndedAt    Time    `json:"ended_at,omitzero"`
	Events     []Event `json:"events"`
}

// Time is written in UTC with milliseconds, and read from any RFC 3339 time.
type Time struct{ time.Time }

// MarshalJSON implements [encoding/json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) {
	return t.UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000Z"`), nil
}
