package intercept

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

func TestABaseURLGoesWhereTheRunPrefixOrKeySays(t *testing.T) {
	own := httptest.NewServer(http.HandlerFunc(echoTarget))
	defer own.Close()
	var plain, gateway, vendor string
	r := newRig(t, echoTarget, func(o *Options, _ *rig) {
		plain = saveRun(t, o, runs.Run{})
		gateway = saveRun(t, o, runs.Run{Upstream: own.URL + "/team%2Fa/?api-version=1"})
		vendor = saveRun(t, o, runs.Run{Upstream: "https://chatgpt.com/backend-api/codex"})
		o.Upstreams["openrouter"] = own.URL + "/"
	})
	mock, other := r.upstream.Listener.Addr().String(), own.Listener.Addr().String()
	for _, c := range []struct{ path, key, want string }{
		{"/v1/messages?beta=true", "sk-ant-x", mock + "/v1/messages?beta=true"},
		{"/api/v1/chat/completions", "sk-or-x", other + "/api/v1/chat/completions"},
		{"/openrouter/api/v1/messages", "unknown", other + "/api/v1/messages"},
		{"/run/" + plain + "/v1/messages", "sk-ant-x", mock + "/v1/messages"},
		{"/run/" + plain + "/openai/v1/responses", "unknown", mock + "/v1/responses"},
		{"/run/" + gateway + "/v1/messages?beta=true", "sk-ant-x", other + "/team%2Fa/v1/messages?api-version=1&beta=true"},
		{"/run/" + gateway + "/anthropic/v1/messages", "unknown", other + "/team%2Fa/v1/messages?api-version=1"},
		{"/run/" + vendor + "/responses", "unknown", mock + "/backend-api/codex/responses"},
	} {
		// A client may have amp as its HTTP_PROXY as well.
		for _, client := range []*http.Client{r.directClient(t), r.client(t, "")} {
			if _, got := postTo(t, client, "http://"+r.addr+c.path, "{}", "Authorization", "Bearer "+c.key); got != c.want {
				t.Errorf("%s went to %s, want %s", c.path, got, c.want)
			}
		}
	}
}

func TestAKeyIsNeverSentOnAGuess(t *testing.T) {
	var broken string
	r := newRig(t, unreached(t), func(o *Options, _ *rig) { broken = saveRun(t, o, runs.Run{Upstream: "gateway"}) })
	for path, cause := range map[string]string{
		"/v1/chat/completions":                             "cannot tell the provider",
		"/run/" + runs.NewTag() + "/anthropic/v1/messages": "a run that amp does not know",
		"/run//anthropic/v1/messages":                      "a run that amp does not know",
		"/run/" + broken + "/anthropic/v1/messages":        "not an http or https URL",
	} {
		wantAnswer(t, 400, cause)(postTo(t, r.directClient(t), "http://"+r.addr+path, "{}", "Authorization", "Bearer sk-123"))
	}
	wantText(t, r.findings(), "refused requests: 4")
}

func TestWebPagesAndOtherMachinesAreRefused(t *testing.T) {
	r := newRig(t, unreached(t))
	for _, header := range [][]string{
		{"Host", "rebound.example"}, {"Origin", "https://page.example"}, {"Origin", "null"},
		{"Origin", "http://localhost:3000"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		wantAnswer(t, 403, "amp: ")(postTo(t, r.directClient(t), "http://"+r.addr+"/ollama/api/chat", "{}", header...))
	}
	w := httptest.NewRecorder()
	r.dispatch(t.Context(), w, httptest.NewRequest(http.MethodGet, "/health", nil), nil) // from httptest's made-up peer
	wantAnswer(t, 403, "this machine only")(w.Code, w.Body.String())
}

func TestHealthAnswersItself(t *testing.T) {
	r := newRig(t, unreached(t))
	resp, err := r.directClient(t).Get("http://" + r.addr + "/health")
	succeed(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	wantAnswer(t, 200, `"status":"ok"`)(resp.StatusCode, string(body))
}

func TestATagNamesTheRunAndStaysWithTheProxy(t *testing.T) {
	var byProxy, byPath string
	asked := make(chan adapter.Origin, 1)
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Proxy-Authorization"] != nil || r.Header["X-Agentlens-Trace-Id"] != nil || r.Header["X-Agentlens-Other"] != nil || r.URL.Path != "/v1/messages" {
			t.Errorf("the upstream got %s with %v", r.URL, r.Header)
		}
	}, func(o *Options, _ *rig) {
		byProxy, byPath = saveRun(t, o, runs.Run{PID: 11}), saveRun(t, o, runs.Run{PID: 12})
	}, withGate(func(_ context.Context, p adapter.Passage) error {
		asked <- p.Origin
		return nil
	}))
	for _, c := range []struct {
		client *http.Client
		base   string
		pid    int
	}{
		{r.client(t, byProxy), "https://api.anthropic.com", 11},
		{r.client(t, byProxy), "http://api.anthropic.com", 11},
		{r.directClient(t), "http://" + r.addr + "/run/" + byPath + "/anthropic", 12},
		{r.client(t, "unknown"), "https://api.anthropic.com", 0},
	} {
		wantAnswer(t, 200, "")(postTo(t, c.client, c.base+"/v1/messages", "{}", "X-AgentLens-Other", "1"))
		if got := await(t, asked); got.PID != c.pid {
			t.Errorf("%s: pid %d, want %d", c.base, got.PID, c.pid)
		}
		wantAnswer(t, 200, "")(postTo(t, c.client, c.base+"/v1/messages", "{}", "X-AgentLens-Trace-Id", "1"))
		if got := await(t, asked); got.Agent.Type != "trace" || got.SessionID != "1" || got.PID != 0 {
			t.Errorf("%s: a trace, which outranks the tag, is %+v", c.base, got)
		}
	}
	if dir := runs.Dir(r.opts.RunsDir); !dir.HadTraffic(byProxy) || !dir.HadTraffic(byPath) {
		t.Error("a run's traffic was not noted")
	}
}

func TestBadOptionsNameTheirKeyAndQuoteNoSecret(t *testing.T) {
	upstream := func(name, value string) Options { return Options{Upstreams: map[string]string{name: value}} }
	for _, c := range []struct {
		opts Options
		want string
	}{
		{upstream("antropic", "https://a.example"), `"antropic": use one of [anthropic`},
		{upstream("openai", "a.example"), "proxy.upstreams.openai"},
		{upstream("openai", "https://a.example/v1"), "proxy.upstreams.openai"},
		{upstream("openai", "https://a.example?key=SECRET"), "proxy.upstreams.openai"},
		{upstream("openai", "https://me:SECRET@a.example"), "proxy.upstreams.openai"},
		{upstream("openai", "https://a.example:99999"), "proxy.upstreams.openai"},
		{Options{Chain: "ftp://me:SECRET@a.example"}, "proxy.chain"},
		{Options{Chain: "http://me:SECRET@a.example:x"}, "proxy.chain"},
		{Options{TargetHosts: []string{"a.example", "https://a.example/?key=SECRET"}}, "proxy.targetHosts: entry 2"},
		{Options{TargetHosts: []string{"*"}}, "proxy.targetHosts"},
		{Options{TargetHosts: []string{""}}, "proxy.targetHosts"},
	} {
		c.opts.Reporter = &rigLedger{}
		if _, err := NewProxy(c.opts); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: got %v, want %q", c.opts, err, c.want)
		}
	}
}

func TestRequestsPastTheLimitAreRefused(t *testing.T) {
	r := newRig(t, echoTarget)
	r.open.Add(maxOpen)
	wantAnswer(t, 503, "4096 requests")(postTo(t, r.directClient(t), "http://"+r.addr+"/openai/v1/responses", "{}"))
}
