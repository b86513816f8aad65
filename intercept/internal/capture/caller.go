package capture

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// maxProduct limits the part of a session's id that comes from a User-Agent.
const maxProduct = 32

// A retryRecorder is a namer whose agent's files tell of every failed request.
// Other agents' tell only of a failure that ends the turn.
type retryRecorder interface{ RecordsRetries() bool }

// name finds who makes the request, and which namer knows it, if any does. A side
// call that names no session is given that of the likeliest conversation.
func (c *call) name(body []byte) {
	r, req := c.recorder, c.request
	caller, namer := r.askNamers(req, body)
	// A session that an adapter knows has files, which count the same calls.
	traced := req.Trace != adapter.Origin{} && caller.Origin.SessionID == "" && (!caller.Origin.ByProcess || req.Tag.PID == 0)
	if traced {
		caller, namer, req.Tag = adapter.Caller{}, nil, req.Trace
	}
	c.guessed = namer != nil && (caller.Origin.SessionID == "" || caller.Origin.ByProcess)
	origin := &caller.Origin
	if namer == nil {
		*origin = req.Tag
	}
	origin.PID = cmp.Or(origin.PID, req.Tag.PID)
	origin.Project = cmp.Or(origin.Project, req.Tag.Project)
	origin.ByProcess = origin.ByProcess && origin.PID != 0
	if origin.SessionID == "" && caller.Purpose != "" && !origin.ByProcess {
		origin.SessionID = r.conversations.causeOf(*origin, body)
	}
	if origin.SessionID == "" && origin.PID == 0 {
		origin.SessionID = product(req.Header.Get("User-Agent")) + "-" + cmp.Or(string(req.Provider), "api")
	}
	c.caller, c.namer = caller, namer
}

// askNamers prefers a namer that knows the session, and then that of the run's
// own agent, since some agents pass themselves off as others.
func (r *Recorder) askNamers(req Request, body []byte) (best adapter.Caller, by adapter.RequestNamer) {
	defer r.survive()
	for _, namer := range r.options.Namers {
		caller, ok := namer.NameRequest(req.Header, body)
		ownRun := caller.Origin.Agent.Type == req.Tag.Agent.Type
		switch {
		case !ok, caller.OnlyInOwnRun && !ownRun:
		case caller.Origin.SessionID != "":
			return caller, namer
		case by == nil || ownRun:
			best, by = caller, namer
		}
	}
	return best, by
}

// product is the name that a User-Agent begins with, fit for an id.
func product(userAgent string) string {
	name, _, _ := strings.Cut(strings.ToLower(userAgent), "/")
	words := strings.FieldsFunc(name[:min(len(name), maxProduct)], func(c rune) bool {
		return c > unicode.MaxASCII || (!unicode.IsLetter(c) && !unicode.IsDigit(c))
	})
	return cmp.Or(strings.Join(words, "-"), "program")
}
