package copilotcli

import (
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// HookSettings implements [adapter.HookInstaller]. These names of the events bring
// payloads in the common format. PreToolUse is left out, since Copilot would
// refuse every tool once amp is moved or deleted.
func (*Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path:      filepath.Join(home(host), "settings.json"),
		Format:    adapter.HookFormat{Comments: true, NoStatusMessage: true},
		Events:    []string{"SessionStart", "UserPromptSubmit", "Notification", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"},
		Holding:   []string{"UserPromptSubmit", "PostToolUse", "PostToolUseFailure"},
		OffSwitch: "disableAllHooks",
	}
}

// ReadHook implements [adapter.HookReader].
func (*Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	// A subagent gives its own id as the session's.
	p.Set("session_id", p.Text("parent_agent_id", "session_id", "sessionId"))
	p["tool_output"] = p["tool_result"].Get("text_result_for_llm")
	h := p.HookAs(nil)
	switch h.Event {
	case "UserPromptSubmit", "PostToolUse", "PostToolUseFailure":
		h.Step = adapter.HookStep{Waits: true, CannotEnd: true, TakesHint: true, BareHint: true}
	case "Stop":
		h.Step = adapter.HookStep{TakesHint: true, Last: true}
	}
	return hookformat.LeaveToFiles(h)
}
