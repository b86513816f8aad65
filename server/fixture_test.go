package server

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/coder/websocket"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testToken = "made-up-token"
	bearer    = "Authorization: Bearer " + testToken
)

// A fixture is a server and the world that it shows.
type fixture struct {
	*Server
	bus  *bus.Bus
	logs *observer.ObservedLogs

	// Set by serve.
	client *http.Client
	stop   func()

	mu        sync.Mutex
	instances []event.Instance
	messages  int64
}

func newFixture(opts Options) *fixture {
	core, logs := observer.New(zap.DebugLevel)
	if opts.Bus == nil {
		opts.Bus = bus.New()
	}
	f := &fixture{bus: opts.Bus, logs: logs}
	opts.Live, opts.Token, opts.Log = f, testToken, zap.New(core)
	f.Server = New(opts)
	return f
}

func (f *fixture) Snapshot() event.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	summary := event.Summary{TotalInstances: len(f.instances), TotalMessages: f.messages}
	return event.Snapshot{Seq: f.bus.Seq(), Instances: slices.Clone(f.instances), Summary: summary}
}

func (f *fixture) Instance(id string) (event.Instance, bool) {
	for _, instance := range f.Snapshot().Instances {
		if instance.ID == id {
			return instance, true
		}
	}
	return event.Instance{}, false
}

// start discovers instances, whose type is their id up to the dash.
func (f *fixture) start(ids ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range ids {
		agent, _, _ := strings.Cut(id, "-")
		instance := event.Instance{ID: id, Type: agent, PID: len(f.instances) + 1, Stats: event.Stats{RequestCount: 3}}
		f.instances = append(f.instances, instance)
		f.bus.Publish(event.Event{InstanceID: id, Data: event.InstanceDiscovered{Instance: instance}})
	}
}

func (f *fixture) lose(id string) uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.instances = slices.DeleteFunc(f.instances, func(i event.Instance) bool { return i.ID == id })
	return f.bus.Publish(event.Event{InstanceID: id, Data: event.InstanceLost{}})
}

func (f *fixture) say(id, text string) uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.messages++
	return f.bus.Publish(event.Event{InstanceID: id, Data: event.Message{Role: event.Assistant, ContentPreview: text}})
}

// call answers a request in process. Headers are "Name: value".
func (f *fixture) call(method, target string, headers ...string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.ServeHTTP(reply, withHeaders(httptest.NewRequest(method, "http://localhost:9527"+target, nil), headers))
	return reply
}

func (f *fixture) get(target string, headers ...string) *httptest.ResponseRecorder {
	return f.call(http.MethodGet, target, headers...)
}

func withHeaders(r *http.Request, headers []string) *http.Request {
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	return r
}

// serve runs the server in memory, as if it listened on ip.
func (f *fixture) serve(t testing.TB, ip net.IP) *fixture {
	l := &pipeListener{addr: &net.TCPAddr{IP: ip}, conns: make(chan net.Conn), closed: make(chan struct{})}
	return f.serveOn(t, l, l.dial)
}

func (f *fixture) serveTCP(t testing.TB) *fixture {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return f.serveOn(t, l, func() (net.Conn, error) { return net.Dial("tcp", l.Addr().String()) })
}

func (f *fixture) serveOn(t testing.TB, l net.Listener, dial func() (net.Conn, error)) *fixture {
	f.client = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return dial() },
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { equal(t, "Serve's error", f.Serve(ctx, l), nil) })
	f.stop = func() { cancel(); serving.Wait() }
	t.Cleanup(f.stop)
	return f
}

// inBubble runs test against a loopback server on a fake clock.
func inBubble(t *testing.T, capacity int, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(Options{Bus: bus.New(bus.WithCapacity(capacity))}).serve(t, net.IPv6loopback)
		t.Cleanup(synctest.Wait) // lets the server see its clients leave
		test(t, f)
	})
}

// request makes a GET over the fixture's listener.
func (f *fixture) request(t testing.TB, target string, headers ...string) *http.Response {
	t.Helper()
	r, err := http.NewRequest(http.MethodGet, "http://localhost"+target, nil)
	must(t, err)
	reply, err := f.client.Do(withHeaders(r, headers))
	must(t, err)
	t.Cleanup(func() { reply.Body.Close() })
	return reply
}

func (f *fixture) dial(t testing.TB, target string) *websocket.Conn {
	t.Helper()
	conn, _, err := websocket.Dial(context.Background(), "ws://localhost"+target, &websocket.DialOptions{HTTPClient: f.client})
	must(t, err)
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// A pipeListener's connections have no buffer, so a client that does not read
// blocks the server's very next write.
type pipeListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial() (net.Conn, error) {
	client, server := net.Pipe()
	l.conns <- server
	return client, nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return l.addr }

func decodeReply[T any](t *testing.T, reply *httptest.ResponseRecorder) (body T) {
	t.Helper()
	equal(t, "content type", reply.Header().Get("Content-Type"), "application/json")
	must(t, json.Unmarshal(reply.Body.Bytes(), &body))
	return body
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func contains(t testing.TB, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to contain %q", got, want)
	}
}
