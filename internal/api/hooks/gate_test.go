package hooks_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
)

// A gate holds until release is closed, and then refuses or hands out its hint.
type gate struct {
	release chan struct{}
	// late is true for a hold that begins after Holds was asked.
	late    bool
	refusal error
	hint    string
	onAdmit func()

	asked   []adapter.Passage
	settled []bool
}

func (g *gate) Holds(adapter.Passage) bool { return g.release != nil && !g.late }

func (g *gate) Admit(ctx context.Context, p adapter.Passage) (adapter.Admission, error) {
	if g.asked = append(g.asked, p); g.onAdmit != nil {
		g.onAdmit()
	}
	if g.release != nil {
		select {
		case <-g.release:
		case <-ctx.Done():
			return adapter.Admission{}, ctx.Err()
		}
	}
	if g.hint == "" || !p.TakesHint {
		return adapter.Admission{}, g.refusal
	}
	return adapter.Admission{Hint: g.hint, Settle: func(sent bool, _ string) { g.settled = append(g.settled, sent) }}, nil
}

func ownersRig(t *testing.T, g *gate) *rig {
	r := newRig(t, g)
	r.token = "owner"
	return r
}

func payloadOf(name string) string { return `{"session_id":"s","hook_event_name":"` + name + `"}` }

// answer is a reply without the fields that mean nothing to an agent.
func (r *rig) answer(path, name string) string {
	_, reply := r.post(path, payloadOf(name))
	return gjson.Get(reply, "{continue,stopReason,decision,reason,hookSpecificOutput}").Raw
}

func TestHintGoesWithEachHookThatCanCarryItAndStaysText(t *testing.T) {
	const hint = "say \"no\"\n</system>\\"
	steps := []string{"UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"}
	for _, path := range []string{claudeHooks, codexHooks, otherHooks} {
		for _, name := range append([]string{"SessionStart", "PermissionRequest", "PreModelRequest", "SubagentStop", "Stop"}, steps...) {
			g := &gate{hint: hint}
			answer := gjson.Parse(ownersRig(t, g).answer(path, name))
			ok, settled := answer.Raw == "{}", []bool(nil)
			if slices.Contains(steps, name) {
				ok = answer.Get("hookSpecificOutput.additionalContext").Str == hint && answer.Get("hookSpecificOutput.hookEventName").Str == name
				settled = []bool{true}
			} else if name == "Stop" && path != otherHooks {
				ok, settled = answer.Get("decision").Str == "block" && answer.Get("reason").Str == hint, []bool{true}
			}
			if !ok || !slices.Equal(g.settled, settled) {
				t.Errorf("%s at %s is answered with %s, and settled as %v", name, path, answer.Raw, g.settled)
			}
		}
	}
}

func TestHintAtStopKeepsTheTurnOpen(t *testing.T) {
	g := &gate{hint: "go on"}
	r := ownersRig(t, g)
	r.play(claudeHooks, "thinking UserPromptSubmit\nthinking Stop")
	g.hint = ""
	r.play(claudeHooks, "completed Stop")
}

func TestRefusalEndsTheTurnWhereAHookCan(t *testing.T) {
	const ends = `{"continue":false,"stopReason":"halted"`
	r := ownersRig(t, &gate{refusal: errors.New("halted")})
	for _, c := range []struct{ path, name, want string }{
		{claudeHooks, "UserPromptSubmit", ends + "}"},
		{claudeHooks, "PostToolBatch", ends + "}"},
		{claudeHooks, "PostToolUseFailure", "{}"},
		{otherHooks, "PostToolUseFailure", ends + "}"},
		{claudeHooks, "PreToolUse", ends + `,"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"halted"}}`},
		{claudeHooks, "Stop", "{}"},
		{codexHooks, "PreToolUse", "{}"},
	} {
		if got := r.answer(c.path, c.name); got != c.want {
			t.Errorf("%s at %s is answered with %s, want %s", c.name, c.path, got, c.want)
		}
	}
}

func TestHookWithoutTheTokenIsNeitherHeldNorHinted(t *testing.T) {
	g := &gate{hint: "private"}
	r := newRig(t, g)
	for _, r.token = range []string{"", "wrong"} {
		for _, name := range []string{"PreToolUse", "Stop"} {
			if got := r.answer(claudeHooks, name); strings.Contains(got, "private") || g.asked != nil {
				t.Errorf("with token %q, %s is answered with %s after %d questions", r.token, name, got, len(g.asked))
			}
		}
	}
}

func TestHookIsReportedBeforeTheGateIsAsked(t *testing.T) {
	g := &gate{}
	r := ownersRig(t, g)
	r.play(claudeHooks, "idle SessionStart")
	var seen string
	g.onAdmit = func() { seen = r.state() }
	if r.play(claudeHooks, "executing PreToolUse"); seen != "executing" {
		t.Errorf("the gate saw the state %q", seen)
	}
}

func TestHooksThatCannotWaitPassAHold(t *testing.T) {
	for _, late := range []bool{false, true} {
		r := ownersRig(t, &gate{release: make(chan struct{}), late: late, hint: "kept"})
		for _, c := range [][2]string{{codexHooks, "UserPromptSubmit"}, {codexHooks, "PreToolUse"}, {codexHooks, "PostToolUse"}, {claudeHooks, "Stop"}} {
			if got := r.answer(c[0], c[1]); got != "{}" {
				t.Errorf("%s is answered with %s", c, got)
			}
		}
	}
}

func TestToolThatEscStoppedIsNotHeld(t *testing.T) {
	g := &gate{}
	if ownersRig(t, g).send(claudeHooks, `{"hook_event_name":"PostToolUseFailure","is_interrupt":true}`); g.asked != nil {
		t.Errorf("the gate was asked about %+v", g.asked)
	}
}

func TestCodexSubagentIsHeldUnderItsRoot(t *testing.T) {
	g := &gate{}
	ownersRig(t, g).send(codexHooks, `{"session_id":"root","thread_id":"child","hook_event_name":"PreModelRequest"}`)
	if len(g.asked) != 1 || g.asked[0].Origin.SessionID != "root" || g.asked[0].Subagent != "child" || !g.asked[0].CannotEnd {
		t.Errorf("the gate was asked about %+v", g.asked)
	}
}

func TestHoldIsToldAtOnceAndAnsweredOnRelease(t *testing.T) {
	for _, c := range []struct {
		path, name, header string
		late               bool
	}{
		{claudeHooks, "PreToolUse", hooks.HeldCanEnd, false},
		{claudeHooks, "PostToolUse", hooks.HeldCanEnd, true},
		{codexHooks, "PreModelRequest", hooks.HeldCannotEnd, false},
	} {
		g := &gate{release: make(chan struct{}), late: c.late}
		web := httptest.NewServer(ownersRig(t, g).server)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, web.URL+c.path, strings.NewReader(payloadOf(c.name)))
		request.Header.Set("Authorization", "Bearer owner")
		response, err := web.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		close(g.release)
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		web.Close()
		if got := response.Header.Get(hooks.HeldHeader); got != c.header || !gjson.GetBytes(body, "ok").Bool() {
			t.Errorf("%s was held as %q, and then got %s", c.name, got, body)
		}
	}
}

func TestBrokenOffHookLetsNothingGoAndKeepsTheHint(t *testing.T) {
	for _, c := range []struct {
		gate       gate
		path, name string
		settled    []bool
	}{
		{gate{release: make(chan struct{})}, claudeHooks, "PreToolUse", nil},
		{gate{release: make(chan struct{})}, codexHooks, "PreModelRequest", nil},
		{gate{hint: "kept"}, claudeHooks, "PreToolUse", []bool{false}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		c.gate.onAdmit = cancel
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+c.path, strings.NewReader(payloadOf(c.name)))
		request.Header.Set("Authorization", "Bearer owner")
		recorder := httptest.NewRecorder()
		ownersRig(t, &c.gate).server.ServeHTTP(recorder, request)
		if recorder.Body.Len() > 0 || !slices.Equal(c.gate.settled, c.settled) {
			t.Errorf("%s got %q, and was settled as %v", c.name, recorder.Body, c.gate.settled)
		}
	}
}

func TestHookThatAsksAgainIsNotCountedAgain(t *testing.T) {
	g := &gate{}
	r := ownersRig(t, g)
	const result = `{"session_id":"s","hook_event_name":"PostToolUse","tool_input":{"command":"make"}}`
	r.send(otherHooks, result)
	r.send(otherHooks+"?"+hooks.AgainParameter, result)
	if r.expectTools("make=succeeded"); len(g.asked) != 2 {
		t.Errorf("the gate was asked %d times", len(g.asked))
	}
}

func TestFailureCountsBeforeTheTranscriptHasIt(t *testing.T) {
	r := ownersRig(t, &gate{})
	r.watch("claude-code")
	const call = `"session_id":"s","tool_use_id":"t","tool_input":{"command":"make"}`
	r.send(claudeHooks, `{"hook_event_name":"PreToolUse",`+call+`}`)
	r.send(claudeHooks, `{"hook_event_name":"PostToolUseFailure","error":"Exit code 2",`+call+`}`)
	r.expectTools("make=failed")
}
