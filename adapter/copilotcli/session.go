package copilotcli

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// maxWorkspace is the size of the largest workspace.yaml that is read.
const maxWorkspace = 1 << 20

func (p *parser) sessionID() string { return filepath.Base(p.folder) }

func (p *parser) start() {
	data := p.line.data
	if p.Last.IsZero() {
		p.Began = p.line.at
	}
	p.describe(event.SessionInfo{
		Project: own(data.Get("context.cwd")), Branch: own(data.Get("context.branch")),
		Model: own(data.Get("selectedModel")), Version: own(data.Get("copilotVersion")),
	})
}

// resume ends what a killed process left open, at the time of its last line.
func (p *parser) resume() {
	now := p.line.at
	p.line.at = cmp.Or(p.Last, now)
	p.abandonAll()
	p.line.at = now
	p.describe(event.SessionInfo{Model: own(p.line.data.Get("selectedModel")), Branch: own(p.line.data.Get("context.branch"))})
}

func (p *parser) abandonAll() {
	for _, subagent := range slices.Sorted(maps.Keys(p.Subagents)) {
		p.abandon(subagent)
		r := p.emit(event.KindTurnEnd, p.line.id+":"+subagent)
		r.Subagent, r.Outcome = subagent, event.Interrupted
	}
	p.Subagents = nil
	if p.abandon(""); p.Root.Busy {
		p.endTurn(event.Interrupted, "")
	}
}

// describe reports what is new of the session or the subagent.
func (p *parser) describe(info event.SessionInfo) {
	if p.line.copied || info == (event.SessionInfo{}) {
		return
	}
	if p.line.subagent == "" {
		old := p.Info
		p.Info = event.SessionInfo{
			Title: cmp.Or(info.Title, old.Title), Project: cmp.Or(old.Project, info.Project), Branch: cmp.Or(info.Branch, old.Branch),
			Model: cmp.Or(info.Model, old.Model), Version: cmp.Or(info.Version, old.Version),
			ContextWindow: cmp.Or(info.ContextWindow, old.ContextWindow), ForkedFrom: cmp.Or(info.ForkedFrom, old.ForkedFrom),
		}
		if info = p.Info; info == old {
			return
		}
	}
	p.emit(event.KindSession, "").Info = &info
}

// title is the session's name, which only workspace.yaml has. It is empty if that cannot be read.
func (p *parser) title() string {
	var workspace struct{ Name, Summary string }
	if text, err := plainfile.Read(filepath.Join(p.folder, "workspace.yaml"), maxWorkspace); err != nil || yaml.Unmarshal(text, &workspace) != nil {
		return ""
	}
	return cmp.Or(workspace.Name, workspace.Summary)
}

// forkedFrom reads the notice `Forked from "a name" (id) as "a name" (id).`
func forkedFrom(notice gjson.Result) string {
	source, _, found := strings.Cut(notice.Get("message").Str, ") as ")
	if !found || notice.Get("infoType").Str != "fork" || !strings.HasPrefix(source, "Forked from") {
		return ""
	}
	return strings.Clone(source[strings.LastIndex(source, "(")+1:])
}

func (p *parser) subagentStarted() {
	data := p.line.data
	if p.line.subagent == "" {
		return // Earlier releases name a subagent by its tool call alone.
	}
	*p.actor() = actor{Busy: true, Background: data.Get("executionMode").Str == "background"}
	r := p.emit(event.KindSession, "")
	r.Parent, r.Info = own(data.Get("toolCallId")), &event.SessionInfo{
		Title: own(data.Get("agentDescription")), Role: own(data.Get("agentName")), Model: own(data.Get("model")), ParentSubagent: own(data.Get("parentId")),
	}
}

func (p *parser) subagentEnded() {
	if p.line.subagent == "" {
		return
	}
	outcome := event.Succeeded
	if p.line.kind == "subagent.failed" {
		outcome = event.Failed
	} else if p.line.data.Get("cancelled").Bool() {
		outcome = event.Interrupted
	}
	if p.actor().Background && !p.Root.Busy && outcome == event.Succeeded {
		// The root agent is about to be woken with the result, so the work is not complete.
		p.status(event.Status{State: event.Thinking}).Subagent = ""
	}
	p.abandon(p.line.subagent)
	p.endTurn(outcome, p.line.data.Get("error").Str)
}
