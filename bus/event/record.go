// Package event is amp's vocabulary.
//
// Sources report facts as [Record]s. Two sightings of one fact share a [Key]
// and are joined by [Merge]. From the merged facts amp derives each
// [Instance], and publishes what changed as [Event]s.
package event

import "time"

// Kind says which fact a [Record] states, and so which of its fields apply.
type Kind string

// The kinds of record.
const (
	// KindSession describes a session, or one of its subagents, in Info.
	KindSession Kind = "session"
	// KindPrompt is Text that a person gave, slash commands aside. In a
	// subagent it is the task that the subagent was given.
	KindPrompt Kind = "prompt"
	// KindReply is Text that the model wrote.
	KindReply Kind = "reply"
	// KindModelCall is one request to a provider, in Call.
	KindModelCall Kind = "model_call"
	// KindToolCall is one use of a tool, in Tool. The call and its result
	// are two sightings with the same ID.
	KindToolCall Kind = "tool_call"
	// KindTurnEnd ends a turn, or a subagent's work, with an Outcome. The
	// Text of a failed turn is the error.
	KindTurnEnd Kind = "turn_end"
	// KindStatus says in Status what the agent is doing.
	KindStatus Kind = "status"
	// KindQuota is a reading of a provider's rate limits, in Quota.
	KindQuota Kind = "quota"
	// KindSpan is a step of a trace that is no model or tool call, in Span.
	KindSpan Kind = "span"
	// KindNote is any other fact, named by Name and told in Text and Attrs.
	KindNote Kind = "note"
)

// Names of the notes that amp itself understands.
const (
	// NoteCompaction marks where the conversation was replaced by a summary.
	NoteCompaction = "compaction"
	// NoteError is an error that did not end the turn, such as a request
	// that will be retried.
	NoteError = "error"
)

// Source is a set of the places where a fact was seen.
type Source uint8

// The sources.
const (
	// SourceFile is a file or database that the agent wrote.
	SourceFile Source = 1 << iota
	// SourceControl is the agent's own control channel.
	SourceControl
	// SourceHook is a hook that the agent called.
	SourceHook
	// SourceProxy is the agent's traffic with its provider.
	SourceProxy
	// SourceGuard is amp itself, telling of a loop, a budget or an intervention.
	SourceGuard
	// SourceReport is a program's own account of itself, such as a span.
	SourceReport
)

// Session names one root conversation. Its subagents are part of it.
type Session struct {
	// Tenant and Host are empty for the owner of this machine.
	Tenant string `json:"tenant,omitempty"`
	Host   string `json:"host,omitempty"`
	// Agent is the agent's type.
	Agent string `json:"agent,omitempty"`
	ID    string `json:"id,omitempty"`
}

// A Record is one sighting of one fact. What its source does not know is left
// zero. Once emitted, a record and all it points to are read-only.
type Record struct {
	Kind Kind `json:"kind"`
	// ID is the fact's natural id: a provider's response id, a tool call's id,
	// a message's id. It is the same whenever and wherever the fact is read.
	// Session, status and quota records need none: the latest one holds.
	ID string `json:"id,omitempty"`
	// Parent is the ID of the record that led to this one: the model call of
	// a reply or tool call, or the tool call that started a subagent.
	Parent string `json:"parent,omitempty"`

	Session Session `json:"session"`
	// Subagent is the id of the subagent that the fact is about, or empty for
	// the session's own agent.
	Subagent string `json:"subagent,omitempty"`
	// Copied marks history that a fork took over from another session.
	// Session is then the session that made it, where the source tells.
	Copied bool `json:"copied,omitempty"`
	// Replay marks a fact that its source knows to be old news, such as the
	// past of a session that a running agent has just resumed. Facts from
	// before amp or their instance started are replays without it.
	Replay bool `json:"replay,omitempty"`
	// Fallback marks a sighting by a hook or the proxy of a fact that the
	// agent's files hold too, but under no id in common. It counts only for an
	// instance whose files amp does not follow.
	Fallback bool   `json:"fallback,omitempty"`
	Source   Source `json:"source,omitempty"`

	// Start is when the fact began or, if it takes no time, happened. End is
	// when a model call or tool call finished.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`

	Name    string            `json:"name,omitempty"`
	Text    string            `json:"text,omitempty"`
	Outcome Outcome           `json:"outcome,omitempty"`
	Info    *SessionInfo      `json:"info,omitempty"`
	Call    *ModelCall        `json:"call,omitempty"`
	Tool    *ToolUse          `json:"tool,omitempty"`
	Status  *Status           `json:"status,omitempty"`
	Quota   *Quota            `json:"quota,omitempty"`
	Span    *Span             `json:"span,omitempty"`
	Audit   *Audit            `json:"audit,omitempty"`
	Attrs   map[string]string `json:"attrs,omitempty"`
}

// Time is the latest moment that the record speaks of.
func (r Record) Time() time.Time {
	if r.End.After(r.Start) {
		return r.End
	}
	return r.Start
}

// Failed reports whether the fact ended in any way but well, or with an exit code other than zero.
func (r Record) Failed() bool {
	return r.Outcome != "" && r.Outcome != Succeeded || r.Tool != nil && r.Tool.ExitCode != nil && *r.Tool.ExitCode != 0
}

// Outcome is how a turn, tool call or model call ended. It is empty until then.
type Outcome string

// The outcomes. Of two sightings that disagree, the one listed later holds.
const (
	// Succeeded is a good end.
	Succeeded Outcome = "succeeded"
	// Failed is an error, or a command that exited non-zero.
	Failed Outcome = "failed"
	// Interrupted was cut short by the user or by a signal.
	Interrupted Outcome = "interrupted"
	// Denied was refused by the user or by a rule.
	Denied Outcome = "denied"
)

// SessionInfo describes a session or a subagent. Each field that is set
// replaces what an earlier record said.
type SessionInfo struct {
	// Title is the session's name, or what a subagent was asked to do.
	Title string `json:"title,omitempty"`
	// Project is the folder that the session started in.
	Project string `json:"project,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Model   string `json:"model,omitempty"`
	// Version is the agent's own version.
	Version string `json:"version,omitempty"`
	// Identity is who or what ran the session, where a trace says so.
	Identity string `json:"identity,omitempty"`
	// ContextWindow is the model's limit in tokens.
	ContextWindow        int64 `json:"contextWindow,omitempty"`
	ContextWindowGuessed bool  `json:"contextWindowGuessed,omitempty"`
	// ForkedFrom is the id of the session that this one was forked from.
	ForkedFrom string `json:"forkedFrom,omitempty"`
	// Role is a subagent's type, and ParentSubagent the subagent that started
	// it, if the session's own agent did not.
	Role           string `json:"role,omitempty"`
	ParentSubagent string `json:"parentSubagent,omitempty"`
}

// ModelCall is one request to a provider.
type ModelCall struct {
	// RequestID is the provider's id of the request, for sources that do not
	// see the response's id.
	RequestID string `json:"requestId,omitempty"`
	Provider  string `json:"provider,omitempty"`
	Model     string `json:"model,omitempty"`
	// Tokens is nil when the source gives no usage.
	Tokens *Tokens `json:"tokens,omitempty"`
	// Purpose is empty for a step of the conversation. Otherwise it names the
	// side job, such as "title" or "compaction", and the call says nothing of
	// the session's model or context.
	Purpose string `json:"purpose,omitempty"`
	// Branch is the git branch that the agent was on, where its files tell.
	Branch string `json:"branch,omitempty"`

	// LocalID marks a record whose ID an adapter made up, since the agent's
	// files lack the provider's. Such a call is Superseded, and counts for
	// nothing, if the proxy was counting the same calls. Where the provider's
	// id is only late, a first sighting has no ID and a made-up RequestID, and
	// both marks lapse when a second one has both ids. With [SourceReport] the
	// ID is the reporting program's, and holds only within its session.
	LocalID    bool `json:"localId,omitempty"`
	Superseded bool `json:"superseded,omitempty"`
	// FirstToken is the time from the request to the first token.
	FirstToken time.Duration `json:"firstToken,omitempty"`

	// ServiceTier, Speed and Region are as served, in the provider's words.
	// They and WebSearches change the price.
	ServiceTier string `json:"serviceTier,omitempty"`
	Speed       string `json:"speed,omitempty"`
	Region      string `json:"region,omitempty"`
	WebSearches int64  `json:"webSearches,omitempty"`
}

// ToolUse is one call of a tool, with its result once there is one. The
// record's Name is the tool's, and its Outcome tells how the call ended.
type ToolUse struct {
	// Input is the arguments: JSON text, unless the tool takes plain text.
	Input string `json:"input,omitempty"`
	// Summary is the part of Input that a person would recognise: the
	// command, path, pattern or URL.
	Summary  string `json:"summary,omitempty"`
	Output   string `json:"output,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
}

// Status is a source's word on what the agent is doing at the record's Start.
// The Parent of a waiting status is the tool call that waits, where known.
type Status struct {
	// State is [Thinking] for any work, [Waiting] or [Idle]. amp itself tells
	// executing from thinking, and completed from idle.
	State  State  `json:"state"`
	Reason Reason `json:"reason,omitempty"`
	Basis  Basis  `json:"basis,omitempty"`
}

// Basis says how far a [Status] can be relied on, and how long it holds.
type Basis string

// The bases.
const (
	// Inferred follows from something that the agent did. It holds until
	// that agent or subagent makes progress.
	Inferred Basis = ""
	// Guessed holds as long as Inferred, and is published as a guess.
	Guessed Basis = "guessed"
	// Stated is the agent's own running account of itself and its subagents
	// together. It outranks the others, and holds until the next stated
	// status. One with no State says that the account has broken off.
	Stated Basis = "stated"
)

// Quota is how much of a provider's rate limits has been used.
type Quota struct {
	Provider string        `json:"provider"`
	Plan     string        `json:"plan,omitempty"`
	Windows  []QuotaWindow `json:"windows"`
}

// A QuotaReading is a provider's latest [Quota].
type QuotaReading struct {
	Quota
	// AgentType is the type of the instance that it was read from.
	AgentType string `json:"agentType"`
	ReadAt    Millis `json:"readAt"`
	// Host is set on a hub, which has the readings of each machine.
	Host string `json:"host,omitempty"`
}

// QuotaWindow is one rolling limit, such as five hours or a week.
type QuotaWindow struct {
	Minutes     int64   `json:"windowMinutes"`
	UsedPercent float64 `json:"usedPercent"`
	ResetsAt    Millis  `json:"resetsAt,omitempty"`
}
