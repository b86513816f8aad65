package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const instanceNotFound = "Instance not found"

func (s *Server) serveSummary(w http.ResponseWriter, r *http.Request) {
	if q, ok := s.readQuery(w, r); ok {
		s.reply(w, q.audience.snapshot(shareOf(s.opts.Live, q.filter.Tenant)).Summary)
	}
}

func (s *Server) serveInstances(w http.ResponseWriter, r *http.Request) {
	q, ok := s.readQuery(w, r)
	if !ok {
		return
	}
	instances := covered(q.audience.snapshot(shareOf(s.opts.Live, q.filter.Tenant)).Instances, q.filter)
	if q.resources {
		s.addResources(r.Context(), instances)
	}
	s.reply(w, instances)
}

func (s *Server) serveInstance(w http.ResponseWriter, r *http.Request) {
	q, ok := s.readQuery(w, r)
	if !ok {
		return
	}
	instance, ok := s.findRunning(w, r)
	if !ok {
		return
	}
	one := []event.Instance{q.audience.instance(instance)}
	if q.resources {
		s.addResources(r.Context(), one)
	}
	s.reply(w, one[0])
}

func (s *Server) serveStats(w http.ResponseWriter, r *http.Request) {
	q, ok := s.readQuery(w, r)
	if !ok {
		return
	}
	if instance, ok := s.findRunning(w, r); ok {
		s.reply(w, q.audience.instance(instance).Stats)
	}
}

func (s *Server) serveInstanceEvents(w http.ResponseWriter, r *http.Request) {
	q, ok := s.readQuery(w, r)
	if !ok {
		return
	}
	id, ok := s.findID(w, r)
	if !ok {
		return
	}
	q.filter.Instances = []string{id}
	if strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), eventStream) {
		s.serveSSE(w, r, q)
		return
	}
	texts, err := s.recentEvents(q)
	if err != nil {
		s.fail(w, "encode events", err)
		return
	}
	s.reply(w, texts)
}

// recentEvents returns the latest events or, so that paging skips none, the
// first after q.since. The frames of one event count as one, and stay together.
func (s *Server) recentEvents(q query) ([]json.RawMessage, error) {
	events := s.opts.Bus.Recent(q.filter, 0)
	if q.resume {
		events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Seq <= q.since })
	} else {
		slices.Reverse(events)
	}
	var groups [][]frame
	for _, e := range events {
		frames, err := q.appendFrames(nil, e)
		if err != nil {
			return nil, err
		}
		if len(frames) == 0 {
			continue
		}
		if groups = append(groups, frames); len(groups) == q.limit {
			break
		}
	}
	if !q.resume {
		slices.Reverse(groups)
	}
	texts := []json.RawMessage{}
	for _, f := range slices.Concat(groups...) {
		texts = append(texts, f.text)
	}
	return texts, nil
}

// covered returns a copy of the instances that f selects, never nil.
func covered(instances []event.Instance, f bus.Filter) []event.Instance {
	return slices.DeleteFunc(append([]event.Instance{}, instances...), func(i event.Instance) bool { return !f.Covers(i) })
}

func (s *Server) addResources(ctx context.Context, instances []event.Instance) {
	var pids []int
	for _, instance := range instances {
		if instance.PID != 0 && instance.Host == "" {
			pids = append(pids, instance.PID)
		}
	}
	if len(pids) == 0 || s.opts.Resources == nil {
		return
	}
	samples := s.opts.Resources(ctx, pids)
	for i, instance := range instances {
		if sample, ok := samples[instance.PID]; ok && instance.Host == "" {
			instances[i].Resources = &sample
		}
	}
}

// findRunning is findID for a route that needs the instance to be running.
func (s *Server) findRunning(w http.ResponseWriter, r *http.Request) (event.Instance, bool) {
	id, ok := s.findID(w, r)
	if !ok {
		return event.Instance{}, false
	}
	instance, ok := s.opts.Live.Instance(id)
	if !ok {
		writeError(w, http.StatusNotFound, instanceNotFound)
	}
	return instance, ok
}

// findID returns the one instance, running or lost, that r's path names, or
// answers 404 or 409.
func (s *Server) findID(w http.ResponseWriter, r *http.Request) (string, bool) {
	given := mux.Vars(r)["id"]
	switch matches := s.matchID(given, CallerOf(r.Context())); len(matches) {
	case 1:
		return matches[0], true
	case 0:
		writeError(w, http.StatusNotFound, instanceNotFound)
	default:
		message := fmt.Sprintf("Instance id %q is ambiguous: it begins %d ids", given, len(matches))
		_ = writeJSON(w, http.StatusConflict, errorReply{Error: message, Matches: matches}) // strings always encode
	}
	return "", false
}

// matchID prefers a whole id to a prefix, so that a lost agent-12 is not taken
// for a running agent-123, and among prefixes a running instance to a lost one.
func (s *Server) matchID(given string, caller Caller) []string {
	whole := []string{given}
	instance, running := s.opts.Live.Instance(given)
	if running && caller.Sees(instance.Tenant) || len(s.opts.Bus.Recent(bus.Filter{Instances: whole, Tenant: caller.Tenant}, 1)) > 0 {
		return whole
	}
	var matches []string
	consider := func(id string) {
		if strings.HasPrefix(id, given) && !slices.Contains(matches, id) {
			matches = append(matches, id)
		}
	}
	for _, instance := range covered(s.opts.Live.Snapshot().Instances, bus.Filter{Tenant: caller.Tenant}) {
		consider(instance.ID)
	}
	if len(matches) == 0 {
		for _, lost := range s.opts.Bus.Recent(bus.Filter{Types: []event.Type{event.TypeInstanceLost}, Tenant: caller.Tenant}, 0) {
			consider(lost.InstanceID)
		}
	}
	return matches
}
