package intercept

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// parseProxy reads a proxy's address as HTTPS_PROXY has it, and gives nil for
// none. Its error does not quote the text, which may hold a password.
func parseProxy(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !validPort(u) || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return nil, errors.New("want an http, https or socks5 URL, such as http://user:password@proxy.example.com:3128")
	}
	return u, nil
}

// proxyFunc chooses the company proxy for a run's requests: the run's own, else
// the configured one, else the environment's. One that is amp is passed over,
// as when the daemon was started in a shell that amp env had set up.
func (e *exits) proxyFunc(run runs.Run) func(*url.URL) (*url.URL, error) {
	env := func(name string) string { return cmp.Or(e.getenv(name), e.getenv(strings.ToLower(name))) }
	var config httpproxy.Config
	var httpErr, httpsErr error
	config.HTTPProxy, httpErr = e.firstProxy(run.Proxy, e.chain, env("HTTP_PROXY"))
	config.HTTPSProxy, httpsErr = e.firstProxy(run.Proxy, e.chain, env("HTTPS_PROXY"))
	config.NoProxy = run.NoProxy
	if own, _ := e.firstProxy(run.Proxy); own == "" {
		config.NoProxy += "," + env("NO_PROXY")
	}
	// Other programs split the list at spaces too.
	config.NoProxy = strings.Join(strings.Fields(config.NoProxy), ",")
	choose := config.ProxyFunc()
	return func(u *url.URL) (*url.URL, error) {
		err := httpErr
		if u.Scheme == "https" {
			err = httpsErr
		}
		if err != nil && !isLoopback(u.Host) {
			return nil, fmt.Errorf("company proxy: %w", err) // going round it is not amp's to decide
		}
		return choose(u)
	}
}

func (e *exits) firstProxy(candidates ...string) (string, error) {
	for _, candidate := range candidates {
		u, err := parseProxy(candidate)
		if err != nil {
			return "", err
		}
		if u != nil && !e.isSelf(context.Background(), u) {
			return u.String(), nil
		}
	}
	return "", nil
}

// dialTunnel connects to a host for a tunnel. via lists the proxies that the
// request has passed before this one.
func (x *exit) dialTunnel(ctx context.Context, to *url.URL, via string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	through, err := x.proxyFor(to)
	if err != nil {
		return nil, err
	}
	var direct net.Dialer
	if through == nil {
		return direct.DialContext(ctx, "tcp", to.Host)
	}
	if strings.HasPrefix(through.Scheme, "socks") {
		socks, err := proxy.FromURL(through, &direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", to.Host)
	}

	conn, err := direct.DialContext(ctx, "tcp", net.JoinHostPort(through.Hostname(), port(through)))
	if err != nil {
		return nil, fmt.Errorf("company proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	tunnel, err := x.askForTunnel(conn, through, to.Host, via)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("company proxy %s: %w", through.Host, err)
	}
	return tunnel, nil
}

// askForTunnel does what goproxy's own chaining does, but can be cancelled and
// keeps the greeting of a server that speaks first.
func (x *exit) askForTunnel(conn net.Conn, through *url.URL, address, via string) (net.Conn, error) {
	if through.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: through.Hostname(), RootCAs: x.roots})
	}
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{"Via": {strings.TrimPrefix(via+", "+x.via, ", ")}},
	}
	if login := through.User; login != nil {
		password, _ := login.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, request)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return newTunnelConn(conn, reader), nil
}
