package hooks_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/adapter/codex"
	"github.com/agent-monitor-proxy/amp/adapter/copilotcli"
	"github.com/agent-monitor-proxy/amp/adapter/cursor"
	"github.com/agent-monitor-proxy/amp/adapter/geminicli"
	"github.com/agent-monitor-proxy/amp/adapter/kimicode"
	"github.com/agent-monitor-proxy/amp/adapter/qwencode"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	claudeHooks = "/api/hooks/claude-code"
	codexHooks  = "/api/hooks/codex"
	otherHooks  = "/api/hooks/my-agent"
	appEvents   = "/api/events/codex-app"
)

// A rig is the routes before a real pipeline, on a machine that has process 7.
type rig struct {
	*pipeline.Pipeline
	t      *testing.T
	server *server.Server
	token  string
	// id is the instance of the latest reply.
	id string
}

func newRig(t *testing.T, gate adapter.Gate) *rig {
	machine := sim.NewMachine(t.TempDir())
	machine.Spawn(adapter.Process{PID: 7}, "/")
	r := &rig{t: t, Pipeline: pipeline.New(pipeline.Options{Bus: bus.New(), Processes: machine})}
	t.Cleanup(r.Close)
	r.server = server.New(server.Options{Token: "owner", Routes: hooks.Routes(hooks.Options{
		Reporter: r.Pipeline, Gate: gate, HasToken: func(req *http.Request) bool { return r.server.HasToken(req) },
		Adapters: []adapter.AgentAdapter{
			claudecode.New(claudecode.Options{}), codex.New(codex.Options{}), geminicli.New(geminicli.Options{}), kimicode.New(kimicode.Options{}),
			cursor.New(cursor.Options{}), qwencode.New(qwencode.Options{}), copilotcli.New(copilotcli.Options{}),
		},
		Identify: r.Identify,
	})})
	return r
}

func (r *rig) post(path, body string) (status int, reply string) {
	request := httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+r.token)
	recorder := httptest.NewRecorder()
	r.server.ServeHTTP(recorder, request)
	return recorder.Code, strings.TrimSpace(recorder.Body.String())
}

// send posts a payload that must be taken.
func (r *rig) send(path, body string) {
	r.t.Helper()
	// Two hooks never share an instant, even on a coarse clock.
	for before := time.Now(); !time.Now().After(before); {
	}
	status, text := r.post(path, body)
	var reply struct{ InstanceID string }
	if err := json.Unmarshal([]byte(text), &reply); err != nil || status != http.StatusOK {
		r.t.Fatalf("%s got %d %s", body, status, text)
	}
	r.id = reply.InstanceID
}

func (r *rig) instance() event.Instance {
	instance, _ := r.Instance(r.id)
	return instance
}

// state is that of the latest reply's instance, with its reason, or "none".
func (r *rig) state() string {
	instance := r.instance()
	if instance.ID == "" {
		return "none"
	}
	return strings.TrimSuffix(string(instance.State)+":"+string(instance.Reason), ":")
}

// play sends lines of "STATE EVENT FIELDS" for session s, and expects each state at once.
func (r *rig) play(path, script string) {
	r.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		want, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, fields, _ := strings.Cut(strings.TrimSpace(rest), " ")
		if fields = strings.TrimSpace(fields); fields != "" {
			fields = "," + fields
		}
		if path == appEvents {
			r.send(path, `{"method":"`+name+`","params":{"threadId":"s"`+fields+`}}`)
		} else {
			r.send(path, `{"session_id":"s","hook_event_name":"`+name+`"`+fields+`}`)
		}
		if got := r.state(); got != want {
			r.t.Fatalf("after %s %s: %s, want %s", name, fields, got, want)
		}
	}
}

func (r *rig) expectTools(want string) {
	r.t.Helper()
	var got []string
	for _, call := range r.instance().Session.ToolCalls {
		got = append(got, call.Summary+"="+string(call.Outcome))
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("tool calls are %q, want %s", got, want)
	}
}

// watch adds an instance of session s whose files amp follows.
func (r *rig) watch(agent string) adapter.Sink {
	files := r.Found(adapter.Identity{Type: agent}, adapter.Descriptor{PID: 7, SessionID: "s"})
	files.CaughtUp()
	return files
}
