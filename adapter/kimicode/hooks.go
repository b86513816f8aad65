package kimicode

import (
	"cmp"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// HookSettings implements [adapter.HookInstaller]. No hook holds, since Kimi Code
// waits ten minutes at most and no answer ends its turn.
func (*Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path:   filepath.Join(home(host), "config.toml"),
		Format: adapter.HookFormat{Layout: adapter.HookTables},
		Events: []string{
			"SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PermissionResult", "PostToolUse", "PostToolUseFailure",
			"Stop", "StopFailure", "Interrupt", "SessionEnd",
		},
	}
}

// ReadHook implements [adapter.HookReader]. A subagent's hooks look like its parent's.
func (*Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	p.Set("prompt", hookformat.PartsText(p["prompt"]))
	p.Set("error", cmp.Or(p["error"].Get("message").Str, p.Text("error_message")))
	p["tool_use_id"] = p["tool_call_id"]
	delete(p, "model")    // It is an alias from the settings.
	delete(p, "agent_id") // Only approvals have it, the root's too.
	delete(p, "turn_id")  // It starts again with each process.
	// A prompt with no text is a plain sign of work.
	return hookformat.LeaveToFiles(p.HookAs(map[string]string{"PermissionResult": "UserPromptSubmit"}))
}
