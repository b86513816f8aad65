package forensic

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/provider"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// An exchange is an entry of a HAR file. A size is -1 where it is not known.
type exchange struct {
	Started string `json:"startedDateTime"`
	Request struct {
		Method, URL string
		Headers     []struct{ Name, Value string }
		BodySize    float64
		PostData    struct{ Text string }
	}
	Response struct {
		Status   float64
		BodySize float64
		Content  struct{ Size float64 }
		// Error is Chromium's, and Failure is Playwright's.
		Error   any `json:"_error"`
		Failure any `json:"_failureText"`
	}
}

var (
	transports = map[string]string{"https": "https", "http": "http", "wss": "ws", "ws": "ws"}
	methods    = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT"}
	// neverSent are the errors that come before a request is sent. After any
	// other, its host may have it.
	neverSent = []string{"ERR_BLOCKED_BY_CLIENT", "ERR_NAME_NOT_RESOLVED", "ERR_CONNECTION_REFUSED", "ERR_INTERNET_DISCONNECTED"}
	// credentialHeaders gives the kind of credential that a header carries.
	credentialHeaders = map[string]string{"authorization": "authorization", "x-api-key": "api_key", "x-goog-api-key": "api_key", "api-key": "api_key", "cookie": "cookie"}
	// purposes tell an endpoint's type by a part of its path.
	purposes = []struct{ part, endpointType string }{
		{"/v1/traces", "telemetry"}, {"/v1/metrics", "telemetry"}, {"/v1/logs", "telemetry"},
		{"/event_logging", "telemetry"}, {"/analytics-events", "telemetry"}, {"/api/v2/logs", "telemetry"},
		{"/envelope/", "error_reporting"},
		{"/claude_code/settings", "policy"}, {"/claude_code/policy_limits", "policy"},
	}
)

// trace reads a HAR file: one signal for each request, and one for each kind
// of credential that a host was sent.
func (r *reading) trace(data []byte) error {
	var har struct {
		Log     struct{ Entries []exchange }
		Entries []exchange
	}
	// Counted first, since a decoded entry can be far larger than its text.
	if gjson.GetBytes(data, "log.entries.#").Int()+gjson.GetBytes(data, "entries.#").Int() > maxSignals {
		return fmt.Errorf("a trace may have %d entries", maxSignals)
	}
	if err := unmarshal(data, &har); err != nil {
		return err
	}
	if har.Log.Entries == nil && har.Entries == nil {
		return errors.New("data is not a HAR file: it has no log.entries")
	}
	entries := append(har.Log.Entries, har.Entries...)
	sent := map[[2]string]bool{}
	for i, x := range entries {
		u, err := addressOf(x)
		if err != nil {
			return fmt.Errorf("entry %d %w", i+1, err)
		}
		if transports[u.Scheme] == "" {
			continue // data:, blob: and file: are not traffic.
		}
		host := name(strings.ToLower(u.Hostname()))
		r.add("network_egress", x.egress(u, host))
		for _, header := range x.Request.Headers {
			kind := credentialIn(header.Name, header.Value)
			if kind != "" && !x.blocked() && !sent[[2]string{host, kind}] {
				sent[[2]string{host, kind}] = true
				r.add("credential_sent", fields{"endpoint": host, "credential_kind": kind, "in": "header"})
			}
		}
	}
	return nil
}

// credentialIn names the kind of credential in a header, by its shape if it has one, or "".
func credentialIn(header, value string) string {
	kind := credentialHeaders[strings.ToLower(header)]
	if kind != "" && kind != "cookie" {
		if shaped := redact.Kinds(value); len(shaped) > 0 {
			return shaped[0]
		}
	}
	return kind
}

// addressOf returns the scheme, host and path of a request. Browsers leave
// what they like in a path, so only what comes before it is parsed.
func addressOf(x exchange) (*url.URL, error) {
	text := x.Request.URL
	if x.Request.Method == http.MethodConnect && !strings.Contains(text, "://") {
		text = "https://" + text
	}
	scheme, rest, ok := strings.Cut(text, ":")
	if scheme = strings.ToLower(scheme); ok && transports[scheme] == "" {
		return &url.URL{Scheme: scheme}, nil
	}
	rest, _, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "?")
	authority, path, _ := strings.Cut(rest, "/")
	u, err := url.Parse(scheme + "://" + authority)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("has no request.url with a host")
	}
	u.Path = "/" + path
	return u, nil
}

func (x exchange) blocked() bool {
	failure := fmt.Sprint(x.Response.Error, x.Response.Failure)
	return x.Response.Status <= 0 && slices.ContainsFunc(neverSent, func(cause string) bool { return strings.Contains(failure, cause) })
}

func (x exchange) egress(u *url.URL, host string) fields {
	f := fields{"endpoint": host, "transport": transports[u.Scheme], "blocked": x.blocked()}
	if !x.blocked() {
		f["bytes_out"] = size(x.Request.BodySize, float64(len(x.Request.PostData.Text)))
		f["bytes_in"] = size(x.Response.BodySize, x.Response.Content.Size)
	}
	method := strings.ToUpper(x.Request.Method)
	if slices.Contains(methods, method) {
		f["method"] = method
	}
	if x.Response.Status > 0 {
		f["status"] = x.Response.Status
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if started, err := time.Parse(layout, strings.Replace(x.Started, " ", "T", 1)); err == nil {
			f["started_ms"] = started.UnixMilli()
		}
	}
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		f["loopback"] = true
	}
	if owner, ok := provider.ByHost(host); ok {
		f["provider"] = owner
	}
	if x.Response.Status == http.StatusSwitchingProtocols {
		method = http.MethodPost // A socket carries what a POST would.
	}
	if _, ok := provider.ProtocolOf(method, u.Path); ok {
		f["endpoint_type"], f["data_classes"], f["content_visibility"] = "model_api", []string{"prompt"}, "full"
	}
	for _, p := range purposes {
		if strings.Contains(u.Path, p.part) {
			f["endpoint_type"] = p.endpointType
		}
	}
	return f
}

// size prefers the bytes on the wire to those of the content.
func size(wire, content float64) int64 {
	if wire <= 0 {
		wire = content
	}
	return int64(min(max(wire, 0), 1<<40))
}
