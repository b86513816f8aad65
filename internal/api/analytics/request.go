package analytics

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/period"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

const defaultWindow = 30 * 24 * time.Hour

// A request hands out its query parameters, and gathers their faults. As in
// the contract, a parameter that nothing asks for is ignored.
type request struct {
	*http.Request
	query  url.Values
	faults report.Invalid
}

func newRequest(r *http.Request) *request {
	query, err := url.ParseQuery(r.URL.RawQuery)
	made := &request{Request: r, query: query}
	if err != nil {
		made.faults.Add("bad query string: %v", err)
	}
	return made
}

func (r *request) text(name string) string {
	switch value := r.query.Get(name); {
	case len(r.query[name]) > 1:
		r.faults.Add("%s is given more than once", name)
	case len(value) > maxParameterBytes:
		r.faults.Add("%s is over the limit of %d bytes", name, maxParameterBytes)
	default:
		return value
	}
	return ""
}

// choice returns one of choices, or nothing if none is made.
func (r *request) choice(name string, choices ...string) string {
	value := r.text(name)
	if value != "" && !slices.Contains(choices, value) {
		r.faults.Add("%s must be one of the following values: %s", name, strings.Join(choices, ", "))
	}
	return value
}

func (r *request) count(name string, byDefault, most int64) int64 {
	value := r.text(name)
	if value == "" {
		return byDefault
	}
	count, err := strconv.ParseInt(value, 10, 64)
	if err != nil || count < 1 || count > most {
		r.faults.Add("%s must be a whole number from 1 to %d", name, most)
	}
	return count
}

// tenant returns whose sessions are asked for, or nothing for everyone's. Only the owner has a choice.
func (r *request) tenant() string {
	own, asked := server.CallerOf(r.Context()).Tenant, r.text("projectId")
	if own != "" && asked != "" && asked != own {
		r.faults.Add("projectId must be that of the key's own project")
	}
	return cmp.Or(own, asked)
}

func (r *request) zone() *time.Location {
	zone, err := period.Zone(cmp.Or(r.text("tz"), "UTC"))
	if err != nil {
		r.faults.Add("tz %v", err)
		return time.UTC
	}
	return zone
}

// window returns the tenant and the times asked for, as of now. Both ends are included.
func (r *request) window() history.Filter {
	now := time.Now().In(r.zone()).Truncate(time.Millisecond)
	from, to := r.text("from"), r.text("to")
	last, until, err := period.Parse(to, now)
	if err != nil {
		r.faults.Add("to %v", err)
	}
	if to == "" || err != nil {
		last, until = now, now
	}
	if until.Equal(last) {
		until = last.Truncate(time.Millisecond).Add(time.Millisecond)
	}
	since, _, err := period.Parse(from, now)
	if err != nil {
		r.faults.Add("from %v", err)
	}
	if from == "" {
		since = until.Add(-defaultWindow - time.Millisecond)
	}
	// No session is older, and to a filter the zero time would mean no bound.
	if epoch := time.UnixMilli(0); since.Before(epoch) {
		since = epoch
	}
	if !since.Before(until) {
		r.faults.Add("from must not be after to, which must be in 1970 or later")
	}
	return history.Filter{Tenant: r.tenant(), Since: since, Until: until}
}
