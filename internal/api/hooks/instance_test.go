package hooks_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestResultsPairByNameAndFailOnlyByTheAgentsSignal(t *testing.T) {
	r := newRig(t, nil)
	r.play(otherHooks, `
		idle      SessionStart "cwd":"/shop","model":"m1"
		thinking  UserPromptSubmit "prompt":"Go","cwd":"/shop/sub"
		executing PreToolUse "tool_name":"sh","tool_input":{"command":"grep"}
		executing PreToolUse "tool_name":"read","tool_input":{"path":"a"}
		executing PreToolUse "tool_name":"sh","tool_input":{"command":"make"}
		executing PostToolUse "tool_name":"sh","tool_output":"error: failed"
		executing PostToolUse "tool_name":"sh","tool_response":{"exit_code":2}
		thinking  PostToolUse "tool_name":"read","tool_response":{"is_error":true}
		waiting:question Notification
		executing PreToolUse "tool_name":"sh","tool_input":{"command":"rm"}
		thinking  PermissionDenied "tool_name":"sh"
		completed Stop "last_assistant_message":"Done."
		completed Notification "message":"Hello?"`)
	r.expectTools("grep=succeeded a=failed make=failed rm=denied")
	got := r.instance()
	if s := got.Stats; s.TotalTokens != 0 || s.MessageCount != 2 || s.ToolCallCount != 4 || got.ProjectPath != "/shop" || got.Model != "m1" || !got.HookManaged {
		t.Errorf("instance = %+v", got)
	}
	r.play(otherHooks, `none SessionEnd`)
	r.play(otherHooks, `none SessionEnd`)
}

func TestWaitKeepsItsReasonUntilItsOwnCallEnds(t *testing.T) {
	r := newRig(t, nil)
	r.play(claudeHooks, `
		thinking  UserPromptSubmit "prompt":"Go"
		executing PreToolUse "tool_name":"Read","tool_use_id":"1","tool_input":{"path":"a"}
		waiting:question PreToolUse "tool_name":"AskUserQuestion","tool_use_id":"2"
		waiting:question PermissionRequest "tool_name":"AskUserQuestion"
		waiting:question Notification "notification_type":"permission_prompt"
		waiting:question PostToolUse "tool_name":"Read","tool_use_id":"1"
		waiting:question Notification "notification_type":"permission_prompt"
		thinking  PostToolUse "tool_name":"AskUserQuestion","tool_use_id":"2"
		thinking  Notification "notification_type":"auth_success"
		completed Stop
		completed Notification "notification_type":"idle_prompt"`)
}

func TestCallThatTheUserStoppedEndsAtTheNextPrompt(t *testing.T) {
	r := newRig(t, nil)
	r.play(claudeHooks, `
		thinking  UserPromptSubmit "prompt":"Go"
		executing PreToolUse "tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"rm"}
		waiting:permission PermissionRequest "tool_name":"Bash"
		thinking  UserPromptSubmit "prompt":"No"
		idle      Notification "notification_type":"idle_prompt"
		thinking  UserPromptSubmit "prompt":"Again"
		idle:failed StopFailure "error":"rate_limit"
		idle:failed Notification "notification_type":"idle_prompt"`)
	r.expectTools("rm=interrupted")
}

func TestTurnWithABackgroundSubagentCompletesOnce(t *testing.T) {
	r := newRig(t, nil)
	r.play(claudeHooks, `
		thinking  UserPromptSubmit "prompt":"Go"
		thinking  SubagentStart "agent_id":"a","agent_type":"Explore"
		executing Stop
		thinking  SubagentStop "agent_id":"a","agent_type":"Explore","background_tasks":[{"id":"a"}]
		thinking  UserPromptSubmit "prompt":"<task-notification>done</task-notification>"
		completed Stop
		completed SubagentStop "agent_id":"compactor","agent_type":""
		completed SessionStart "source":"compact"`)
	if got := r.instance(); got.Stats.MessageCount != 1 || len(got.Subagents) != 1 || got.Subagents[0].Role != "Explore" {
		t.Errorf("instance = %+v", got)
	}
}

func TestClearEndsTheInstanceOnlyIfItsProcessIsUnknown(t *testing.T) {
	r := newRig(t, nil)
	r.play(claudeHooks, "completed Stop\n none SessionEnd \"reason\":\"clear\"")
	r = newRig(t, nil)
	r.play(claudeHooks+"?pid=7", "completed Stop\n completed SessionEnd \"reason\":\"clear\"")
	r.send(claudeHooks+"?pid=7", `{"session_id":"next","hook_event_name":"SessionStart","source":"clear"}`)
	if got := r.instance(); got.ID != "claude-code-7" || got.SessionID != "next" || got.State != event.Idle {
		t.Errorf("instance = %+v", got)
	}
}

func TestClaudeHooksAddCallsAndTheWindowToItsFiles(t *testing.T) {
	r := newRig(t, nil)
	files := r.watch("claude-code")
	r.play(claudeHooks, `idle UserPromptSubmit "prompt":"Go"`)
	files.Emit(event.Record{Kind: event.KindPrompt, ID: "p", Text: "Go"})
	r.play(claudeHooks, `
		executing PreToolUse "tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"ls"},"context_window":{"context_window_size":500000}
		executing PostToolUse "tool_name":"Bash","tool_use_id":"1"
		executing Stop "last_assistant_message":"Done."`)
	files.Emit(event.Record{Kind: event.KindModelCall, ID: "m", Call: &event.ModelCall{Tokens: &event.Tokens{Input: 5}}},
		event.Record{Kind: event.KindToolCall, ID: "1", Outcome: event.Succeeded})
	r.expectTools("ls=succeeded")
	r.send(claudeHooks+"?pid=7", `{"session_id":"other","hook_event_name":"Stop","context_window":{"context_window_size":9}}`)
	if got := r.instance(); got.Stats.MessageCount != 1 || got.SessionID != "s" || got.Context.WindowTokens != 500_000 {
		t.Errorf("instance = %+v, context = %+v", got, got.Context)
	}
}

func TestCodexHooksAddOnlyExactWaitingToItsFiles(t *testing.T) {
	r := newRig(t, nil)
	files := r.watch("codex")
	script := event.Record{Kind: event.KindToolCall, ID: "call", Tool: &event.ToolUse{Summary: "script"}}
	files.Emit(event.Record{Kind: event.KindPrompt, ID: "p"}, script)
	r.play(codexHooks, `
		executing PostModelRequest "kind":"sampling","response_id":"r","token_usage":{"input_tokens":5}
		executing PreToolUse "tool_name":"Bash","tool_use_id":"exec-1"
		waiting:permission PermissionRequest "tool_name":"Bash"
		executing PostToolUse "tool_name":"Bash","tool_use_id":"exec-1"
		executing PreToolUse "tool_name":"Bash","tool_use_id":"exec-2"
		waiting:permission PermissionRequest "tool_name":"Bash"`)
	script.Outcome, script.End = event.Failed, time.Now()
	files.Emit(script)
	r.expectTools("script=failed")
	if got := r.instance(); got.State != event.Thinking || got.Stats.TotalTokens != 0 {
		t.Errorf("instance = %+v", got)
	}
}

func TestNotifyTellsATurnOnceWithOrWithoutHooks(t *testing.T) {
	r := newRig(t, nil)
	r.play(codexHooks, `
		thinking  UserPromptSubmit "turn_id":"1","prompt":"Go"
		completed Stop "turn_id":"1","last_assistant_message":"Done."`)
	for turn, want := range []int64{2, 4} {
		r.send(codexHooks, `{"type":"agent-turn-complete","thread-id":"s","turn-id":"`+"12"[turn:turn+1]+`","input-messages":["Old","Go"],"last-assistant-message":"Done."}`)
		if got := r.instance(); got.State != event.Completed || got.Stats.MessageCount != want {
			t.Errorf("instance = %+v, want %d messages", got, want)
		}
	}
}

func TestNotifyOfASubagentOrATitleMakesNoInstance(t *testing.T) {
	r := newRig(t, nil)
	for _, prompts := range []string{`[]`, `["Generate a concise, single-line task title of at most 36 characters"]`} {
		r.send(codexHooks, `{"type":"agent-turn-complete","thread-id":"t","input-messages":`+prompts+`}`)
	}
	if got := r.Snapshot().Instances; len(got) > 0 {
		t.Errorf("instances = %+v", got)
	}
}

func TestCodexHooksAloneCountEachResponseOnce(t *testing.T) {
	const response = `"kind":"sampling","response_id":"r","token_usage":{"input_tokens":100,"cached_input_tokens":60,"output_tokens":5}`
	r := newRig(t, nil)
	r.play(codexHooks, `
		thinking PreModelRequest "kind":"sampling"
		thinking PostModelRequest `+response+`
		thinking PostModelRequest `+response)
	if got := r.instance().Stats; got.InputTokens != 40 || got.TotalTokens != 105 || got.RequestCount != 1 {
		t.Errorf("stats = %+v", got)
	}
}

func TestAppThreadFollowsItsNotifications(t *testing.T) {
	r := newRig(t, nil)
	r.play(appEvents, `
		idle      thread/started "thread":{"id":"s","cwd":"/shop","status":{"type":"idle"}}
		thinking  turn/started
		waiting:permission thread/status/changed "status":{"type":"active","activeFlags":["waitingOnApproval"]}
		waiting:question thread/status/changed "status":{"type":"active","isWaitingOnUserInput":true}
		completed turn/completed "turn":{"status":"completed"}
		thinking  thread/status/changed "status":{"type":"active","activeFlags":[]}
		thinking  thread/status/changed "status":{"type":"idle"}
		idle:interrupted turn/completed "turn":{"status":"interrupted"}
		thinking  turn/started
		idle:failed thread/status/changed "status":{"type":"systemError"}`)
	if got := r.instance(); got.ID != "codex-app-s" || got.Kind != event.App || got.ProjectPath != "/shop" {
		t.Errorf("instance = %+v", got)
	}
	r.play(appEvents, `
		none thread/closed
		none thread/started "thread":{"id":"s","ephemeral":true}
		none turn/started`)
}

func TestRecordedHooksAloneGiveTheRightStates(t *testing.T) {
	for agent, want := range map[string]string{
		"claude-code": "idle thinking executing thinking executing thinking executing thinking executing thinking completed " +
			"thinking executing waiting:permission thinking completed thinking waiting:question thinking completed " +
			"thinking executing thinking executing thinking completed thinking idle:failed none idle none idle",
		"codex": "idle thinking executing waiting:permission thinking completed thinking executing waiting:permission idle:interrupted " +
			"thinking executing thinking executing thinking completed thinking executing thinking executing thinking completed " +
			"thinking executing thinking none",
	} {
		text, err := os.ReadFile("../../../../shared/agents/" + agent + "/wire/hooks.jsonl")
		if err != nil {
			t.Skip("no recordings")
		}
		r, states := newRig(t, nil), []string{""}
		for line := range strings.Lines(string(text)) {
			if payload := gjson.Get(line, "payload"); payload.Exists() {
				line = payload.Raw
			}
			if r.send("/api/hooks/"+agent, line); r.id != "" && r.state() != states[len(states)-1] {
				states = append(states, r.state())
			}
		}
		if got := strings.Join(states[1:], " "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", agent, got, want)
		}
	}
}
