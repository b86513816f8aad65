package codex

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

const (
	// conversationStep is the kind of a model request that is no side job.
	conversationStep = "sampling"
	// titlePrompt begins the turn of a thread that only names another. Nothing
	// else in its notice tells it from a person's.
	titlePrompt = "Generate a concise, single-line task title"
)

// HookSettings implements [adapter.HookInstaller]. It names no process, since
// that of a hook is usually the daemon that all threads share.
func (a *Adapter) HookSettings(host adapter.Host) adapter.HookSettings {
	return adapter.HookSettings{
		Path: filepath.Join(a.roots(host)[0], "hooks.json"),
		Events: []string{
			"SessionStart", "UserPromptSubmit", "PreModelRequest", "PostModelRequest", "PreToolUse", "PermissionRequest", "PostToolUse",
			"SubagentStart", "SubagentStop", "PostCompact", "Stop", "Interrupt", "SessionEnd",
		},
		Holding: []string{"PreModelRequest"},
		Advice:  "Codex skips new and changed hooks until you trust them: start `codex` and review them when it asks, or with /hooks.",
	}
}

// ReadHook implements [adapter.HookReader], also for what Codex gives its notify program.
func (*Adapter) ReadHook(payload []byte) adapter.Hook {
	p := hookformat.Parse(payload)
	if p.Text("type") == "agent-turn-complete" {
		return readTurnComplete(p)
	}
	if thread := p["thread_id"]; thread.Str != "" && thread.Str != p["session_id"].Str {
		p["agent_id"] = thread
	}
	h := p.Hook()
	add := func(r event.Record) {
		r.Session, r.Subagent = session(h.Origin.SessionID), h.Subagent
		h.Records = append(h.Records, r)
	}
	// In code mode a script goes on after 31 s, whether or not a tool's hook has answered.
	h.Step.Waits = false
	switch h.Event {
	case "Stop":
		h.Step = adapter.HookStep{TakesHint: true, Last: true}
	case "PreModelRequest":
		h.Step = adapter.HookStep{Waits: true, CannotEnd: true}
		if p.Text("kind") == conversationStep {
			add(hookformat.Status(event.Thinking, ""))
		}
	case "PostModelRequest":
		add(requestEnd(p))
	case "PostToolUse":
		// Nothing fires when an approval is granted, and the rollout shows only
		// the end of the whole script.
		progress := hookformat.Status(event.Thinking, "")
		progress.Fallback = false
		add(progress)
	}
	return h
}

// requestEnd is a fallback although it has the response's id, since not every
// rollout has that.
func requestEnd(p hookformat.Payload) event.Record {
	usage := p["token_usage"]
	if failure := cmp.Or(p["error"].Get("message").Str, p["error"].String()); failure != "" && !usage.IsObject() {
		return event.Record{Kind: event.KindNote, Fallback: true, Name: event.NoteError, Text: failure}
	}
	call := &event.ModelCall{Model: p.Text("model")}
	if usage.IsObject() {
		call.Tokens = new(tokens(usage))
	}
	if kind := p.Text("kind"); kind != conversationStep {
		call.Purpose = kind
	}
	return event.Record{Kind: event.KindModelCall, Fallback: true, ID: p.Text("response_id"), Call: call}
}

// readTurnComplete reads a whole turn as the two hooks that begin and end it.
func readTurnComplete(notice hookformat.Payload) adapter.Hook {
	h := adapter.Hook{Event: notice.Text("type"), Fate: adapter.SessionUntouched}
	prompts := notice["input-messages"].Array()
	if len(prompts) == 0 || strings.HasPrefix(prompts[0].Str, titlePrompt) {
		return h // a subagent or a side job, whose root the notice does not name
	}
	h.Fate = adapter.SessionGoesOn
	for _, name := range []string{"UserPromptSubmit", "Stop"} {
		p := hookformat.Parse([]byte(`{"hook_event_name":"` + name + `"}`))
		p["session_id"], p["turn_id"], p["cwd"] = notice["thread-id"], notice["turn-id"], notice["cwd"]
		p["prompt"], p["last_assistant_message"] = prompts[len(prompts)-1], notice["last-assistant-message"]
		part := p.Hook()
		h.Origin, h.Records = part.Origin, append(h.Records, part.Records...)
	}
	return h
}
