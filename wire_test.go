package amp_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func TestCallsThroughTheTransportAndTheProxyArePublished(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":"message","id":"msg_`+r.URL.RawQuery+`","model":"m","content":[],"stop_reason":"end_turn","usage":{"input_tokens":3,"output_tokens":4}}`)
	}))
	defer provider.Close()
	cfg := testConfig()
	cfg.Proxy.Upstreams["anthropic"] = provider.URL
	m := run(t, cfg, sim.NewMachine(t.TempDir()))
	transport := m.Transport(provider.Client().Transport)

	for url, client := range map[string]*http.Client{
		provider.URL + "/v1/messages?1":                        {Transport: transport},
		"http://" + m.ProxyAddr() + "/anthropic/v1/messages?2": provider.Client(),
	} {
		usage := bus.On[event.TokenUsage](patient(t), m.Bus(), bus.Filter{})
		response, err := client.Post(url, "application/json", strings.NewReader(`{"model":"m","messages":[]}`))
		check(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		check(t, err, response.Body.Close())
		for e, err := range usage {
			check(t, err)
			if e.Data.TotalTokens != 7 || !strings.HasPrefix(e.InstanceID, "api-client-") {
				t.Errorf("%s gave %+v", url, e)
			}
			break
		}
	}
	check(t, transport.Close())
}
