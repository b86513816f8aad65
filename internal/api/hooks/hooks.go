// Package hooks serves the routes that agents' hooks and applications report to.
//
// A payload is only ever read: no path in it is opened. The instance shows
// what a payload tells by the time of the reply.
package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/gorilla/mux"
	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	// MaxPayload is the largest payload in bytes. One holds a tool's whole input and output.
	MaxPayload = 64 << 20
	// maxName bounds, in bytes, the ids and names that are remembered.
	maxName = 256

	// ParentParameter names the process that started the bridge.
	ParentParameter = "parent"

	invalidPayload = "Invalid payload"
	unknownSession = "unknown"
)

var agentTypeShape = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Options configures [Routes].
type Options struct {
	Reporter adapter.Reporter
	// Gate is asked before a hook is answered, if HasToken says that it comes
	// from the owner. Either may be nil.
	Gate     adapter.Gate
	HasToken func(*http.Request) bool
	// Identify finds the instance at or above a process, and returns its PID or
	// zero. With a binder, it gives that instance the origin's session. It may be nil.
	Identify func(from adapter.Origin, below int, binder adapter.SessionBinder) int
	Adapters []adapter.AgentAdapter
	Log      *zap.Logger
}

type handler struct {
	Options
	sessions sessions
}

// Routes returns POST /api/hooks/{agent}, and POST /api/events/<type> for each
// [adapter.NotificationReader].
func Routes(o Options) []server.Route {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	h := &handler{Options: o}
	routes := []server.Route{route("/api/hooks/{agent}", h.serveHook)}
	for _, a := range o.Adapters {
		if reader, ok := a.(adapter.NotificationReader); ok {
			source := reader.NotificationSource()
			routes = append(routes, route("/api/events/"+source.Type, func(w http.ResponseWriter, r *http.Request) {
				h.serve(w, r, source, reader.ReadNotification)
			}))
		}
	}
	return routes
}

func route(path string, serve http.HandlerFunc) server.Route {
	return server.Route{Method: http.MethodPost, Path: path, Access: server.AccessReport, Handler: serve, MaxBody: MaxPayload}
}

func (h *handler) serveHook(w http.ResponseWriter, r *http.Request) {
	agentType := mux.Vars(r)["agent"]
	if !agentTypeShape.MatchString(agentType) {
		httpio.Refuse(w, http.StatusBadRequest, "Invalid agent type: use up to 64 letters, digits, dots, hyphens and underscores")
		return
	}
	agent := adapter.Identity{Type: agentType, Name: agentType}
	read := func(payload []byte) adapter.Hook { return hookformat.Parse(payload).Hook() }
	for _, a := range h.Adapters {
		if a.Identity().Type != agentType {
			continue
		}
		agent = a.Identity()
		if reader, ok := a.(adapter.HookReader); ok {
			read = reader.ReadHook
		}
	}
	h.serve(w, r, agent, read)
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, agent adapter.Identity, read func([]byte) adapter.Hook) {
	pid, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("pid"), "0"), 10, 31)
	if err != nil {
		httpio.Refuse(w, http.StatusBadRequest, "Invalid pid: give the number of the agent's process")
		return
	}
	payload, err := readObject(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		httpio.Refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("Request body is over the limit of %d bytes", MaxPayload))
		return
	}
	var hook adapter.Hook
	if err == nil {
		hook = read(payload)
		err = checkNames(hook)
	}
	if err != nil {
		h.Log.Debug("hook refused", zap.String("agent", agent.Type), zap.Error(err))
		httpio.Refuse(w, http.StatusBadRequest, invalidPayload)
		return
	}
	hook.Origin.Agent, hook.Origin.PID = agent, int(pid)
	if hook.Origin.SessionID == "" && pid == 0 {
		hook.Origin.SessionID = unknownSession
	}

	hook.Origin.Unverified = h.HasToken == nil || !h.HasToken(r)
	if parent, _ := strconv.Atoi(r.URL.Query().Get(ParentParameter)); !hook.Origin.Unverified {
		hook.Origin.PID = cmp.Or(h.identify(hook, cmp.Or(hook.Origin.PID, parent)), hook.Origin.PID)
	}
	if r.URL.Query().Has(AgainParameter) {
		// What describes the session is enough for a new daemon to show it.
		hook.Records = slices.DeleteFunc(hook.Records, func(r event.Record) bool { return r.Kind != event.KindSession })
	}
	h.answer(w, r, hook)
}

// identify finds the process of a hook whose agent does not name it.
func (h *handler) identify(hook adapter.Hook, below int) (pid int) {
	if h.Identify == nil || below <= 0 || hook.Fate != adapter.SessionGoesOn {
		return 0
	}
	for _, a := range h.Adapters {
		if binder, guesses := a.(adapter.SessionBinder); guesses && a.Identity() == hook.Origin.Agent {
			if hook.Subagent != "" || hook.Origin.SessionID == unknownSession {
				binder = nil
			}
			return h.Identify(hook.Origin, below, binder)
		}
	}
	return 0
}

func readObject(body io.Reader) ([]byte, error) {
	payload, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	payload = bytes.TrimSpace(bytes.TrimPrefix(payload, []byte("\ufeff")))
	if !bytes.HasPrefix(payload, []byte("{")) || !json.Valid(payload) {
		return nil, errors.New("not a JSON object")
	}
	return payload, nil
}

func checkNames(hook adapter.Hook) error {
	longest := max(len(hook.Event), len(hook.Origin.SessionID), len(hook.Subagent))
	for _, r := range hook.Records {
		longest = max(longest, len(r.ID), len(r.Name))
	}
	if longest > maxName {
		return fmt.Errorf("an id or name is over %d bytes", maxName)
	}
	return nil
}

// report hands a hook on, and returns the id of its instance, if it has one.
func (h *handler) report(hook adapter.Hook) string {
	if hook.Fate == adapter.SessionUntouched {
		return ""
	}
	// One session's hooks are reported in the order in which they are paired.
	s := h.sessions.get(hook.Origin)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hidden = s.hidden || hook.Fate == adapter.SessionHidden
	switch {
	case s.hidden:
		return ""
	case hook.Fate == adapter.SessionGoesOn:
		s.instanceID = h.Reporter.Report(hook.Origin, s.complete(hook, time.Now())...)
		h.witness(hook)
		return s.instanceID
	case hook.Fate == adapter.SessionEnds, hook.Origin.PID == 0:
		// An end is not reported too: it can come after its instance has gone.
		h.Reporter.Ended(hook.Origin)
	}
	unknown := adapter.Descriptor{PID: hook.Origin.PID, SessionID: hook.Origin.SessionID}
	return cmp.Or(s.instanceID, unknown.InstanceID(hook.Origin.Agent.Type))
}

// witness notes that amp's own hook is in use, since it too can steer the agent.
func (h *handler) witness(hook adapter.Hook) {
	if witness, ok := h.Reporter.(adapter.Witness); ok && !hook.Origin.Unverified && hook.Event != "" && hook.Origin.SessionID != "" {
		note := event.HookNote("amp", hook.Event)
		note.Source, note.Start = event.SourceHook, time.Now()
		witness.Witness(adapter.Evidence{Origin: hook.Origin, Notes: []event.Record{note}})
	}
}
