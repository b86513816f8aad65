package launch

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/provider"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// useAsProxy makes amp the program's proxy, and has it trust amp's CA.
func (p *Plan) useAsProxy(s *Setup, run runs.Run) error {
	address := "http://" + run.Tag + ":x@" + s.daemon.ProxyAddr
	s.Env["HTTPS_PROXY"], s.Env["https_proxy"] = address, address
	// amp knows one company proxy for a run, and would send plain HTTP through it too.
	if !p.request.Typed && run.Proxy == "" && p.companyProxy(s.daemon, "http://") == "" {
		s.Env["HTTP_PROXY"], s.Env["http_proxy"] = address, address
	}
	if run.Proxy != "" {
		// Otherwise git keeps the tag to itself, and amp cannot tell which proxy it needs.
		s.Env["GIT_HTTP_PROXY_AUTHMETHOD"] = "basic"
	}
	if p.agent == "" && p.seen.Get("NODE_USE_ENV_PROXY") == "" {
		s.Env["NODE_USE_ENV_PROXY"] = "1" // Node's fetch ignores the variables otherwise.
	}
	return p.trustAmp(s, run)
}

// companyProxy is the proxy that the program would use for an endpoint, or for
// a provider if that is empty.
func (p *Plan) companyProxy(daemon Daemon, endpoint string) string {
	names := p.info.ProxyVariables
	switch {
	case names != nil:
	case strings.HasPrefix(endpoint, "http://"):
		names = []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}
	default:
		names = []string{"HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"}
	}
	for _, name := range names {
		address := p.seen.Get(name)
		if address != "" && !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if daemon.foreign(address) != "" {
			return address
		}
	}
	return ""
}

func (p *Plan) noProxy() string { return cmp.Or(p.seen.Get("no_proxy"), p.seen.Get("NO_PROXY")) }

// exemptLoopback keeps local traffic, that for amp's base URLs included, away
// from any proxy. Where amp is the proxy, it also takes the providers off the
// user's exceptions: amp then makes those exceptions itself.
func (p *Plan) exemptLoopback(s *Setup) {
	entries := strings.FieldsFunc(p.noProxy(), func(c rune) bool { return c == ',' || c == ' ' })
	if s.Mode == Proxy {
		entries = slices.DeleteFunc(entries, p.coversProvider)
	} else if slices.Contains(entries, "*") || p.companyProxy(s.daemon, "")+p.companyProxy(s.daemon, "http://") == "" {
		return
	}
	for _, host := range []string{"localhost", "127.0.0.1", "::1"} {
		if !slices.Contains(entries, host) {
			entries = append(entries, host)
		}
	}
	list := strings.Join(entries, ",")
	s.Env["NO_PROXY"], s.Env["no_proxy"] = list, list
}

// readHosts lists the hosts that the proxy reads with no setting.
func (p *Plan) readHosts() []string {
	return append(provider.Hosts(), adapter.VendorHosts(p.request.Adapters)...)
}

func (p *Plan) coversProvider(entry string) bool {
	domain := strings.TrimSuffix(strings.TrimLeft(strings.ToLower(entry), "*."), ":443")
	return domain == "" || slices.ContainsFunc(p.readHosts(), func(host string) bool {
		return strings.HasSuffix("."+host, "."+domain)
	})
}

// foreign returns address, or nothing if it leads to amp.
func (d Daemon) foreign(address string) string {
	_, port, _ := net.SplitHostPort(d.ProxyAddr)
	if u, err := url.Parse(address); isTagged(address) || err == nil && isLoopback(u.Hostname()) && u.Port() == port {
		return ""
	}
	return address
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
