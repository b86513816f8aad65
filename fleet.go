package amp

import (
	"context"
	"fmt"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
	"github.com/agent-monitor-proxy/amp/internal/forward"
)

// newBus keeps replicas of one hub from taking each other's sequence numbers for their own.
func newBus(cfg Config) *bus.Bus {
	if cfg.History.URL != "" {
		return bus.New(bus.WithRandomStart())
	}
	return bus.New()
}

// setUpFleet prepares both directions: other machines' instances in, and this one's out.
func (m *Monitor) setUpFleet() {
	privacy := m.cfg.Privacy
	options := fleet.Options{Local: m.pipeline, Bus: m.bus, HideText: privacy.Feed == "none" || privacy.Store == "none", Log: m.log}
	if m.keeper != nil {
		options.Store = m.keeper.Store
	}
	m.fleet = fleet.New(options)
	if m.forwarder != nil {
		m.reporter = forward.NewLive(forward.LiveOptions{
			Client: m.forwarder.Client(), Sender: m.forwarder.Sender, Snapshot: m.pipeline.Snapshot, Bus: m.bus,
			Text: m.cfg.Forward.Text != forward.TextNone, Version: Version(), Log: m.log,
		})
	}
}

// awaitOtherMachines makes a replica's first answer a whole one. Any other amp
// looks for machines once one reports, or someone asks for them.
func (m *Monitor) awaitOtherMachines(ctx context.Context) {
	if m.cfg.History.URL != "" {
		ctx, cancel := context.WithTimeout(ctx, startupPatience)
		defer cancel()
		_ = m.fleet.CatchUp(ctx) // The fleet tries again, and then says why it fails.
	}
}

// checkOwn refuses to control another machine's instance.
func (m *Monitor) checkOwn(id string) error {
	if remote, ok := m.fleet.Remote(id); ok {
		return fmt.Errorf("%w: it runs on %s, and a hub only watches; use amp on that machine", event.ErrCannotControl, remote.Host)
	}
	return nil
}

func (m *Monitor) diagnoseFleet() []adapter.Finding {
	if m.reporter == nil {
		return nil
	}
	if err := m.reporter.Err(); err != nil {
		return []adapter.Finding{{
			Subject: "forward", Problem: true, Message: "the hub is not getting this machine's instances: " + err.Error(),
			Advice: "Check forward.url and forward.key. amp keeps trying.",
		}}
	}
	return nil
}
