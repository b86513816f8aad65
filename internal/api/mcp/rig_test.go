package mcp_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

type object = map[string]any

// A daemon is a whole amp on a pretend machine.
type daemon struct {
	*testing.T
	machine    *sim.Machine
	url, token string
	stop       func()
}

func startDaemon(t *testing.T, adjust ...func(*amp.Config)) *daemon {
	cfg := amp.DefaultConfig()
	cfg.DataDir, cfg.Server.Port, cfg.Proxy.Enabled, cfg.Discovery.Interval = t.TempDir(), 0, false, 50*time.Millisecond
	for _, change := range adjust {
		change(&cfg)
	}
	d := &daemon{T: t, machine: sim.NewMachine(t.TempDir())}
	monitor, err := amp.New(cfg, amp.WithHost(d.machine.Host()))
	d.check(err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- monitor.Run(ctx) }()
	select {
	case <-monitor.Ready():
	case err := <-ended:
		t.Fatal(err)
	}
	d.stop = sync.OnceFunc(func() { cancel(); <-ended })
	t.Cleanup(d.stop)
	d.url = "http://" + monitor.Addr()
	d.token, err = datadir.Dir(cfg.DataDir).Token()
	d.check(err)
	return d
}

func (d *daemon) check(errs ...error) {
	d.Helper()
	for _, err := range errs {
		if err != nil {
			d.Fatal(err)
		}
	}
}

// bearer is a transport that adds a key, unless that is empty.
type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); key != "" {
		r.Header.Set("Authorization", "Bearer "+string(key))
	}
	r.Close = true
	return http.DefaultTransport.RoundTrip(r)
}

func (d *daemon) request(method, path, key, body string) (status int, answer string) {
	d.Helper()
	request, err := http.NewRequestWithContext(d.Context(), method, d.url+path, strings.NewReader(body))
	d.check(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := bearer(key).RoundTrip(request)
	d.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	d.check(err)
	return response.StatusCode, string(text)
}

// project returns the key of a new tenant.
func (d *daemon) project(name, onLoop string) string {
	d.Helper()
	status, answer := d.request(http.MethodPost, "/v1/projects", d.token, `{"name": "`+name+`", "onLoop": "`+onLoop+`"}`)
	if status != http.StatusCreated {
		d.Fatalf("a new project: %d %s", status, answer)
	}
	return gjson.Get(answer, "apiKey").Str
}

// An agent is the SDK's own client.
type agent struct {
	*testing.T
	session *sdk.ClientSession
}

func (d *daemon) connect(key, query string) agent {
	d.Helper()
	return dial(d.T, &sdk.StreamableClientTransport{Endpoint: d.url + "/mcp" + query, HTTPClient: &http.Client{Transport: bearer(key)}})
}

func dial(t *testing.T, transport sdk.Transport) agent {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return agent{t, session}
}

func (a agent) tools() []*sdk.Tool {
	a.Helper()
	list, err := a.session.ListTools(a.Context(), nil)
	if err != nil {
		a.Fatal(err)
	}
	return list.Tools
}

func (a agent) try(tool string, args object) (text string, failed bool) {
	a.Helper()
	result, err := a.session.CallTool(a.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil || len(result.Content) != 1 {
		a.Fatalf("%s gave %+v and %v, want one block", tool, result, err)
	}
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func (a agent) call(tool string, args object) string {
	a.Helper()
	text, failed := a.try(tool, args)
	if failed {
		a.Fatalf("%s %v: %s", tool, args, text)
	}
	return text
}

// gets holds what a gjson path picks from a tool's answer to compact JSON.
func (a agent) gets(tool string, args object, path, want string) {
	a.Helper()
	text := a.call(tool, args)
	if got := gjson.Get(gjson.Get(text, path).Raw, "@ugly").Raw; got != want {
		a.Errorf("%s of %s %v is %s, want %s, in:\n%s", path, tool, args, got, want, text)
	}
}

func (a agent) isRefused(tool string, args object, reason string) {
	a.Helper()
	if text, failed := a.try(tool, args); !failed || !strings.Contains(text, reason) {
		a.Errorf("%s %.200v gave %q, want a failure with %q", tool, args, text, reason)
	}
}

// awaitInstances waits until list_instances counts n.
func (a agent) awaitInstances(args object, n int64) {
	a.Helper()
	for deadline := time.Now().Add(time.Minute); gjson.Get(a.call("list_instances", args), "total").Int() != n; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			a.Fatalf("gave up waiting for %d instances with %v: %s", n, args, a.call("list_instances", nil))
		}
	}
}
