package cursor

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// HookSettings implements [adapter.HookInstaller]. It leaves out the hooks that
// decide on a tool, where no answer might count as a refusal.
func (*Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path:   filepath.Join(host.Home, ".cursor", "hooks.json"),
		Format: adapter.HookFormat{Layout: adapter.HookLists, Version: 1},
		Events: []string{"sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "afterAgentResponse", "stop", "sessionEnd"},
	}
}

// ReadHook implements [adapter.HookReader]. Only the usage counts beside a
// transcript. The user's address, which every payload has, is never read.
func (a *Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	p.Set("session_id", p.Text("conversation_id", "session_id"))
	p.Set("cwd", cmp.Or(p["workspace_roots"].Get("0").Str, p.Text("cwd")))
	p.Set("error", p.Text("error_message", "error"))
	p["turn_id"] = p["generation_id"] // A hook can fire twice.
	if p.Text("model") == "default" { // Cursor picks the model, and does not say which.
		delete(p, "model")
	}
	h := p.HookAs(map[string]string{
		"sessionStart": "SessionStart", "beforeSubmitPrompt": "UserPromptSubmit", "preToolUse": "PreToolUse", "postToolUse": "PostToolUse",
		"postToolUseFailure": "PostToolUseFailure", "stop": hookTurnEnd(p.Text("status")), "sessionEnd": "SessionEnd",
	})
	switch {
	case h.Event == "afterAgentResponse":
		p["last_assistant_message"] = p["text"]
		h.Records = append(h.Records, p.Reply()...)
	case h.Event == "stop" && p["input_tokens"].Exists():
		// It comes first, so that the turn's end includes it.
		h.Records = append([]event.Record{a.agent.turns.place(p.Text("session_id"), hookUsage(p))}, h.Records...)
	}
	return h
}

func hookTurnEnd(status string) string {
	switch status {
	case "aborted":
		return "Interrupt"
	case "error":
		return "StopFailure"
	}
	return "Stop"
}

// hookUsage is a turn's totals as one call. Its purpose keeps them from being
// taken for the size of the context.
func hookUsage(p hookformat.Payload) event.Record {
	count := func(name string) int64 { return max(0, p[name].Int()) }
	tokens := event.Tokens{CacheRead: count("cache_read_tokens"), CacheWrite: count("cache_write_tokens"), Output: count("output_tokens")}
	tokens.Input = max(0, count("input_tokens")-tokens.CacheRead-tokens.CacheWrite)
	turn := cmp.Or(p.Text("generation_id"), fmt.Sprintf("%d-%d", tokens.Prompt(), tokens.Output))
	return event.Record{
		Kind: event.KindModelCall, ID: Type + ":" + p.Text("session_id") + ":" + turn,
		Call: &event.ModelCall{Model: p.Text("model"), Tokens: &tokens, Purpose: "turn", LocalID: true},
	}
}
