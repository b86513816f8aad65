package hooks_test

import (
	"context"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	geminiHooks  = "/api/hooks/gemini-cli"
	kimiHooks    = "/api/hooks/kimi-code"
	cursorHooks  = "/api/hooks/cursor"
	qwenHooks    = "/api/hooks/qwen-code"
	copilotHooks = "/api/hooks/copilot-cli"

	makeCall = `"tool_name":"sh","tool_input":{"command":"make"}`
)

func TestEachAgentsHooksAloneTellItsTurn(t *testing.T) {
	for path, script := range map[string]string{
		geminiHooks: `
			thinking BeforeAgent "prompt":"Go"
			executing BeforeTool ` + makeCall + `
			waiting:permission Notification "notification_type":"ToolPermission","details":{"type":"exec"}
			thinking AfterTool "tool_response":{"error":{"message":"no"}},` + makeCall + `
			waiting:question Notification "notification_type":"ToolPermission","details":{"type":"ask_user"}
			completed AfterAgent "prompt":"Go","prompt_response":"Done"`,
		kimiHooks: `
			thinking UserPromptSubmit "prompt":[{"type":"text","text":"Go"}]
			executing PreToolUse "tool_call_id":"1",` + makeCall + `
			waiting:permission PermissionRequest "agent_id":"main",` + makeCall + `
			executing PermissionResult "agent_id":"main"
			thinking PostToolUseFailure "tool_call_id":"1","error":{"message":"no"},` + makeCall + `
			completed Stop`,
		qwenHooks: `
			thinking UserPromptSubmit "prompt":"Go"
			waiting:permission PermissionRequest ` + makeCall + `
			executing PreToolUse "tool_use_id":"1",` + makeCall + `
			thinking PostToolUseFailure "tool_use_id":"1","error":"no",` + makeCall + `
			thinking UserPromptSubmit "prompt":""
			completed Stop`,
		copilotHooks: `
			thinking UserPromptSubmit "prompt":"Go"
			waiting:permission Notification "notification_type":"permission_prompt"
			thinking PostToolUseFailure "error":"no",` + makeCall + `
			completed Stop`,
		cursorHooks: `
			thinking beforeSubmitPrompt "prompt":"Go","generation_id":"1"
			thinking postToolUseFailure "tool_use_id":"a\nb","error_message":"no",` + makeCall + `
			idle:interrupted stop "status":"aborted","generation_id":"1"`,
	} {
		t.Run(path, func(t *testing.T) {
			r := newRig(t, nil)
			r.play(path, script)
			r.expectTools("make=failed")
			if got := r.instance().Session.Messages[0].ContentPreview; got != "Go" {
				t.Errorf("the first message is %q", got)
			}
		})
	}
}

func TestHooksAddToFilesOnlyTheWaitsThatTheyLack(t *testing.T) {
	for agent, script := range map[string]string{
		"gemini-cli": `
			idle BeforeAgent "prompt":"Go"
			idle AfterTool ` + makeCall + `
			waiting:permission Notification "notification_type":"ToolPermission"
			thinking AfterTool ` + makeCall,
		"qwen-code": `
			idle PreToolUse ` + makeCall + `
			waiting:permission PermissionRequest ` + makeCall + `
			waiting:permission PreToolUse "agent_id":"other",` + makeCall + `
			thinking PreToolUse ` + makeCall,
		"kimi-code":   `idle PermissionRequest ` + makeCall,
		"copilot-cli": `idle Notification "notification_type":"permission_prompt"`,
	} {
		t.Run(agent, func(t *testing.T) {
			r := newRig(t, nil)
			r.watch(agent)
			r.play("/api/hooks/"+agent, script)
			if stats := r.instance().Stats; stats.ToolCallCount+stats.MessageCount != 0 {
				t.Errorf("hooks added to what the files tell: %+v", stats)
			}
		})
	}
}

func TestOnlyTheOwnersHookFindsItsInstanceByItsParent(t *testing.T) {
	for token, want := range map[string]string{"owner": "kimi-code-7", "": "kimi-code-new"} {
		r := newRig(t, nil)
		r.token = token
		r.watch("kimi-code")
		if r.send(kimiHooks+"?parent=7", `{"session_id":"new","hook_event_name":"SessionStart"}`); r.id != want {
			t.Errorf("with the token %q it reached %s, want %s", token, r.id, want)
		}
	}
}

func TestCopilotsSubagentIsNoInstance(t *testing.T) {
	r := newRig(t, nil)
	r.send(copilotHooks, `{"session_id":"a","agent_id":"a","parent_agent_id":"s","hook_event_name":"UserPromptSubmit","prompt":"Go"}`)
	if r.id != "copilot-cli-s" {
		t.Errorf("it reached %s", r.id)
	}
}

func TestCursorsTurnCountsOnceAndIsNotClaudeCodes(t *testing.T) {
	const stop = `{"hook_event_name":"stop","conversation_id":"s","generation_id":"g","cursor_version":"3","model":"default","status":"completed",
		"user_email":"a@example.com","input_tokens":900,"cache_read_tokens":600,"cache_write_tokens":50,"output_tokens":20}`
	r := newRig(t, nil)
	r.watch("cursor")
	r.send(claudeHooks, stop)
	r.send(cursorHooks, stop)
	r.send(cursorHooks, stop)
	if u := r.instance().Stats; u.InputTokens != 250 || u.CacheReadTokens != 600 || u.CacheWriteTokens != 50 || u.TotalTokens != 920 {
		t.Errorf("usage is %+v", u)
	}
	if all := r.Snapshot().Instances; len(all) != 1 {
		t.Errorf("there are %d instances", len(all))
	}
}

// hinter has a hint for every step that takes one, and counts all that come.
type hinter struct {
	adapter.OpenGate
	asked int
}

func (g *hinter) Admit(_ context.Context, p adapter.Passage) (adapter.Admission, error) {
	if g.asked++; !p.TakesHint {
		return adapter.Admission{}, nil
	}
	return adapter.Admission{Hint: "hi", Settle: func(bool, string) {}}, nil
}

func TestHintHasTheFormThatItsAgentObeys(t *testing.T) {
	for _, c := range []struct{ path, event, want string }{
		{geminiHooks, "AfterTool", `"hookSpecificOutput":{"hookEventName":"AfterTool","additionalContext":"hi"}}`},
		{geminiHooks, "AfterAgent", `"gemini-cli-s"}`},
		{qwenHooks, "Stop", `"decision":"block","reason":"hi"}`},
		{qwenHooks, "UserPromptSubmit", `"hookSpecificOutput":{"hookEventName":"UserPromptSubmit","additionalContext":"hi"}}`},
		{copilotHooks, "PostToolUse", `"copilot-cli-s","additionalContext":"hi"}`},
	} {
		r := newRig(t, new(hinter))
		r.token = "owner"
		if _, got := r.post(c.path, `{"session_id":"s","hook_event_name":"`+c.event+`"}`); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s %s got %s", c.path, c.event, got)
		}
	}
}

func TestAgentThatCannotBeHeldNeverComesToTheGate(t *testing.T) {
	gate := new(hinter)
	r := newRig(t, gate)
	r.token = "owner"
	r.play(kimiHooks, "thinking UserPromptSubmit\nexecuting PreToolUse\nthinking PostToolUse\ncompleted Stop")
	r.play(cursorHooks, "thinking beforeSubmitPrompt\nthinking postToolUse\ncompleted stop")
	if gate.asked != 0 {
		t.Errorf("the gate was asked %d times", gate.asked)
	}
}
