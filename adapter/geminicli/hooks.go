package geminicli

import (
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// HookSettings implements [adapter.HookInstaller].
func (*Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path:    filepath.Join(home(host), "settings.json"),
		Format:  adapter.HookFormat{Comments: true, TimeoutUnit: time.Millisecond, NoStatusMessage: true},
		Events:  []string{"SessionStart", "BeforeAgent", "BeforeTool", "Notification", "AfterTool", "AfterAgent", "SessionEnd"},
		Holding: []string{"BeforeAgent", "BeforeTool", "AfterTool"},
	}
}

// ReadHook implements [adapter.HookReader]. A subagent's hooks look like its parent's.
// AfterAgent takes no hint, since the session's file would then repeat the prompt.
func (*Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	p["last_assistant_message"] = p["prompt_response"]
	common := map[string]string{"BeforeAgent": "UserPromptSubmit", "BeforeTool": "PreToolUse", "AfterTool": "PostToolUse", "AfterAgent": "Stop"}
	if failure := p["tool_response"].Get("error"); failure.IsObject() {
		common["AfterTool"], p["error"] = "PostToolUseFailure", failure.Get("message")
	}
	if p.Text("notification_type") == "ToolPermission" {
		if common["Notification"] = "PermissionRequest"; p["details"].Get("type").Str == "ask_user" {
			common["Notification"] = "UserPrompt"
		}
	}
	h := p.HookAs(common)
	switch h.Event {
	case "BeforeAgent":
		h.Step = adapter.HookStep{Waits: true, TakesHint: true}
	case "BeforeTool":
		h.Step = adapter.HookStep{Waits: true}
	case "AfterTool":
		h.Step, h.Answered = adapter.HookStep{Waits: true, TakesHint: true}, true
	}
	return h
}
