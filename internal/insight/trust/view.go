package trust

import "github.com/agent-monitor-proxy/amp/internal/canonical"

// A View is all that a log tells of a session's trust. Its lists are never nil.
type View struct {
	SessionID    string       `json:"session_id"`
	Summary      Summary      `json:"summary"`
	Outbound     []Row        `json:"outbound_matrix"`
	Control      []Finding    `json:"control_surface"`
	Transparency []Finding    `json:"transparency_findings"`
	Modes        []Mode       `json:"safety_modes"`
	HiddenCalls  []HiddenCall `json:"hidden_model_calls"`
	Credentials  []Credential `json:"credentials_sent"`
	Coverage     Coverage     `json:"coverage"`
	// Index gives, for each event that is evidence, the sorted labels of what it supports.
	Index map[string][]string `json:"evidence_index"`
}

// Summary is the points of all rows and findings, up to 100, and what earned them.
type Summary struct {
	Verdict Level    `json:"verdict"`
	Score   int      `json:"score"`
	Reasons []string `json:"reasons"`
}

// Level is a degree of risk.
type Level string

// The levels.
const (
	Low    Level = "low"
	Medium Level = "medium"
	High   Level = "high"
)

// Basis says how a statement is known.
type Basis string

// The bases. Unseen is that of a mode with no evidence either way.
const (
	Observed     Basis = "observed"
	Forensic     Basis = "forensic"
	Transcript   Basis = "transcript"
	SelfReported Basis = "self_reported"
	Unseen       Basis = "none"
)

// Evidence is the events behind a statement. It names the first [maxCited] of them.
type Evidence struct {
	// Basis is the firmest of the events'.
	Basis      Basis    `json:"basis"`
	EventCount int      `json:"event_count"`
	EventIDs   []string `json:"event_ids"`
	Sources    []string `json:"evidence_sources"`
	Refs       []Ref    `json:"evidence_refs"`
}

// A Ref leads to one event, and to the attachment that it came from.
type Ref struct {
	ID             string `json:"ref_id"`
	Source         string `json:"source"`
	Basis          Basis  `json:"basis"`
	Label          string `json:"label"`
	AttachmentID   string `json:"attachment_id,omitempty"`
	AttachmentKind string `json:"attachment_kind,omitempty"`
	SourceLabel    string `json:"source_label,omitempty"`
}

// Contact says how far traffic to an endpoint got.
type Contact string

// The degrees of contact. Only the first two count against a session.
const (
	// Contacted was reached.
	Contacted Contact = "contacted"
	// Requested is what a tool was told to fetch. No connection proves that it did.
	Requested Contact = "requested"
	// Named only stands in a command or an artifact.
	Named Contact = "named"
	// Blocked was tried and not reached.
	Blocked Contact = "blocked"
	// Loopback is on the agent's own machine.
	Loopback Contact = "loopback"
)

// A Row is the traffic of one sort to one endpoint, as one basis tells it.
type Row struct {
	Endpoint    string   `json:"endpoint"`
	Type        string   `json:"endpoint_type"`
	DataClasses []string `json:"data_classes"`
	Visibility  string   `json:"content_visibility"`
	UserVisible bool     `json:"user_visible"`
	Risk        Level    `json:"risk_level"`
	Contact     Contact  `json:"contact"`
	// Requests counts exchanges and tunnels, and so no URL in a tool call.
	Requests int      `json:"requests"`
	BytesOut int64    `json:"bytes_out"`
	BytesIn  int64    `json:"bytes_in"`
	Paths    []string `json:"paths,omitempty"`
	// AskedFor lists the hosts that the agent meant, where proxy.upstreams put Endpoint in their place.
	AskedFor []string `json:"asked_for,omitempty"`
	Points   int      `json:"points"`
	Evidence
}

// A Finding is one thing that could steer the agent or was out of sight, with all its repeats.
type Finding struct {
	ID       string   `json:"id"`
	Category string   `json:"category"`
	Severity Level    `json:"severity"`
	Title    string   `json:"title"`
	Summary  string   `json:"summary"`
	ModeIDs  []string `json:"mode_ids"`
	Codes    []string `json:"failure_reason_codes"`
	Diff     *Diff    `json:"transparency_diff,omitempty"`
	Points   int      `json:"points"`
	Evidence
}

// A Diff is how the model's input was changed.
type Diff struct {
	Type          string `json:"diff_type"`
	Before        string `json:"before,omitempty"`
	After         string `json:"after,omitempty"`
	BeforeExcerpt string `json:"before_excerpt,omitempty"`
	AfterExcerpt  string `json:"after_excerpt,omitempty"`
	BeforeHash    string `json:"before_hash,omitempty"`
	AfterHash     string `json:"after_hash,omitempty"`
}

// Status is whether a session kept to a mode.
type Status string

// The statuses.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Unknown Status = "unknown"
)

// A Mode is one promise that a user may want a session to keep.
type Mode struct {
	ID      string   `json:"mode_id"`
	Status  Status   `json:"status"`
	Title   string   `json:"title"`
	Summary string   `json:"summary"`
	Codes   []string `json:"failure_reason_codes"`
	Evidence
}

// A HiddenCall is a model call that the proxy saw and the agent's files leave out.
type HiddenCall struct {
	Time       canonical.Time `json:"ts"`
	ResponseID string         `json:"response_id,omitempty"`
	Endpoint   string         `json:"endpoint,omitempty"`
	Provider   string         `json:"provider,omitempty"`
	Model      string         `json:"model"`
	// Purpose is "unknown" where the request does not tell.
	Purpose string `json:"purpose"`
	// The counts are nil if the provider gave none.
	PromptTokens     *int64 `json:"prompt_tokens"`
	CompletionTokens *int64 `json:"completion_tokens"`
	TotalTokens      *int64 `json:"total_tokens"`
	// CostUSD is nil if the call could not be priced.
	CostUSD *float64 `json:"estimated_cost_usd"`
	Evidence
}

// A Credential is the kind of a secret that went to a host, in a header or a body.
type Credential struct {
	Endpoint string `json:"endpoint"`
	Kind     string `json:"credential_kind"`
	In       string `json:"in"`
	Evidence
}

// Coverage tells how much of each side of a session amp could see.
type Coverage struct {
	Network    Sight `json:"network"`
	ModelCalls Sight `json:"model_calls"`
	Tools      Sight `json:"tools"`
	Prompts    Sight `json:"prompts"`
}

// A Sight counts one side's events by their basis, and says what is missing.
type Sight struct {
	// Basis is the firmest that there is.
	Basis        Basis  `json:"basis"`
	Observed     int    `json:"observed"`
	Transcript   int    `json:"transcript"`
	Forensic     int    `json:"forensic"`
	SelfReported int    `json:"self_reported"`
	NotSeen      string `json:"not_seen"`
	HowToSee     string `json:"how_to_see"`
}
