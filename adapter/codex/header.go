package codex

import (
	"cmp"
	"path"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A header is what the first line of a rollout says of its thread.
type header struct {
	Thread string `json:"thread"`
	// Root is the session that the thread belongs to: its own, unless it is a subagent.
	Root     string `json:"root"`
	Project  string `json:"project,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Provider string `json:"provider,omitempty"`
	// Source is "exec", "cli", "vscode" for any app server, or empty.
	Source     string `json:"source,omitempty"`
	Originator string `json:"originator,omitempty"`
	// Helper marks a thread that Codex started by itself, with or without a parent.
	Helper bool `json:"helper,omitempty"`
	// Bare marks the oldest format, whose lines have no envelope.
	Bare bool `json:"bare,omitempty"`
}

func (h header) isSubagent() bool { return h.Root != h.Thread }

func (p *parser) sessionMeta(meta gjson.Result) {
	if p.Header.Thread != "" {
		return
	}
	thread := field(meta, "id")
	if thread == "" {
		return
	}
	parent := field(meta, "parent_thread_id", "source.subagent.thread_spawn.parent_thread_id")
	p.Header = header{
		Thread: thread, Root: thread,
		Project:    field(meta, "cwd"),
		Branch:     field(meta, "git.branch"),
		Provider:   cmp.Or(field(meta, "model_provider"), "openai"),
		Source:     field(meta, "source"),
		Originator: field(meta, "originator"),
		Helper:     parent != "" || meta.Get("source.subagent").Exists() || meta.Get("source.internal").Exists(),
		Bare:       p.Header.Bare,
	}
	forkedFrom := field(meta, "forked_from_id")
	continued := meta.Get("history_base").IsObject()
	p.Meter.Recorded = continued // its running totals start from another file's
	p.Past = inheritance{
		Until:   meta.Get("subagent_history_start_ordinal").Int(),
		Created: p.Now,
		Open:    forkedFrom != "" && meta.Get("history_mode").Str != "paginated",
	}

	if root := field(meta, "session_id"); p.Header.Helper && root != thread {
		p.Header.Root = cmp.Or(root, parent, thread)
	} else if parent != "" {
		p.Header.Root = parent
	}
	if !p.Header.isSubagent() {
		p.describe(event.SessionInfo{
			Project: p.Header.Project, Branch: p.Header.Branch,
			Version: field(meta, "cli_version"), ForkedFrom: forkedFrom,
		})
		return
	}
	info := event.SessionInfo{Role: field(meta, "agent_role", "source.subagent.thread_spawn.agent_role", "source.subagent", "source.subagent.other")}
	if name := field(meta, "agent_path"); info.Role == "" && name != "" {
		info.Role = path.Base(name)
	}
	if parent != p.Header.Root {
		info.ParentSubagent = parent
	}
	p.describe(info)
}

func (p *parser) describe(info event.SessionInfo) {
	// Settings that change between a subagent's turns must not start it again.
	if p.Header.isSubagent() && p.Turn.Marked && p.Turn.ID == "" {
		return
	}
	p.emit(event.Record{Kind: event.KindSession, Info: &info})
}

func (p *parser) settings(settings gjson.Result) {
	if model := field(settings, "model"); model != "" && model != p.Model {
		p.Model = model
		p.describe(event.SessionInfo{Model: model})
	}
	if policy := settings.Get("approval_policy"); policy.Exists() {
		p.Policy = cmp.Or(field(settings, "approval_policy"), "granular")
		if reviewer := settings.Get("approvals_reviewer").Str; policy.Str == "never" || (reviewer != "" && reviewer != "user") {
			p.Policy = ""
		}
	}
}

func (p *parser) setWindow(window gjson.Result) {
	if n := window.Int(); n > 0 && n != p.Window {
		p.Window = n
		p.describe(event.SessionInfo{ContextWindow: n})
	}
}

// copyTime is how long Codex may take to copy a parent's history into a new rollout.
const copyTime = time.Second

// An inheritance tracks the parent's history with which a fork or subagent opens.
type inheritance struct {
	// Until is the ordinal of the thread's own first line, where it is stated.
	Until   int64     `json:"until,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// Open is true within the copy, and Dated once a turn's id has shown that.
	Open  bool `json:"open,omitempty"`
	Dated bool `json:"dated,omitempty"`
}

// inherited reports whether a line is a copy from the parent. Codex stamps
// copies with new times, so older formats are told by their turn ids, which
// sort by age, and the oldest by the burst in which the copy is written.
func (p *parser) inherited(kind string, line []byte, payload gjson.Result) bool {
	past := &p.Past
	if past.Until > 0 {
		if gjson.GetBytes(line, "ordinal").Int() < past.Until {
			return true
		}
		*past = inheritance{}
	}
	if kind == "session_meta" && p.Header.Thread != "" && p.Turn.ID == "" && !p.Turn.Marked {
		past.Open = past.Open || payload.Get("id").Str != p.Header.Thread
	}
	if !past.Open {
		return false
	}
	if turn := payload.Get("turn_id").Str; !idTime(turn).IsZero() && !idTime(p.Header.Thread).IsZero() {
		past.Open, past.Dated = turn < p.Header.Thread, true
	} else if !past.Dated {
		past.Open = p.Now.Sub(past.Created) < copyTime
	}
	if total := payload.Get("info.total_token_usage"); past.Open && total.IsObject() {
		p.Meter.Total = tokens(total)
	}
	return past.Open
}
