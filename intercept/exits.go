package intercept

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// maxExits bounds the connection pools that are kept for runs.
const maxExits = 64

var errLoop = errors.New("the request leads back to amp's own proxy")

// exits keeps one exit for each way that runs have of reaching the network.
type exits struct {
	chain    string
	getenv   func(string) string
	troubles *troubles
	// via marks this proxy's own CONNECT requests, to know one that comes back.
	via string
	own []netip.AddrPort

	mu    sync.Mutex
	byRun map[exitKey]*exit
}

type exitKey struct {
	proxy, noProxy string
	// tag is set for a run with CA files, which may differ from the last run's under the same names.
	tag string
}

// An exit is a way out: through a company proxy or not, trusting certain roots.
type exit struct {
	transport *http.Transport
	// proxyFor gives nil for a direct connection.
	proxyFor func(*url.URL) (*url.URL, error)
	roots    *x509.CertPool
	via      string
}

func newExits(chain string, getenv func(string) string, t *troubles) *exits {
	return &exits{chain: chain, getenv: getenv, troubles: t, via: "1.1 amp-" + rand.Text(), byRun: map[exitKey]*exit{}}
}

// listenOn is called once, before the first request.
func (e *exits) listenOn(listeners []net.Listener) {
	for _, l := range listeners {
		if addr, ok := l.Addr().(*net.TCPAddr); ok {
			e.own = append(e.own, addr.AddrPort())
		}
	}
}

// isSelf reports whether u is this proxy, under any name. It looks a name up
// only if the port is the proxy's.
func (e *exits) isSelf(ctx context.Context, u *url.URL) bool {
	number, _ := strconv.Atoi(port(u))
	return slices.ContainsFunc(e.own, func(own netip.AddrPort) bool {
		if int(own.Port()) != number {
			return false
		}
		if isLoopback(u.Host) || strings.HasSuffix(hostname(u), ".localhost") {
			return true
		}
		ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname()) // a name without an address leads nowhere
		return slices.ContainsFunc(ips, func(ip netip.Addr) bool {
			ip = ip.Unmap()
			return ip.IsLoopback() || ip.IsUnspecified() || ip == own.Addr().Unmap()
		})
	})
}

func (e *exits) of(run runs.Run) *exit {
	key := exitKey{proxy: run.Proxy, noProxy: run.NoProxy}
	if len(run.CAFiles) > 0 {
		key.tag = run.Tag
	}
	e.mu.Lock()
	known := e.byRun[key]
	e.mu.Unlock()
	if known != nil {
		return known
	}

	made := e.newExit(run) // reads files, so no other request waits for it
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.byRun) >= maxExits {
		e.closeIdle()
	}
	e.byRun[key] = cmp.Or(e.byRun[key], made)
	return e.byRun[key]
}

func (e *exits) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closeIdle()
}

func (e *exits) closeIdle() {
	for _, x := range e.byRun {
		x.transport.CloseIdleConnections()
	}
	clear(e.byRun)
}

func (e *exits) newExit(run runs.Run) *exit {
	proxyFor, roots := e.proxyFunc(run), e.roots(run.CAFiles)
	return &exit{proxyFor: proxyFor, roots: roots, via: e.via, transport: &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		ProxyConnectHeader:    http.Header{"Via": {e.via}},
		DialContext:           (&net.Dialer{Timeout: setupTimeout}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:   setupTimeout,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		ExpectContinueTimeout: time.Second,
		MaxIdleConns:          512,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       90 * time.Second,
		// Requests share an HTTP/2 connection, so a dead one would take every retry too.
		HTTP2: &http.HTTP2Config{SendPingTimeout: setupTimeout, PingTimeout: setupTimeout},
	}}
}

// roots returns the system's roots and those in files, or nil for the system's
// alone. A bad file is passed over, as the agents themselves do.
func (e *exits) roots(files []string) *x509.CertPool {
	if len(files) == 0 {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil && !pool.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(text), "\ufeff"))) {
			err = fmt.Errorf("%s holds no PEM certificate", file)
		}
		if err != nil {
			e.troubles.note(unreadRoots, err)
		}
	}
	return pool
}
