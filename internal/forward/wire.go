// Package forward sends a machine's history and instances to a hub.
//
// Nothing is queued: a [Forwarder] follows history's change numbers, and goes on
// from wherever the hub says that it has come to.
package forward

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

// The hub's routes. Each takes JSON, compressed with gzip or not.
const (
	RecordsPath = "/api/forward/records"
	LivePath    = "/api/forward/live"
)

const (
	// MaxBody is the largest request in bytes, as sent and once decompressed.
	MaxBody = 16 << 20
	// MaxName is the longest host name or id in bytes.
	MaxName = 128

	maxReply       = 1 << 20
	requestTimeout = 30 * time.Second
	firstPause     = 250 * time.Millisecond
	longestPause   = 15 * time.Second
	maxRetryAfter  = 10 * time.Minute
)

// A Sender is the machine that a request is from.
type Sender struct {
	// Host is its name, for people.
	Host string `json:"host"`
	// Machine is random, and tells two machines of one name apart.
	Machine string `json:"machine"`
}

// Check says why a hub would not take the sender.
func (s Sender) Check() error {
	return errors.Join(CheckHost("host", s.Host), CheckName("machine", s.Machine))
}

// CheckHost is [CheckName] for a machine, whose sessions must not pass for the hub's own.
func CheckHost(what, name string) error {
	if name == history.LocalHost {
		return fmt.Errorf("%s is %q, which is what a hub calls itself: set forward.host to another name", what, name)
	}
	return CheckName(what, name)
}

// CheckName says why a name is not fit for a host or an id.
func CheckName(what, name string) error {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) }
	if strings.TrimSpace(name) == "" || len(name) > MaxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%s is %.40q: it must be 1 to %d bytes of printable text", what, name, MaxName)
	}
	return nil
}

// A Refusal is a hub's answer other than 2xx.
type Refusal struct {
	URL        string
	Status     int
	Message    string
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s answered %d: %s", r.URL, r.Status, r.Message)
}

// Pause returns how long to wait after a number of failures in a row, of which err was the last.
func Pause(failures int, err error) time.Duration {
	pause := min(firstPause<<min(max(failures-1, 0), 10), longestPause)
	pause -= rand.N(pause / 2) //nolint:gosec // It only keeps machines from coming back together.
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return max(pause, refusal.RetryAfter)
	}
	return pause
}

// ClientOptions configure [NewClient].
type ClientOptions struct {
	// URLs are the replicas of one hub. There is at least one.
	URLs []string
	Key  string
	// CAFile holds certificates in PEM, which are trusted in place of the system's.
	CAFile string
}

// A Client posts to one hub. It is safe for concurrent use.
type Client struct {
	urls []string
	key  string
	http *http.Client
	// current is the replica that answered last.
	current atomic.Int64
}

// NewClient returns a client that has opened no connection.
func NewClient(o ClientOptions) (*Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 10 * time.Second}
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read forward.ca: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
			return nil, fmt.Errorf("forward.ca: %s holds no certificate in PEM", o.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	// A redirect would take the key and the records to an address that nobody chose.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{urls: o.URLs, key: o.Key, http: &http.Client{Transport: transport, CheckRedirect: stay, Timeout: requestTimeout}}, nil
}

// URL is the replica that the next request goes to first.
func (c *Client) URL() string { return c.urls[c.current.Load()] }

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Post sends body as JSON, and decodes the answer into reply unless that is nil.
// While replicas are down or failing it tries the next, each once. An answer
// other than 2xx is a [*Refusal].
func (c *Client) Post(ctx context.Context, path string, body, reply any) error {
	packed, err := pack(body)
	if err != nil {
		return err
	}
	first := int(c.current.Load())
	var refused error
	for i := range c.urls {
		replica := (first + i) % len(c.urls)
		err = c.postTo(ctx, c.urls[replica], path, packed, reply)
		refusal, answered := errors.AsType[*Refusal](err)
		if err == nil || answered && refusal.Status/100 == 4 {
			c.current.Store(int64(replica))
			return err
		}
		if answered {
			refused = err
		}
	}
	return cmp.Or(refused, err)
}

func (c *Client) postTo(ctx context.Context, url, path string, packed []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(url, "/")+path, bytes.NewReader(packed))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Content-Encoding", "gzip")
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case response.StatusCode/100 != 2:
		return refusalOf(url, response, answer)
	case err == nil && reply != nil:
		err = json.Unmarshal(answer, reply)
	}
	if err != nil {
		return fmt.Errorf("read the answer of %s: %w", url, err)
	}
	return nil
}

func refusalOf(url string, response *http.Response, answer []byte) *Refusal {
	var told struct{ Error string }
	_ = json.Unmarshal(answer, &told) // A fronting proxy answers in its own way.
	refusal := &Refusal{URL: url, Status: response.StatusCode, Message: cmp.Or(printable(told.Error), http.StatusText(response.StatusCode))}
	refusal.RetryAfter = min(httpio.RetryAfter(response.Header), maxRetryAfter)
	return refusal
}

// printable makes a hub's words fit for a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("%.300s", text))
}

var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return packer
}}

func pack(body any) ([]byte, error) {
	var packed bytes.Buffer
	packer, _ := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	encoder := json.NewEncoder(packer)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(body), packer.Close())
	return packed.Bytes(), err
}
