package amp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/intercept"
	"github.com/agent-monitor-proxy/amp/internal/runs"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) hasProxy() bool { return m.cfg.Server.Enabled && m.cfg.Proxy.Enabled }

func (m *Monitor) newProxy() (*intercept.Proxy, error) {
	options := intercept.Options{
		Reporter:    m.pipeline,
		Gate:        m.pipeline.Gate(),
		Namers:      abilities[adapter.RequestNamer](m.adapters),
		TargetHosts: slices.Concat(m.cfg.Proxy.TargetHosts, adapter.VendorHosts(m.adapters)),
		Upstreams:   m.cfg.Proxy.Upstreams,
		Chain:       m.cfg.Proxy.Chain,
		Getenv:      m.host.Getenv,
		RunsDir:     string(m.runs()),
		Tenant:      m.tenantAtProxy,
		TenantKey:   m.cfg.Traces.ProxyKey,
		Log:         m.log,
	}
	if m.cfg.DataDir != "" {
		options.CADir = m.dataDir().CADir()
	}
	return intercept.NewProxy(options)
}

// tenantAtProxy also tells the guard what the tenant wants done about loops.
func (m *Monitor) tenantAtProxy(ctx context.Context, key string) (string, error) {
	caller, err := m.tenantOf(ctx, key)
	if errors.Is(err, server.ErrWrongKey) || err == nil && !caller.MayReport() {
		return "", intercept.ErrUnknownKey
	} else if err != nil {
		return "", err
	}
	m.guard.SetTenant(caller.Tenant, caller.HaltsOnLoop)
	return caller.Tenant, nil
}

// listenAsProxy binds to loopback whatever server.host says, since a proxy
// that others can reach is an open relay.
func (m *Monitor) listenAsProxy() ([]net.Listener, error) {
	if !m.hasProxy() {
		return nil, nil
	}
	if err := m.proxy.Prepare(); err != nil {
		return nil, err
	}
	listeners, err := server.Listen("127.0.0.1", m.cfg.Server.ProxyPort)
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", adviseOnPort(err, "--proxy-port or server.proxyPort"))
	}
	m.proxyAddr = listeners[0].Addr().String()
	return listeners, nil
}

func (m *Monitor) runs() runs.Dir {
	if m.cfg.DataDir == "" {
		return ""
	}
	return runs.Dir(m.dataDir().RunsDir())
}

// dependents names the agents whose traffic goes through the proxy.
func (m *Monitor) dependents() []string {
	var names []string
	for _, run := range m.runs().Dependents() {
		names = append(names, run.String())
	}
	return names
}

// Transport returns an [http.RoundTripper] through which this program's own
// model calls become an instance of the monitor's. base may be nil. Close
// it before the monitor stops, so that its last calls are counted.
func (m *Monitor) Transport(base http.RoundTripper) *intercept.Transport {
	return &intercept.Transport{Base: base, Reporter: m.pipeline, Gate: m.guard, Log: m.log}
}
