package intercept

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A target is a host whose traffic is read.
type target struct {
	host       string
	port       string // empty for any
	subdomains bool   // the names below host, and not host itself
}

var domainName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func parseTargets(entries []string) ([]target, error) {
	var targets []target
	for i, entry := range entries {
		rest, subdomains := strings.CutPrefix(strings.TrimSpace(entry), "*.")
		if ip, err := netip.ParseAddr(rest); err == nil && ip.Is6() {
			rest = "[" + rest + "]"
		}
		u, err := url.Parse("//" + rest)
		if err != nil || u.Host != rest || !validPort(u) || !isIP(hostname(u)) && !domainName.MatchString(hostname(u)) {
			// An entry that is a URL may hold a key, so it is not quoted.
			return nil, fmt.Errorf("entry %d is not a host such as llm.example.com, *.example.com or 10.0.0.5:8443", i+1)
		}
		targets = append(targets, target{host: hostname(u), port: u.Port(), subdomains: subdomains})
	}
	return targets, nil
}

func (t target) matches(u *url.URL) bool {
	if t.port != "" && t.port != port(u) {
		return false
	}
	if t.subdomains {
		return strings.HasSuffix(hostname(u), "."+t.host)
	}
	return hostname(u) == t.host
}

// reads reports whether u's host is a provider's or a target.
func (p *Proxy) reads(u *url.URL) bool {
	_, known := provider.ByHost(hostname(u))
	return known || slices.ContainsFunc(p.targets, func(t target) bool { return t.matches(u) })
}

func parseUpstreams(entries map[string]string) (map[provider.Name]*url.URL, error) {
	upstreams := map[provider.Name]*url.URL{}
	for name, value := range entries {
		if !slices.Contains(provider.Names(), provider.Name(name)) {
			return nil, fmt.Errorf("proxy.upstreams: no provider is named %q: use one of %v", name, provider.Names())
		}
		if value == "" {
			continue
		}
		u, ok := parseEndpoint(strings.TrimSuffix(value, "/"))
		if !ok || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
			return nil, fmt.Errorf("proxy.upstreams.%s: want a scheme and host and nothing more, such as https://llm.example.com", name)
		}
		upstreams[provider.Name(name)] = u
	}
	return upstreams, nil
}

// parseEndpoint returns no error, because url's quote the text, keys and all.
func parseEndpoint(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && validPort(u)
}

func validPort(u *url.URL) bool {
	n, err := strconv.ParseUint(port(u), 10, 16)
	return err == nil && n > 0
}

// hostname gives one spelling to all the ways of writing u's host.
func hostname(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

func port(u *url.URL) string { return cmp.Or(u.Port(), defaultPort(u.Scheme)) }

func defaultPort(scheme string) string {
	switch scheme {
	case "https":
		return "443"
	case "socks5", "socks5h":
		return "1080"
	}
	return "80"
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// isLoopback resolves no name, since a hostile page's name can point anywhere.
func isLoopback(hostPort string) bool {
	host := hostname(&url.URL{Host: hostPort})
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return host == "localhost"
}
