package intercept

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

const rigPatience = 30 * time.Second

// A rig is a serving proxy, with one scripted upstream in place of every provider.
type rig struct {
	*Proxy
	addr     string
	upstream *httptest.Server
	ledger   *rigLedger
	roots    *x509.CertPool
	stop     func()
	// hurried has signs of life come at once.
	hurried bool
}

func newRig(t *testing.T, upstream http.HandlerFunc, configure ...func(*Options, *rig)) *rig {
	t.Helper()
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	r := &rig{addr: listener.Addr().String(), upstream: httptest.NewServer(upstream), ledger: &rigLedger{}, roots: x509.NewCertPool()}
	t.Cleanup(r.upstream.Close)
	opts := Options{Reporter: r.ledger, Upstreams: map[string]string{}}
	for _, name := range provider.Names() {
		opts.Upstreams[string(name)] = r.upstream.URL
	}
	for _, c := range configure {
		c(&opts, r)
	}
	r.Proxy, err = NewProxy(opts)
	succeed(t, err)
	if r.hurried {
		r.pace = pace{every: time.Millisecond}
	}
	ca, err := r.loadCA()
	succeed(t, err)
	r.roots.AppendCertsFromPEM(ca.certPEM())

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- r.Serve(ctx, listener) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		succeed(t, await(t, served))
	})
	t.Cleanup(r.stop)
	return r
}

// client has the proxy as its HTTPS_PROXY and HTTP_PROXY.
func (r *rig) client(t *testing.T, tag string) *http.Client {
	transport := &http.Transport{
		Proxy:              http.ProxyURL(&url.URL{Scheme: "http", Host: r.addr, User: url.UserPassword(tag, "x")}),
		TLSClientConfig:    &tls.Config{RootCAs: r.roots},
		DisableCompression: true,
	}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (r *rig) directClient(t *testing.T) *http.Client {
	client := r.client(t, "")
	client.Transport.(*http.Transport).Proxy = nil
	return client
}

func (r *rig) findings() string {
	var text strings.Builder
	for _, f := range r.Diagnose() {
		text.WriteString(f.Message + "\n")
	}
	return text.String()
}

// A wayIn gives a client and the base URL at which it reaches a provider.
type wayIn func(t *testing.T, r *rig, name provider.Name) (*http.Client, string)

func viaBaseURL(t *testing.T, r *rig, name provider.Name) (*http.Client, string) {
	return r.directClient(t), "http://" + r.addr + "/" + string(name)
}

func bothWaysIn(t *testing.T, test func(*testing.T, wayIn)) {
	t.Run("base URL", func(t *testing.T) { test(t, viaBaseURL) })
	t.Run("HTTPS_PROXY", func(t *testing.T) {
		test(t, func(t *testing.T, r *rig, name provider.Name) (*http.Client, string) {
			return r.client(t, ""), name.Upstream().String()
		})
	})
}

type rigLedger struct {
	mu      sync.Mutex
	origins []adapter.Origin
	records []event.Record
}

func (l *rigLedger) Report(from adapter.Origin, records ...event.Record) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.origins, l.records = append(l.origins, from), append(l.records, records...)
	return "instance"
}

func (*rigLedger) Ended(adapter.Origin) {}

type gateFunc func(context.Context, adapter.Passage) error

func (gateFunc) Holds(adapter.Passage) bool { return true }

func (f gateFunc) Admit(ctx context.Context, p adapter.Passage) (adapter.Admission, error) {
	return adapter.Admission{}, f(ctx, p)
}

func withGate(gate gateFunc) func(*Options, *rig) {
	return func(o *Options, _ *rig) { o.Gate = gate }
}

func hurried(_ *Options, r *rig) { r.hurried = true }

// saveRun returns the run's tag.
func saveRun(t *testing.T, o *Options, run runs.Run) string {
	if o.RunsDir == "" {
		o.RunsDir = t.TempDir()
	}
	run.Tag = runs.NewTag()
	succeed(t, runs.Dir(o.RunsDir).Save(run))
	return run.Tag
}

// echoTarget answers with the Host and the target that it was asked for.
func echoTarget(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.Host+r.RequestURI)
}

func unreached(t *testing.T) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the upstream got %s", r.URL) }
}

// postTo takes headers as names and values in turn.
func postTo(t *testing.T, client *http.Client, address, body string, header ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	succeed(t, err)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := client.Do(req)
	succeed(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	succeed(t, err)
	return resp.StatusCode, string(text)
}

func wantAnswer(t *testing.T, status int, text string) func(int, string) {
	return func(gotStatus int, got string) {
		t.Helper()
		if gotStatus != status || !strings.Contains(got, text) {
			t.Errorf("got %d %.300q, want %d with %q", gotStatus, got, status, text)
		}
	}
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %q, want it to hold %q", got, part)
	}
}

func succeed(t interface {
	Helper()
	Fatal(...any)
}, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(rigPatience):
		t.Fatal("waited in vain")
	}
	return value
}

// text is for after the proxy has stopped.
func (l *rigLedger) text() string {
	text, _ := json.Marshal(l.records)
	return string(text)
}
