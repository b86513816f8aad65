package intercept

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// A route is where one request goes, and for whom.
type route struct {
	// url is what the client would have asked for without amp.
	url *url.URL
	// provider is empty where neither the host nor the request tells.
	provider provider.Name
	// read is false for traffic that only passes through.
	read bool
	run  runs.Run
	// trace is zero unless the request names one.
	trace adapter.Origin
	// contact is nil until it is about to leave.
	contact *capture.Contact
}

func (to route) tag() adapter.Origin {
	return adapter.Origin{Agent: adapter.Identity{Type: to.run.Agent}, PID: to.run.PID, Project: to.run.Project}
}

func (to route) describe(r *http.Request) capture.Request {
	return capture.Request{Provider: to.provider, Method: r.Method, URL: to.url, Header: r.Header, Tag: to.tag(), Trace: to.trace, Contact: to.contact}
}

// calls reports whether a request with this method asks a model for an answer.
func (to route) calls(method string) bool {
	_, ok := provider.ProtocolOf(method, to.url.Path)
	return ok && to.read
}

// routeTo routes a request whose client has named the host.
func (p *Proxy) routeTo(r *http.Request, scheme, host, tag string) route {
	u := *r.URL
	u.Scheme, u.Host, u.User = scheme, strings.TrimSuffix(host, ":"+defaultPort(scheme)), nil
	to := route{url: &u, read: p.reads(&u)}
	// A process may outlive its run. Its traffic still says where it goes.
	to.run, _ = p.runs().Find(tag)
	if to.read {
		to.provider = providerAt(&u, r.Header)
	}
	return to
}

// providerAt only labels traffic. It never decides where a request goes.
func providerAt(u *url.URL, header http.Header) provider.Name {
	name, ok := provider.ByHost(hostname(u))
	if !ok {
		name, _ = provider.Recognise(u.Path, u.Query(), header)
	}
	return name
}

// upstream applies proxy.upstreams to a URL on a provider's host.
func (p *Proxy) upstream(to route) *url.URL {
	u := *to.url
	if replacement := p.upstreams[to.provider]; replacement != nil {
		if _, known := provider.ByHost(hostname(&u)); known || u.Host == to.provider.Upstream().Host {
			u.Scheme, u.Host = replacement.Scheme, replacement.Host
		}
	}
	return &u
}

func (p *Proxy) runs() runs.Dir { return runs.Dir(p.opts.RunsDir) }

// proxyTag is the user name in the client's proxy URL.
func proxyTag(r *http.Request) string {
	login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	tag, _, _ := login.BasicAuth()
	return tag
}

func (p *Proxy) serveBaseURL(w http.ResponseWriter, r *http.Request) {
	switch {
	case !isLoopback(r.Host):
		p.refuse(w, r, "", http.StatusForbidden, errors.New("foreign Host: use localhost, 127.0.0.1 or [::1]"))
	case r.Header["Origin"] != nil || cmp.Or(r.Header.Get("Sec-Fetch-Site"), "none") != "none":
		p.refuse(w, r, "", http.StatusForbidden, errors.New("web pages may not use the proxy"))
	case r.URL.Path == "/health" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"status":"ok","service":"agentlens-proxy"}`+"\n") // as AgentLens's clients expect
	default:
		to, err := p.routeBaseURL(r)
		if err != nil {
			p.refuse(w, r, to.provider, http.StatusBadRequest, err)
			return
		}
		p.forward(w, r, to)
	}
}

// routeBaseURL reads [/run/TAG][/PROVIDER]/PATH. With an error, the route
// still names the provider if it is known.
func (p *Proxy) routeBaseURL(r *http.Request) (route, error) {
	to := route{read: true}
	path := r.URL.EscapedPath()
	first, rest := cutSegment(path)
	tagged, found := first == "run", false
	if tagged {
		var tag string
		tag, path = cutSegment(rest)
		to.run, found = p.runs().Find(tag)
		first, rest = cutSegment(path)
	}
	if name := provider.Name(first); slices.Contains(provider.Names(), name) {
		to.provider, path = name, rest
	}
	var unrecognised error
	if to.provider == "" {
		to.provider, unrecognised = chooseProvider(unescape(path), r)
	}

	switch {
	case tagged && !found:
		return to, errors.New("the base URL names a run that amp does not know, so its endpoint is unknown: start the agent again with amp run")
	case to.run.Upstream != "":
		endpoint, ok := parseEndpoint(to.run.Upstream)
		if !ok {
			return to, errors.New("the agent's own endpoint is not an http or https URL")
		}
		to.url = join(endpoint, path, r.URL)
		if name, known := provider.ByHost(hostname(endpoint)); known {
			to.provider = name
		}
	case unrecognised != nil:
		return to, unrecognised
	default:
		to.url = join(to.provider.UpstreamFor(unescape(path)), path, r.URL)
	}
	return to, nil
}

func cutSegment(path string) (first, rest string) {
	first, rest, more := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if more {
		rest = "/" + rest
	}
	return first, rest
}

// join appends an escaped path and a request's query to an endpoint. Unlike
// URL.JoinPath it cleans nothing.
func join(endpoint *url.URL, path string, request *url.URL) *url.URL {
	u := *endpoint
	u.RawPath = endpoint.EscapedPath()
	if path != "" {
		u.RawPath = strings.TrimSuffix(u.RawPath, "/") + path
	}
	u.Path = unescape(u.RawPath)
	if u.RawQuery != "" && request.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += request.RawQuery
	u.ForceQuery = request.ForceQuery
	return &u
}

// unescape takes what URL.EscapedPath gave, which is always valid.
func unescape(path string) string {
	plain, _ := url.PathUnescape(path)
	return plain
}
