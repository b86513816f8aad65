package claudecode

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

var slashCommand = regexp.MustCompile(`^/[\w:-]+(\s|$)`)

// HookSettings implements [adapter.HookInstaller].
func (a *Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path: filepath.Join(a.roots(host)[0], "settings.json"),
		Events: []string{
			"SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PermissionDenied", "PostToolUse", "PostToolUseFailure",
			"PostToolBatch", "Notification", "SubagentStart", "SubagentStop", "PostCompact", "Stop", "StopFailure", "SessionEnd",
		},
		Holding:     []string{"UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch"},
		OffSwitch:   "disableAllHooks",
		PIDVariable: "CLAUDE_PID",
	}
}

// ReadHook implements [adapter.HookReader].
func (*Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	if p["cursor_version"].Exists() { // That editor runs the hooks in Claude Code's settings too.
		return adapter.Hook{Event: p.Text("hook_event_name"), Fate: adapter.SessionUntouched}
	}
	h := p.Hook()
	if role, stated := p["agent_type"]; h.Subagent != "" && stated && role.Str == "" {
		// Compaction and other chores run as subagents with no type, start or file.
		h.Records, h.Step = nil, adapter.HookStep{}
		return h
	}
	switch h.Event {
	case "PostToolUseFailure":
		// No answer to it ends the turn. PostToolBatch follows before the next request.
		h.Step.Waits = false
	case "PostToolBatch":
		h.Step = adapter.HookStep{Waits: true, TakesHint: true}
	case "Stop":
		h.Step = adapter.HookStep{TakesHint: true, Last: true}
	}
	var window int64
	for i := range h.Records {
		switch r := &h.Records[i]; {
		case r.Kind == event.KindSession:
			r.Info.Model = strings.TrimSuffix(r.Info.Model, longSuffix)
			window = r.Info.ContextWindow
		case r.Kind == event.KindPrompt && (hasPrefix(r.Text, notificationTag, "<teammate-message") || slashCommand.MatchString(r.Text)):
			r.Kind, r.Text, r.Status = event.KindStatus, "", &event.Status{State: event.Thinking}
		case r.Kind == event.KindToolCall && r.Outcome == "":
			// The transcript has the call under the same id, but later. A success
			// stays a fallback, since only the transcript has what the model read.
			r.Fallback = r.ID == ""
		case r.Kind == event.KindToolCall && r.Outcome == event.Failed:
			r.Tool.ExitCode = exitCode(r.Tool.Output)
			// An error is what the model reads. Counting it now lets a loop be
			// held before the next request, by a hook that can carry the hint.
			r.Fallback = r.ID == "" || h.Event != "PostToolUseFailure"
		}
	}
	if window > 0 {
		// Transcripts leave the window to a guess. The record names no session,
		// so that it cannot switch the instance to another.
		h.Records = append(h.Records, event.Record{Kind: event.KindSession, Info: &event.SessionInfo{ContextWindow: window}})
	}
	if h.Event == "SubagentStop" && isBackground(p, h.Subagent) {
		// Its parent is about to be told, so the turn is not over.
		h.Records = slices.Insert(h.Records, 0, hookformat.Status(event.Thinking, ""))
	}
	return h
}

func isBackground(p hookformat.Payload, subagent string) bool {
	return slices.ContainsFunc(p["background_tasks"].Array(), func(task gjson.Result) bool { return task.Get("id").Str == subagent })
}
