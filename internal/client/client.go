// Package client is how amp's commands talk to the daemon.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/certificate"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

const (
	// dialect is asked for by name, since the daemon's default may be another.
	dialect = "amp"

	requestTimeout = 30 * time.Second
	healthTimeout  = 5 * time.Second
	// maxAnswerBytes bounds an answer or an event. A snapshot of 200 busy
	// instances is about a tenth of it.
	maxAnswerBytes = 256 << 20
)

// ErrNoDaemon is wrapped by [Target.Connect] when no amp answers.
var ErrNoDaemon = errors.New("amp is not running")

// errWantsToken is wrapped when an amp refuses a request that had no token.
var errWantsToken = errors.New("wants the token of another data folder; name that folder with --data-dir")

// Target says where to look for the daemon.
type Target struct {
	Dir datadir.Dir
	// Addr is the configured host:port, for when Dir has no daemon.
	Addr string
	// OnlyAddr passes over Dir's daemon if that has another port than Addr.
	OnlyAddr bool
	// Hub, unless nil, takes the place of all the rest.
	Hub *Hub
}

// Health is what a daemon says of itself.
type Health struct {
	Service string `json:"service"`
	Version string `json:"version"`
	PID     int    `json:"pid"`
	// Uptime is in seconds.
	Uptime float64 `json:"uptime"`
	Label  string  `json:"label"`
}

// A Client talks to one run of a daemon.
type Client struct {
	// Addr is the daemon's host:port.
	Addr   string
	Health Health
	// Hub is true for a daemon that was found by [Target.Hub].
	Hub bool

	token  string
	secure bool
	http   *http.Client
}

// URL is the daemon's root, with no final slash.
func (c *Client) URL() string {
	if c.secure {
		return "https://" + c.Addr
	}
	return "http://" + c.Addr
}

// Transport reaches the daemon through no proxy, and trusts its certificate.
func (c *Client) Transport() http.RoundTripper { return c.http.Transport }

func (c *Client) useTLS(config *tls.Config) {
	c.secure, c.http.Transport = true, &http.Transport{DisableKeepAlives: true, TLSClientConfig: config}
}

func newClient(addr string) *Client {
	return &Client{Addr: dialable(addr), http: &http.Client{
		// The zero Transport uses no proxy, whatever the environment says.
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Connect finds the daemon. The owner's token goes only to the one that holds
// the data folder's lock, once its address has answered as that process, or as
// an amp that tells nothing without the token.
func (t Target) Connect(ctx context.Context) (*Client, error) {
	if t.Hub != nil {
		return t.Hub.connect(ctx)
	}
	daemon, owned := t.Dir.Running()
	if owned && t.OnlyAddr && portOf(daemon.Addr) != portOf(t.Addr) {
		owned = false
	}
	addr := t.Addr
	if owned {
		addr = daemon.Addr
	}
	switch {
	case owned && addr == "":
		return nil, fmt.Errorf("amp is running (pid %d) with server.enabled off, so commands cannot reach it", daemon.PID)
	case portOf(addr) == "0":
		return nil, ErrNoDaemon
	}

	c := newClient(addr)
	if owned && daemon.Certificate != nil {
		config, err := certificate.LocalConfig(daemon.Certificate)
		if err != nil {
			return nil, err
		}
		c.useTLS(config)
	}
	err := c.checkHealth(ctx)
	if owned && errors.Is(err, errWantsToken) {
		if c.token, err = t.Dir.TokenOf(daemon); err == nil {
			err = c.checkHealth(ctx)
		}
	}
	netErr, isNetErr := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && owned:
		return nil, fmt.Errorf("amp (pid %d) does not answer on %s: %w", daemon.PID, c.Addr, err)
	case errors.Is(err, errWantsToken):
		return nil, err
	case isNetErr && netErr.Op == "dial":
		return nil, fmt.Errorf("%w on %s", ErrNoDaemon, c.Addr)
	case err != nil:
		return nil, fmt.Errorf("%w: another program listens on %s (%w)", ErrNoDaemon, c.Addr, err)
	}
	if owned && !c.Owned() && c.Health.PID == daemon.PID {
		if c.token, err = t.Dir.TokenOf(daemon); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Client) checkHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if err := c.Get(ctx, "/health", &c.Health); err != nil {
		return err
	}
	if c.Health.Service != "amp" {
		return errors.New("its /health is not amp's")
	}
	return nil
}

// Owned reports whether the daemon gets a token: the data folder's own does, and a hub.
func (c *Client) Owned() bool { return c.token != "" }

// Get decodes the JSON at path into answer.
func (c *Client) Get(ctx context.Context, path string, answer any) error {
	return c.do(ctx, http.MethodGet, path, nil, answer)
}

// Shutdown asks the daemon to stop, and does not wait for that. Without force
// the daemon refuses while agents depend on it.
func (c *Client) Shutdown(ctx context.Context, force bool) error {
	path := "/api/shutdown"
	if force {
		path += "?force=true"
	}
	return c.do(ctx, http.MethodPost, path, nil, nil)
}

func (c *Client) do(ctx context.Context, method, path string, content []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := c.open(ctx, method, path, content)
	if err != nil {
		return err
	}
	return decode(body, path, answer)
}

// open makes a request, and returns the body of a successful answer.
func (c *Client) open(ctx context.Context, method, path string, content []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL()+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = c.header()
	if content != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if !strings.HasPrefix(path, historyPath) { // History has no dialects.
		query := request.URL.Query()
		query.Set("dialect", dialect)
		request.URL.RawQuery = query.Encode()
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return response.Body, nil
}

// decode reads the JSON of body into answer, unless that is nil, and closes it.
func decode(body io.ReadCloser, path string, answer any) error {
	defer body.Close()
	if answer == nil {
		return nil
	}
	if err := decodeUpTo(maxAnswerBytes, body, answer); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func decodeUpTo(limit int64, body io.ReadCloser, answer any) error {
	err := json.NewDecoder(http.MaxBytesReader(nil, body, limit)).Decode(answer)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("the answer is over the limit of %d MiB", limit>>20)
	}
	return err
}

func (c *Client) header() http.Header {
	if !c.Owned() {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + c.token}}
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// dialable turns an address that means every interface into loopback.
func dialable(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if ip, err := netip.ParseAddr(host); host == "" || err == nil && ip.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}
