package mcp_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
)

func TestAHubsAnswersNameHosts(t *testing.T) {
	hub, laptops := startDaemon(t), map[string]*daemon{}
	for _, host := range []string{"ana", "ci"} {
		laptops[host] = startDaemon(t, func(cfg *amp.Config) {
			cfg.Forward.URL, cfg.Forward.Key, cfg.Forward.Host, cfg.Forward.Text = []string{hub.url}, hub.token, host, "full"
		})
		laptops[host].request(http.MethodPost, "/api/hooks/claude-code", laptops[host].token,
			`{"hook_event_name": "UserPromptSubmit", "session_id": "twin", "cwd": "/srv/shop", "prompt": "Mend the cart"}`)
	}
	a := hub.connect(hub.token, "")
	a.awaitInstances(object{"state": "thinking"}, 2)
	a.gets("list_instances", object{"host": "ci"}, "instances.#.host", `["ci"]`)

	for deadline := time.Now().Add(time.Minute); gjson.Get(a.call("search_history", object{"query": "cart"}), "hits.#").Int() < 2; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the prompts did not reach the hub")
		}
	}
	a.gets("search_history", object{"query": "cart", "host": "ana"}, "hits.#.host", `["ana"]`)
	a.gets("search_history", object{"query": "cart", "session": "twin@ci"}, "hits.#.host", `["ci"]`)
	a.isRefused("run_summary", object{"trace_id": "twin"}, "twin@ana")
	a.gets("run_summary", object{"trace_id": "twin@ana"}, "host", `"ana"`)

	laptops["ci"].stop()
	a.awaitInstances(object{"state": "thinking"}, 1)
	a.gets("list_instances", nil, `instances.#(staleSince%"2*")#.host`, `["ci"]`)
}
