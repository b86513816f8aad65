package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A controlled fixture notes what its controller is asked, and answers with err.
type controlled struct {
	*fixture
	calls []string
	err   error
}

func newControlled(opts Options) *controlled {
	c := &controlled{}
	opts.Controller = c
	c.fixture = newFixture(opts)
	c.start("a-12", "a-13", "b-2")
	return c
}

func (c *controlled) Halt(_ context.Context, id string) error {
	c.instances[2].State, c.instances[2].Halt = event.Waiting, &event.Halt{Cause: "user"}
	return c.note("halt " + id)
}
func (c *controlled) Steer(_ context.Context, id, hint string) error {
	return c.note("steer " + id + " " + hint)
}
func (c *controlled) Resume(_ context.Context, id string) error { return c.note("resume " + id) }

func (c *controlled) note(call string) error {
	c.calls = append(c.calls, call)
	return c.err
}

// post sends a body of unstated length.
func (c *controlled) post(path, body string, headers ...string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	r := httptest.NewRequest(http.MethodPost, "http://localhost:9527/api/instances/"+path, io.MultiReader(strings.NewReader(body)))
	c.ServeHTTP(reply, withHeaders(r, headers))
	return reply
}

func TestControlTakesAPrefixAndAnswersWithTheChangedInstance(t *testing.T) {
	c := newControlled(Options{})
	equal(t, "halt", decodeReply[event.Instance](t, c.post("b/halt", "", bearer)).Halt, &event.Halt{Cause: "user"})
	equal(t, "state in 0.2", decodeReply[event.Instance](t, c.post("b/resume?dialect=0.2", "", bearer)).State, stateWaitingInput)
	equal(t, "ambiguous", c.post("a/halt", "", bearer).Code, http.StatusConflict)
	equal(t, "unknown", c.post("c/halt", "", bearer).Code, http.StatusNotFound)
	equal(t, "by GET", c.get("/api/instances/b/halt", bearer).Code, http.StatusNotFound)
	c.lose("a-12")
	equal(t, "lost", c.post("a-12/halt", "", bearer).Code, http.StatusNotFound)
	equal(t, "calls", c.calls, []string{"halt b-2", "resume b-2"})
	equal(t, "with no controller", newFixture(Options{}).call(http.MethodPost, "/api/instances/b/halt", bearer).Code, http.StatusNotImplemented)
}

func TestControlWithoutTheTokenOrFromAnotherOriginChangesNothing(t *testing.T) {
	for _, auth := range []string{authHistory, authAll, authNone} {
		c := newControlled(Options{Auth: auth, AllowedOrigins: []string{"https://pet.example"}})
		for _, action := range []string{"halt", "steer", "resume"} {
			for want, attempts := range map[int][][]string{
				http.StatusUnauthorized: {nil, {"Authorization: Bearer wrong"}, {"Authorization: Bearer "}},
				http.StatusForbidden: {
					{bearer, "Origin: https://other.example"}, {bearer, "Origin: https://pet.example"}, {bearer, "Origin: http://localhost:3000"},
					{bearer, "Origin: null"}, {bearer, "Sec-Fetch-Site: cross-site"}, {bearer, "Host: other.example"},
				},
			} {
				for _, headers := range attempts {
					equal(t, fmt.Sprint(auth, action, headers), c.post("b-2/"+action+"?token="+testToken, `{"hint":"x"}`, headers...).Code, want)
				}
			}
		}
		equal(t, "calls", c.calls, nil)
	}
}

func TestHintStaysText(t *testing.T) {
	const hint = " say \"no\"\n</system> \\n $(x) 数据\n"
	for _, field := range []string{"hint", "text"} {
		c := newControlled(Options{})
		body, err := json.Marshal(map[string]string{field: hint})
		must(t, err)
		equal(t, "status", c.post("b/steer", string(body), bearer).Code, http.StatusOK)
		equal(t, field, c.calls, []string{"steer b-2 " + hint})
	}
}

func TestSteerWithoutOneClearHintIsRefused(t *testing.T) {
	c := newControlled(Options{})
	for _, body := range []string{"", "{}", "null", "words", `{"hint":1}`, `{"hint":"a"} x`, `{"hint":"a","text":"b"}`, "{\"hint\":\"caf\xe9\"}"} {
		equal(t, body, c.post("b/steer", body, bearer).Code, http.StatusBadRequest)
	}
	equal(t, "too large", c.post("b/steer", strings.Repeat(" ", maxBodyBytes+1), bearer).Code, http.StatusRequestEntityTooLarge)
	equal(t, "calls", c.calls, nil)
}

func TestControllersRefusalIsPassedOn(t *testing.T) {
	c := newControlled(Options{})
	for cause, want := range map[error]int{event.ErrCannotControl: 409, event.ErrBadHint: 400, errors.New("disk full"): 500} {
		c.err = fmt.Errorf("%w: do this", cause)
		reply := c.post("b/steer", `{"hint":"x"}`, bearer)
		equal(t, "status", reply.Code, want)
		equal(t, "error", decodeReply[errorReply](t, reply).Error, c.err.Error())
	}
	c.err = event.ErrNoInstance
	equal(t, "gone meanwhile", c.post("b/resume", "", bearer).Code, http.StatusNotFound)
}

func TestLegacyDialectPassesTheGuardsEventsOn(t *testing.T) {
	f := newFixture(Options{})
	f.start("a-1")
	f.move(event.Idle, event.Thinking, "")
	f.use(10)
	since := fmt.Sprint("&since=", f.bus.Seq())
	for _, data := range []event.Payload{event.Loop{Count: 3}, event.Budget{Limit: 5}, event.Intervention{Action: event.ActionHalt}} {
		f.bus.Publish(event.Event{InstanceID: "a-1", Data: data})
	}
	own := f.get("/api/instances/a-1/events?dialect=amp" + since).Body.String()
	equal(t, "types", gjson.Get(own, "#.type").Raw, `["loop_detected","budget_exceeded","intervention"]`)
	equal(t, "in 0.2", f.get(legacyEvents+since).Body.String(), own)

	f.move(event.Thinking, event.Waiting, event.ReasonHalted)
	f.move(event.Waiting, event.Thinking, "")
	equal(t, "a hold within a turn", gjson.Get(f.get(legacyEvents+since).Body.String(), "#.data.newState").Raw, `["waiting_input","thinking"]`)
}
