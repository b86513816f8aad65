package amp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// startupPatience is how long readiness waits for the agents that are already
// running. One with a huge session is announced later.
const startupPatience = 2 * time.Second

// noteCheck is shorter than commands wait for a daemon to announce itself.
const noteCheck = 5 * time.Second

// rescanPatience is how long a hook or a request waits for discovery to find its agent.
const rescanPatience = 500 * time.Millisecond

// Run watches and serves until ctx is done, and then returns nil. No goroutine
// of the monitor's is left. A monitor runs once.
func (m *Monitor) Run(ctx context.Context) error {
	if !m.started.CompareAndSwap(false, true) {
		return errors.New("this monitor has already been run")
	}
	defer m.bus.Close()
	defer m.pipeline.Close()

	token := rand.Text()
	if m.cfg.DataDir != "" {
		unlock, err := m.dataDir().Lock()
		if err != nil {
			return err
		}
		defer unlock()
		if token, err = m.dataDir().Token(); err != nil {
			return err
		}
	}
	token = cmp.Or(m.cfg.Server.Token, token)
	// Holds are in force before the first request can come.
	if err := m.guard.Load(); err != nil {
		return err
	}
	defer m.guard.Save()
	listeners, proxyListeners, err := m.listen()
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	if m.notifier.Enabled() {
		group.Go(func() error { return m.notifier.Run(ctx, m.bus) })
	}
	if m.hasProxy() {
		group.Go(func() error { return m.proxy.Serve(ctx, proxyListeners...) })
	}
	if m.cfg.Discovery.Enabled {
		group.Go(func() error { return m.scanner.Run(ctx) })
		m.awaitRunningAgents(ctx)
	}
	m.awaitOtherMachines(ctx)
	if m.cfg.Server.Enabled {
		group.Go(func() error { return m.newServer(token, stop).Serve(ctx, listeners...) })
	}
	if m.keeper != nil {
		group.Go(func() error { return m.keeper.Run(ctx) })
	}
	group.Go(func() error { return m.guard.Run(ctx) })
	group.Go(func() error { return m.spanFiles.Run(ctx) })
	group.Go(func() error { return m.logbook.Run(ctx) })
	group.Go(func() error {
		m.countEarlierSpending(ctx)
		return nil
	})
	if m.forwarder != nil {
		group.Go(func() error { return m.forwarder.Run(ctx) })
		group.Go(func() error { return m.reporter.Run(ctx) })
	}
	if m.exporter != nil {
		group.Go(func() error { return m.exporter.Run(ctx) })
	}
	if m.refresher != nil {
		group.Go(func() error { return m.refresher.Run(ctx) })
	}
	m.announce()
	group.Go(func() error { return m.keepNote(ctx) })
	group.Go(func() error {
		m.fleet.Run(ctx)
		return nil
	})
	err = group.Wait()
	// The proxy's last reports have come by now, and closing writes them.
	if err := m.closeHistory(); err != nil {
		m.log.Warn("history was not closed cleanly", zap.Error(err))
	}
	return err
}

func (m *Monitor) dataDir() datadir.Dir { return datadir.Dir(m.cfg.DataDir) }

// awaitRunningAgents makes the first answer after a start a whole one.
func (m *Monitor) awaitRunningAgents(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, startupPatience)
	defer cancel()
	select {
	case <-m.scanner.Scanned():
		m.pipeline.AwaitAnnounced(ctx)
	case <-ctx.Done():
	}
}

func (m *Monitor) rescan(agentType string) {
	if m.cfg.Discovery.Enabled && m.started.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), rescanPatience)
		defer cancel()
		m.scanner.Rescan(ctx, agentType)
	}
}

// noteStop keeps amp run from bringing back a daemon that was asked to stop.
func (m *Monitor) noteStop() {
	if m.cfg.DataDir == "" {
		return
	}
	if err := m.dataDir().NoteStop(); err != nil {
		m.log.Warn("amp run may start amp again", zap.Error(err))
	}
}

// announce tells commands and the embedder that the monitor is up.
func (m *Monitor) announce() {
	err := m.writeNote()
	close(m.ready)
	if err != nil {
		m.log.Warn("commands cannot find this daemon by its data folder yet", zap.Error(err))
	}
}

// keepNote writes the note for commands again while it is missing or damaged,
// as on a disk that was full.
func (m *Monitor) keepNote(ctx context.Context) error {
	for m.cfg.DataDir != "" && timing.Sleep(ctx, noteCheck) == nil {
		if _, found := m.dataDir().Running(); !found && m.dataDir().Locked() {
			_ = m.writeNote() // It is tried again.
		}
	}
	return nil
}

func (m *Monitor) writeNote() error {
	if m.cfg.DataDir == "" {
		return nil
	}
	daemon := datadir.Daemon{PID: os.Getpid(), Addr: m.addr, ProxyAddr: m.proxyAddr, RootVariables: map[string]string{}}
	daemon.Token, daemon.Certificate = m.cfg.Server.Token, m.localCertificate()
	for _, name := range m.RootVariables() {
		daemon.RootVariables[name] = m.host.Getenv(name)
	}
	return m.dataDir().Announce(daemon)
}
