package capture

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// findings are what a request's body gave away.
type findings struct{ credentials, servers []string }

// inspect keeps nothing of body.
func (c *Contact) inspect(body []byte) findings {
	if c == nil {
		return findings{}
	}
	// A copy would double the memory of a request that is up to 32 MiB.
	text := unsafe.String(unsafe.SliceData(body), len(body))
	return findings{redact.Kinds(text), provider.MCPServers(body)}
}

func (f findings) with(more findings) findings {
	return findings{union(f.credentials, more.credentials), union(f.servers, more.servers)}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (c *Contact) notes(end time.Time) []event.Record {
	mode := "provider"
	if c.visit.AllHosts {
		mode = "all"
	}
	connection := event.Record{Kind: event.KindNote, Name: event.NoteConnection, ID: c.id, Parent: c.response, End: end, Attrs: c.describe()}
	if c.caller != nil {
		connection.Subagent = c.caller.Subagent
	}
	notes := []event.Record{event.ProxiedNote(mode), connection}
	if c.reached.Load() && c.visit.Read {
		host := hostOf(c.visit.Upstream)
		for _, kind := range signIns(c.visit.Header, c.visit.URL) {
			notes = append(notes, event.CredentialNote(host, kind, "header"))
		}
		for _, kind := range c.found.credentials {
			notes = append(notes, event.CredentialNote(host, kind, "body"))
		}
		for _, server := range c.found.servers {
			notes = append(notes, event.MCPServerNote(server))
		}
		c.found = findings{}
	}
	for i := range notes {
		notes[i].Source, notes[i].Start = event.SourceProxy, c.start
	}
	return notes
}

func (c *Contact) describe() map[string]string {
	v, status := c.visit, int(c.status.Load())
	attrs := map[string]string{
		"host": hostOf(v.Upstream), "port": cmp.Or(v.Upstream.Port(), map[string]string{"http": "80", "https": "443"}[v.Upstream.Scheme]),
		"bytesOut": strconv.FormatInt(c.out.Load(), 10), "bytesIn": strconv.FormatInt(c.in.Load(), 10),
		"transport": v.Upstream.Scheme,
	}
	set := func(name, value string, known bool) {
		if known {
			attrs[name] = value
		}
	}
	set("transport", "tunnel", v.Method == "")
	set("transport", "ws", status == http.StatusSwitchingProtocols)
	set("method", v.Method, v.Method != "")
	set("path", v.Upstream.EscapedPath(), v.Method != "")
	set("status", strconv.Itoa(status), status != 0)
	set("provider", string(v.Provider), v.Provider != "")
	set("askedFor", hostOf(v.URL), hostOf(v.URL) != hostOf(v.Upstream))
	set("blocked", "true", c.told && !c.reached.Load())
	set("loopback", "true", v.Loopback)
	return attrs
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

// signIns names the kinds of credential with which a request signs in.
func signIns(header http.Header, u *url.URL) (kinds []string) {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	unshaped := "bearer_token"
	if strings.EqualFold(scheme, "Basic") {
		unshaped = "password"
	}
	for _, sent := range []struct{ value, unshaped string }{
		{cmp.Or(token, scheme), unshaped},
		{cmp.Or(header.Get("X-Api-Key"), header.Get("X-Goog-Api-Key"), header.Get("Api-Key"), u.Query().Get("key")), "api_key"},
		{header.Get("Cookie"), "cookie"},
	} {
		if sent.value != "" {
			kinds = append(kinds, append(redact.Kinds(sent.value), sent.unshaped)[0])
		}
	}
	return kinds
}
