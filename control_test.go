package amp_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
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

func TestProgramHeldBeforeARestartIsListedByItsNextRequest(t *testing.T) {
	for name, c := range map[string]struct {
		hold   string
		status int
	}{
		"that waits":      {`{"cause":"user"}`, http.StatusOK},
		"that is refused": {`{"cause":"user","waitingSince":"2020-01-01T00:00:00Z"}`, http.StatusBadRequest},
	} {
		t.Run(name, func(t *testing.T) {
			provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			defer provider.Close()
			cfg := testConfig()
			cfg.DataDir, cfg.Proxy.Upstreams["anthropic"] = t.TempDir(), provider.URL
			stored := `{"version":1,"subjects":[{"agent":"` + adapter.AnyProgram + `","session":"go-http-client-anthropic","hold":` + c.hold + `}]}`
			check(t, os.WriteFile(filepath.Join(cfg.DataDir, "guard.json"), []byte(stored), 0o600))
			m := run(t, cfg, sim.NewMachine(t.TempDir()))
			feed := m.Bus().Subscribe(bus.Filter{Types: []event.Type{event.TypeInstanceDiscovered}})
			defer feed.Close()
			status := make(chan int, 1)
			go func() {
				defer close(status)
				if response, err := provider.Client().Post("http://"+m.ProxyAddr()+"/anthropic/v1/messages", "application/json",
					strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"build it"}]}`)); err == nil {
					status <- response.StatusCode
					_ = response.Body.Close()
				}
			}()

			ctx := patient(t)
			id := must(feed.Next(ctx))(t).InstanceID
			if got := m.Snapshot().Instances[0]; got.Reason != event.ReasonHalted {
				t.Errorf("instance = %+v", got)
			}
			check(t, m.Resume(ctx, id))
			if got := <-status; got != c.status {
				t.Errorf("status = %d, want %d", got, c.status)
			}
		})
	}
}
