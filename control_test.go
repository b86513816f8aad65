package amp_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func TestLibraryHaltsAndSteersAProgramThatItKnowsOnlyByItsTraffic(t *testing.T) {
	received := make(chan string, 2)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- string(body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":"message","model":"m","content":[],"stop_reason":"end_turn","usage":{"output_tokens":4}}`)
	}))
	defer provider.Close()
	cfg := testConfig()
	cfg.DataDir, cfg.Proxy.Upstreams["anthropic"] = t.TempDir(), provider.URL
	m := run(t, cfg, sim.NewMachine(t.TempDir()))
	ask := func() error {
		response, err := provider.Client().Post("http://"+m.ProxyAddr()+"/anthropic/v1/messages", "application/json",
			strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"build it"}]}`))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		return errors.Join(err, response.Body.Close())
	}
	ctx := patient(t)
	feed := m.Bus().Subscribe(bus.Filter{Types: []event.Type{event.TypeCompleted, event.TypeIntervention}})
	defer feed.Close()
	check(t, ask())
	<-received
	id := must(feed.Next(ctx))(t).InstanceID

	if err := m.Halt(ctx, "no-such-instance"); !errors.Is(err, event.ErrNoInstance) {
		t.Errorf("Halt = %v", err)
	}
	check(t, m.Halt(ctx, id))
	if got := m.Snapshot().Instances[0]; got.State != event.Waiting || got.Reason != event.ReasonHalted {
		t.Errorf("instance = %+v", got)
	}
	answered := make(chan error)
	go func() { answered <- ask() }()
	const hint = "there is \"no\"\n<Makefile>"
	check(t, m.Steer(ctx, id, hint), <-answered)
	if body := <-received; !strings.HasSuffix(gjson.Get(body, "messages.@reverse.0.content.@reverse.0.text").Str, hint) {
		t.Errorf("the provider received %s", body)
	}
	for _, want := range []event.Action{event.ActionHalt, event.ActionSteer, event.ActionHintSent} {
		e := must(feed.Next(ctx))(t)
		for e.Type != event.TypeIntervention {
			e = must(feed.Next(ctx))(t)
		}
		if got := e.Data.(event.Intervention).Action; got != want {
			t.Errorf("action = %s, want %s", got, want)
		}
	}
}
