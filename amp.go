// Package amp finds the AI coding agents on a machine, and tells what each is
// doing.
//
// It is the amp daemon as a library. [New] checks the settings and starts
// nothing, [Monitor.Run] blocks until its context is done, and [Monitor.Bus]
// carries the events. There is no global state, so several monitors can share
// a process.
package amp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/discovery"
	"github.com/agent-monitor-proxy/amp/intercept"
	"github.com/agent-monitor-proxy/amp/internal/certificate"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/notify"
	"github.com/agent-monitor-proxy/amp/internal/otlpexport"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/price"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
	"github.com/agent-monitor-proxy/amp/internal/spanfile"
)

// A Monitor is one amp. Its methods are safe for concurrent use.
type Monitor struct {
	cfg      Config
	label    string
	log      *zap.Logger
	host     adapter.Host
	adapters []adapter.AgentAdapter

	bus      *bus.Bus
	pipeline *pipeline.Pipeline
	scanner  *discovery.Scanner
	guard    *guard.Guard
	notifier *notify.Notifier
	proxy    *intercept.Proxy
	prices   *price.Book
	// keeper is nil without history, and refresher unless prices.refresh is "auto".
	keeper    *keeper.Keeper
	refresher *price.Refresher

	spanFiles *spanfile.Follower
	logbook   *logbook.Book
	recorder  *recorder.Recorder
	exporter  *otlpexport.Exporter
	// forwarder and reporter are nil without forward.url.
	forwarder *forward.Forwarder
	reporter  *forward.Live
	fleet     *fleet.Fleet

	startedAt time.Time
	started   atomic.Bool
	ready     chan struct{}
	// addr and proxyAddr are set before ready is closed.
	addr, proxyAddr string
	// exposed is set with them, if other machines can connect.
	exposed bool
	// certificate is set by Run, if the API has TLS.
	certificate atomic.Pointer[certificate.Source]
}

// New returns a monitor that is ready to [Monitor.Run]. What agents did before
// this call rebuilds their state and totals, and publishes no events.
func New(cfg Config, opts ...Option) (*Monitor, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	adapters, err := chooseAdapters(cfg, o.adapters)
	if err != nil {
		return nil, err
	}
	if o.host == nil {
		host, err := discovery.SystemHost()
		if err != nil {
			return nil, fmt.Errorf("find the machine's home folder: %w", err)
		}
		o.host = &host
	}
	m := &Monitor{
		cfg:       cfg,
		label:     o.label,
		log:       cmp.Or(o.log, zap.NewNop()),
		host:      *o.host,
		adapters:  adapters,
		bus:       newBus(cfg),
		startedAt: time.Now(),
		ready:     make(chan struct{}),
	}
	m.setUpPrices()
	m.setUpKeeper()
	if err := m.setUpForwarder(); err != nil {
		return nil, err
	}
	m.guard = m.newGuard()
	m.pipeline = m.newPipeline()
	m.setUpFleet()
	m.spanFiles = m.newSpanFiles()
	m.logbook = m.newLogbook()
	m.recorder = recorder.New(m.logbook, recorder.Auto(m.cfg.Audit.Auto))
	m.scanner = discovery.New(discovery.Options{
		Adapters:     adapters,
		Host:         m.host,
		Tracker:      m.pipeline,
		Interval:     cfg.Discovery.Interval,
		WatchFolders: cfg.Discovery.WatchConfigDirs,
		Log:          m.log,
	})
	if m.notifier, err = m.newNotifier(); err != nil {
		return nil, err
	}
	if err = m.setUpExport(); err != nil {
		return nil, err
	}
	if m.proxy, err = m.newProxy(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Monitor) newPipeline() *pipeline.Pipeline {
	options := pipeline.Options{
		Bus:           m.bus,
		Guard:         m.guard,
		HideText:      m.cfg.Privacy.Feed == "none",
		Processes:     m.host.Processes,
		Rescan:        m.rescan,
		Price:         m.cost,
		PricesVersion: m.prices.Version,
		Privacy:       m.cfg.Privacy.Store,
		Archived:      m.archived(),
	}
	if m.keeper != nil {
		options.History = m.keeper
	}
	return pipeline.New(options)
}

// Bus carries the monitor's events. A subscription made before [Monitor.Run]
// misses none. The bus is closed when Run returns.
func (m *Monitor) Bus() *bus.Bus { return m.bus }

// Snapshot returns every running instance. To go on from it without a gap,
// resume the bus from its Seq.
func (m *Monitor) Snapshot() event.Snapshot { return m.fleet.Snapshot() }

// Ready is closed once [Monitor.Run] is serving and shows the agents that were
// already running. It stays open if Run fails to start.
func (m *Monitor) Ready() <-chan struct{} { return m.ready }

// Addr is the host and port that the monitor listens on. It is empty before
// [Monitor.Ready], and when the server is not enabled.
func (m *Monitor) Addr() string { return m.onceReady(&m.addr) }

// ProxyAddr is the same for the proxy.
func (m *Monitor) ProxyAddr() string { return m.onceReady(&m.proxyAddr) }

func (m *Monitor) onceReady(addr *string) string {
	select {
	case <-m.ready:
		return *addr
	default:
		return ""
	}
}

// Diagnose tells what amp finds and skips, and why an agent may not show. It
// also works on a monitor that is not running.
func (m *Monitor) Diagnose(ctx context.Context) []adapter.Finding {
	var findings []adapter.Finding
	if !m.cfg.Discovery.Enabled {
		findings = append(findings, adapter.Finding{
			Subject: "discovery",
			Problem: true,
			Message: "discovery is off, so no agent is looked for",
			Advice:  "Set discovery.enabled to true.",
		})
	} else {
		findings = m.scanner.Diagnose(ctx)
	}
	for _, agent := range builtIns() {
		if !m.cfg.Adapters[agent.agentType].Enabled {
			findings = append(findings, adapter.Finding{
				Subject: agent.agentType,
				Message: "the built-in adapter is off",
				Advice:  "Set adapters." + agent.agentType + ".enabled to true to see this agent.",
			})
		}
	}
	if m.hasProxy() {
		findings = append(findings, m.proxy.Diagnose()...)
	}
	return slices.Concat(findings, m.pipeline.Diagnose(), m.diagnoseCertificate(), m.guard.Diagnose(), m.notifier.Diagnose(), m.spanFiles.Diagnose(), m.logbook.Diagnose(), m.diagnoseExport(), m.diagnoseHistory(ctx), m.diagnoseForwarding(ctx), m.diagnoseFleet())
}
