package historyapi

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/period"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/server"
)

const maxParameterBytes = 4096

// A request hands out its query parameters and remembers the first bad one.
// A parameter that the handler has not asked for by [request.check] is unknown.
type request struct {
	*http.Request
	query url.Values
	known []string
	err   error
}

func newRequest(r *http.Request) *request {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = badRequest("bad query string: %w", err)
	}
	return &request{Request: r, query: query, err: err}
}

func (r *request) refuse(format string, args ...any) {
	r.err = cmp.Or(r.err, badRequest(format, args...))
}

func (r *request) check() error {
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		if !slices.Contains(r.known, name) {
			return badRequest("unknown parameter %q: this route takes %s", name, cmp.Or(strings.Join(r.known, ", "), "none"))
		}
	}
	return r.err
}

func (r *request) text(name string) string {
	r.known = append(r.known, name)
	switch value := r.query.Get(name); {
	case len(r.query[name]) > 1:
		r.refuse("%s is given more than once", name)
	case len(value) > maxParameterBytes:
		r.refuse("%s is over the limit of %d bytes", name, maxParameterBytes)
	case !utf8.ValidString(value):
		r.refuse("%s is not UTF-8", name)
	default:
		return value
	}
	return ""
}

// choice returns one of choices, by default the first.
func (r *request) choice(name string, choices ...string) string {
	value := cmp.Or(r.text(name), choices[0])
	if !slices.Contains(choices, value) {
		r.refuse("%s is %q: it must be one of %s", name, value, strings.Join(choices, ", "))
	}
	return value
}

func (r *request) limit(byDefault, most int) int {
	value := cmp.Or(r.text("limit"), strconv.Itoa(byDefault))
	limit, err := strconv.Atoi(value)
	if err != nil || limit < 1 || limit > most {
		r.refuse("limit is %q: it must be a whole number from 1 to %d", value, most)
	}
	return limit
}

// ParseZone takes an IANA name or an offset. Nothing is this machine's zone.
func ParseZone(name string) (*time.Location, error) { return period.Zone(name) }

// now returns the present in the zone that the request names.
func (r *request) now() time.Time {
	zone, err := ParseZone(r.text("tz"))
	if err != nil {
		r.refuse("tz %w", err)
		return time.Now()
	}
	return time.Now().In(zone)
}

// filter leaves Session as it was given, which may be a prefix.
func (r *request) filter(now time.Time) history.Filter {
	since, _, err := period.Parse(r.text("since"), now)
	if err != nil {
		r.refuse("since %w", err)
	}
	_, until, err := period.Parse(r.text("until"), now)
	if err != nil {
		r.refuse("until %w", err)
	}
	if !until.IsZero() && !since.Before(until) {
		r.refuse("since (%s) is not before until (%s)", r.query.Get("since"), r.query.Get("until"))
	}
	return history.Filter{
		Since: since, Until: until, Tenant: server.CallerOf(r.Context()).Tenant, Host: r.text("host"),
		Agent: r.text("agent"), Project: r.text("project"), Branch: r.text("branch"), Model: r.text("model"), Session: r.text("session"),
	}
}
