package claudecode

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The context windows that Claude Code uses, in tokens.
const (
	standardWindow = 200_000
	longWindow     = 1_000_000
	longSuffix     = "[1m]"
)

// describe reports the root session, if info is news.
func (p *parser) describe(info event.SessionInfo) {
	if info == p.Info || p.speaker() != "" {
		return
	}
	for _, text := range []*string{&info.Title, &info.Project, &info.Branch, &info.Model, &info.Version} {
		*text = strings.Clone(*text)
	}
	p.Info = info
	r := sessionRecord(p.Session, p.Info)
	if !p.copied() {
		r.Start = p.line.at
	}
	p.records = append(p.records, r)
}

func sessionRecord(id string, info event.SessionInfo) event.Record {
	return event.Record{Kind: event.KindSession, Session: event.Session{Agent: Type, ID: id}, Source: event.SourceFile, Info: &info}
}

// surroundings is the session as the current line shows it.
func (p *parser) surroundings() event.SessionInfo {
	info, l := p.Info, &p.line
	info.Project = cmp.Or(info.Project, l.cwd) // later lines follow the shell's cd
	info.Version = cmp.Or(l.version, info.Version)
	info.ForkedFrom = cmp.Or(p.Fork.Origin, info.ForkedFrom)
	info.Branch = cmp.Or(l.gitBranch(), info.Branch)
	return info
}

// withModel sets the model and its window. Only the name that the user chose
// can carry [longSuffix]; a response's never does.
func withModel(info event.SessionInfo, name string, promptTokens int64) event.SessionInfo {
	model, long := strings.CutSuffix(name, longSuffix)
	switch {
	case model == "":
		return info
	case long:
		info.ContextWindow, info.ContextWindowGuessed = longWindow, false
	case info.Model == "" || !strings.HasPrefix(model, info.Model):
		info.ContextWindow, info.ContextWindowGuessed = usualWindow(model), true
	}
	if promptTokens > info.ContextWindow {
		info.ContextWindow, info.ContextWindowGuessed = longWindow, true
	}
	info.Model = model
	return info
}

// usualWindow guesses from a name such as claude-opus-5-6 or claude-3-5-haiku:
// models have the long window from the fifth generation on.
func usualWindow(model string) int64 {
	for part := range strings.SplitSeq(model, "-") {
		if generation, err := strconv.Atoi(part); err == nil {
			if generation >= 5 {
				return longWindow
			}
			break
		}
	}
	return standardWindow
}

// startSubagent reports a subagent, with what the file beside its transcript
// says of it. Older versions write no such file.
func (p *parser) startSubagent() {
	var meta gjson.Result
	if p.subagent != "" {
		text, _ := readSmall(strings.TrimSuffix(p.path, transcriptSuffix) + ".meta.json")
		meta = gjson.ParseBytes(text)
	}
	p.add(event.Record{Kind: event.KindSession, Parent: meta.Get("toolUseId").Str, Info: &event.SessionInfo{
		Role:           meta.Get("agentType").Str,
		Title:          meta.Get("description").Str,
		Model:          meta.Get("model").Str,
		ParentSubagent: meta.Get("parentAgentId").Str,
	}})
}

// endSubagent reports a parent's word that a subagent has stopped.
func (p *parser) endSubagent(id, status string) {
	var outcome event.Outcome
	switch status {
	case "completed":
		outcome = event.Succeeded
	case "failed":
		outcome = event.Failed
	case "killed", "stopped":
		outcome = event.Interrupted
	}
	if p.endsSubagents && id != "" && outcome != "" {
		p.add(event.Record{Kind: event.KindTurnEnd, ID: p.line.id() + ":" + id, Subagent: strings.Clone(id), Outcome: outcome})
	}
}
