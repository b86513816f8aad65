package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A query is the parameters of the live routes. An empty one counts as absent.
type query struct {
	audience *audience
	// types are the dialect's, and filter selects the events that they are made from.
	types  []event.Type
	filter bus.Filter
	// since means something only with resume.
	since     uint64
	resume    bool
	limit     int
	init      bool
	resources bool
}

// readQuery answers 400 if r's parameters are bad.
func (s *Server) readQuery(w http.ResponseWriter, r *http.Request) (query, bool) {
	q, err := s.parseQuery(r)
	if err != nil {
		writeError(w, http.StatusBadRequest, "Bad request: "+err.Error())
	}
	return q, err == nil
}

func (s *Server) parseQuery(r *http.Request) (query, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query{}, fmt.Errorf("parse query: %w", err)
	}
	// An EventSource reconnects to the address that it started with, so its
	// header is newer than any ?since=.
	sinceName, since := "since", values.Get("since")
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		sinceName, since = "Last-Event-ID", last
	}

	q := query{resume: since != ""}
	if q.since, err = strconv.ParseUint(cmp.Or(since, "0"), 10, 64); err != nil {
		return query{}, fmt.Errorf("%s is %q: it must be the seq of an event", sinceName, since)
	}
	if q.limit, err = strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(defaultEventLimit))); err != nil || q.limit < 0 {
		return query{}, fmt.Errorf("limit is %q: it must be a whole number, or 0 for all", values.Get("limit"))
	}
	if q.audience, err = s.audienceOf(values.Get("dialect")); err != nil {
		return query{}, err
	}
	filterErr := q.parseFilter(values)
	q.filter.Tenant = CallerOf(r.Context()).Tenant
	var initErr, resourcesErr error
	q.init, initErr = parseFlag(values, "init")
	q.resources, resourcesErr = parseFlag(values, "resources")
	return q, errors.Join(filterErr, initErr, resourcesErr)
}

func parseFlag(values url.Values, name string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(values.Get(name), "false"))
	if err != nil {
		return false, fmt.Errorf("%s is %q: it must be true or false", name, values.Get(name))
	}
	return on, nil
}

func (q *query) parseFilter(values url.Values) error {
	q.types = splitList[event.Type](values["type"])
	q.filter = bus.Filter{Instances: splitList[string](values["instance"]), Agents: splitList[string](values["agent"])}
	if max(len(q.filter.Instances), len(q.filter.Agents), len(q.types)) > maxFilterValues {
		return fmt.Errorf("a filter has more than %d values", maxFilterValues)
	}
	known := q.audience.types()
	for _, t := range q.types {
		if !slices.Contains(known, t) {
			return fmt.Errorf("type %q is unknown: the types are %v", t, known)
		}
		q.filter.Types = append(q.filter.Types, q.audience.sources(t)...)
	}
	return nil
}

// splitList reads a parameter that is repeated, has commas, or both.
func splitList[T ~string](values []string) []T {
	var list []T
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, T(item))
		}
	}
	return list
}
