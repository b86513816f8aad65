package amp

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/api/telemetry"
	"github.com/agent-monitor-proxy/amp/server"
)

// extraPorts reads server.extraListeners. It leaves out a port that has the same job already.
func (c ServerConfig) extraPorts() (api, proxy []int, err error) {
	for _, entry := range c.ExtraListeners {
		text, forProxy := strings.CutPrefix(entry, "proxy:")
		port, err := strconv.Atoi(text)
		switch {
		case err != nil || port < 1 || port > 65535:
			return nil, nil, fmt.Errorf("server.extraListeners has %q: give a port, such as 9471 for the API or proxy:9473 for the proxy", entry)
		case slices.Contains(api, port) || slices.Contains(proxy, port):
			return nil, nil, fmt.Errorf("server.extraListeners has port %d twice", port)
		case forProxy && port != c.ProxyPort:
			proxy = append(proxy, port)
		case !forProxy && port != c.Port:
			api = append(api, port)
		}
	}
	return api, proxy, nil
}

// listen binds every port, or none.
func (m *Monitor) listen() (api, proxy []net.Listener, err error) {
	c := m.cfg.Server
	if !c.Enabled {
		return nil, nil, nil
	}
	if err := m.loadCertificate(); err != nil {
		return nil, nil, err
	}
	if api, err = server.Listen(c.Host, c.Port); err != nil {
		return nil, nil, adviseOnPort(err, "--port or server.port")
	}
	m.addr = api[0].Addr().String()
	apiPorts, proxyPorts, _ := c.extraPorts() // New has checked them.
	if api, err = listenAlso(api, c.Host, apiPorts); err == nil {
		api, err = m.listenForAudit(api)
	}
	if err == nil {
		proxy, err = m.listenAsProxy()
	}
	if err == nil && m.hasProxy() {
		proxy, err = listenAlso(proxy, "127.0.0.1", proxyPorts)
	}
	if err != nil {
		for _, l := range slices.Concat(api, proxy) {
			err = errors.Join(err, l.Close())
		}
		return nil, nil, err
	}
	m.exposed = m.cfg.exposure() != ""
	return m.withTLS(api), proxy, nil
}

// listenAlso returns what is bound even if it fails.
func listenAlso(bound []net.Listener, host string, ports []int) ([]net.Listener, error) {
	for _, port := range ports {
		more, err := server.Listen(host, port)
		if err != nil {
			return bound, adviseOnPort(err, "server.extraListeners")
		}
		bound = append(bound, more...)
	}
	return bound, nil
}

func adviseOnPort(err error, setting string) error {
	if errors.Is(err, server.ErrPortTaken) {
		return fmt.Errorf("%w; if amp has it, run `amp stop`, or else choose another with %s", err, setting)
	}
	return err
}

// extraHealth has the extra ports answer /health as the tool whose clients use them.
func (m *Monitor) extraHealth() map[int]http.HandlerFunc {
	ports, _, _ := m.cfg.Server.extraPorts() // New has checked them.
	health := map[int]http.HandlerFunc{}
	for _, port := range ports {
		health[port] = telemetry.Health(m.startedAt)
	}
	return health
}
