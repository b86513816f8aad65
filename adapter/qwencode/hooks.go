package qwencode

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// HookSettings implements [adapter.HookInstaller].
func (*Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path: hookFile(host),
		// A timeout is in seconds below 1000, and in milliseconds from there on.
		Format: adapter.HookFormat{Comments: true, TimeoutUnit: time.Millisecond},
		Events: []string{
			"SessionStart", "UserPromptSubmit", "PermissionRequest", "PreToolUse", "PostToolUse", "PostToolUseFailure",
			"Notification", "SubagentStart", "SubagentStop", "Stop", "StopFailure", "SessionEnd",
		},
		Holding:   []string{"UserPromptSubmit", "PreToolUse"},
		OffSwitch: "disableAllHooks",
	}
}

// hookFile stays where it is when QWEN_RUNTIME_DIR moves the sessions.
func hookFile(host adapter.Host) string {
	return filepath.Join(cmp.Or(host.Getenv("QWEN_HOME"), filepath.Join(host.Home, ".qwen")), "settings.json")
}

// ReadHook implements [adapter.HookReader].
func (*Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	common := map[string]string{}
	if p.Text("tool_name") == "ask_user_question" {
		common["PermissionRequest"] = "UserPrompt"
	}
	p.Set("prompt", p.Text("submitted_prompt", "prompt"))
	h := p.HookAs(common)
	switch h.Event {
	case "UserPromptSubmit": // It also comes, with no prompt, before tools' results go to the model.
		h.Step = adapter.HookStep{Waits: true, TakesHint: true}
	case "PreToolUse":
		// A refusal ends the turn only through the hook above, which a subagent lacks.
		h.Step, h.Answered = adapter.HookStep{Waits: true, CannotEnd: h.Subagent != ""}, true
	case "PostToolUse", "PostToolUseFailure":
		h.Step = adapter.HookStep{TakesHint: h.Subagent != "" && !p["is_interrupt"].Bool()}
	case "Stop":
		h.Step = adapter.HookStep{TakesHint: true, Last: true}
	}
	return h
}
