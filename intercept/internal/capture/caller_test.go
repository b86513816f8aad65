package capture

import (
	"net/http"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A claimant takes every request for its own.
type claimant adapter.Caller

func (c claimant) NameRequest(http.Header, []byte) (adapter.Caller, bool) {
	return adapter.Caller(c), true
}

func TestRunDecidesBetweenAgentsWhoseRequestsLookAlike(t *testing.T) {
	of := func(agent, session string) adapter.Origin {
		return adapter.Origin{Agent: adapter.Identity{Type: agent}, SessionID: session}
	}
	mimic := claimant{Origin: of("mimic", ""), OnlyInOwnRun: true}
	for _, c := range []struct{ run, session, want string }{
		{"mimic", "", "mimic"}, {"other", "", "original"}, {"mimic", "named", "original"},
	} {
		req := messages()
		req.Tag = of(c.run, "")
		recorder := New(Options{Namers: []adapter.RequestNamer{mimic, claimant{Origin: of("original", c.session)}}})
		if got := recorder.Step(req, provider.AnthropicMessages, nil).Caller().Origin.Agent.Type; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
