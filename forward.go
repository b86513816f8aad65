package amp

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/api/hub"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/server"
)

// ForwardConfig is the hub that this machine's history and instances are sent to.
type ForwardConfig struct {
	// URL lists the replicas of one hub. With none, nothing is sent.
	URL []string `koanf:"url"`
	// Key is a project's key on the hub, or its owner's token.
	Key string `koanf:"key"`
	// Host names this machine on the hub. If it is empty, the hostname does.
	Host string `koanf:"host"`
	// Text is how much of the conversations leaves the machine: "none", "preview" or "full".
	Text string `koanf:"text"`
	// CAFile is a file of certificates in PEM, which are trusted for the hub in place of the system's.
	CAFile string `koanf:"ca"`
	// AllowHTTP lets the key go unencrypted to another machine.
	AllowHTTP bool `koanf:"allowHttp"`
}

func (c Config) validateForward() error {
	f := c.Forward
	problems := []error{checkChoice("forward.text", f.Text, forward.TextNone, forward.TextPreview, forward.TextFull)}
	if len(f.URL) == 0 {
		return errors.Join(problems...)
	}
	for _, address := range f.URL {
		problems = append(problems, f.checkURL(address))
	}
	if f.Key == "" || strings.ContainsFunc(f.Key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		problems = append(problems, errors.New("forward.url needs forward.key: a project's key on the hub, with no space or line break"))
	}
	if f.Host != "" {
		problems = append(problems, forward.CheckHost("forward.host", f.Host))
	}
	if !c.History.Enabled {
		problems = append(problems, errors.New("forward.url needs history.enabled, since it sends what history holds"))
	}
	return errors.Join(problems...)
}

// checkURL does not repeat a bad address, which may hold a password.
func (c ForwardConfig) checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return errors.New("forward.url must be like https://hub.example:9527, with no user, password or query")
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // A name is no address, and so not one on loopback.
	if u.Scheme == "http" && !c.AllowHTTP && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return fmt.Errorf("forward.url has %s, which would send the key unencrypted: use https, or set forward.allowHttp on a network that you trust", address)
	}
	return nil
}

func (m *Monitor) setUpForwarder() (err error) {
	cfg := m.cfg.Forward
	if len(cfg.URL) == 0 {
		return nil
	}
	if m.keeper == nil {
		return errors.New("forward.url needs a data folder, since it sends what history holds")
	}
	hostname, err := os.Hostname()
	if err != nil && cfg.Host == "" {
		return fmt.Errorf("set forward.host, since the hostname is unknown: %w", err)
	}
	m.forwarder, err = forward.New(forward.Options{
		ClientOptions: forward.ClientOptions{URLs: cfg.URL, Key: cfg.Key, CAFile: cfg.CAFile},
		Host:          cfg.Host, Hostname: hostname, Text: cfg.Text, Log: m.log,
		Store:   m.keeper.Store,
		Current: func(ctx context.Context) (*history.Store, error) { return m.keeper.Current(ctx, keeper.Records) },
	})
	return err
}

func (m *Monitor) forwardRoutes() []server.Route {
	return hub.RecordRoutes(hub.RecordOptions{Keeper: m.keeper, Forwarder: m.forwarder, Privacy: m.cfg.Privacy.Store, Log: m.log})
}

func (m *Monitor) diagnoseForwarding(ctx context.Context) []adapter.Finding {
	if m.forwarder == nil {
		return nil
	}
	return m.forwarder.Diagnose(ctx)
}
