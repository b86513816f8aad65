package amp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/otlpexport"
)

// ExportConfig is where history is sent as OpenTelemetry spans. It is off without a URL.
type ExportConfig struct {
	// URL is an OTLP/HTTP receiver's. With no path it gets /v1/traces.
	URL string `koanf:"url"`
	// Headers lists those of each request, as "Name=value".
	Headers []string `koanf:"headers"`
	// Text is how much of a conversation the spans carry: "none", "preview" or "full".
	Text string `koanf:"text"`
	// Interval is the time between rounds, and how long a span must have stood unchanged.
	Interval time.Duration `koanf:"interval"`
	// MaxAge leaves out the spans that ended longer ago. Zero sends all.
	MaxAge time.Duration `koanf:"maxAge"`
}

const (
	minExportInterval = 100 * time.Millisecond
	// minExportAge keeps a slip such as "7" for "7d" from leaving out every span.
	minExportAge = 2 * time.Hour
)

func (c Config) validateExport() error {
	export := c.Traces.Export
	if export.URL == "" {
		return nil
	}
	problems := []error{checkChoice("traces.export.text", export.Text, "none", "preview", "full")}
	if _, err := otlpexport.ParseEndpoint(export.URL, export.Headers); err != nil {
		problems = append(problems, fmt.Errorf("traces.export.%w", err))
	} else if u, _ := url.Parse(export.URL); c.Server.Enabled && u.Port() == strconv.Itoa(c.Server.Port) &&
		(u.Hostname() == "localhost" || u.Hostname() == c.Server.Host || net.ParseIP(u.Hostname()).IsLoopback()) {
		problems = append(problems, errors.New("traces.export.url is this amp's own address: name a collector or a back end"))
	}
	if !c.History.Enabled {
		problems = append(problems, errors.New("traces.export.url needs history.enabled, since spans are made from history"))
	}
	if export.Interval < minExportInterval {
		problems = append(problems, fmt.Errorf("traces.export.interval is %v: it must be at least %v", export.Interval, minExportInterval))
	}
	if export.MaxAge != 0 && export.MaxAge < minExportAge {
		problems = append(problems, fmt.Errorf("traces.export.maxAge is %v: it must be at least %v, such as 7d, or 0 to send all", export.MaxAge, minExportAge))
	}
	return errors.Join(problems...)
}

// setUpExport leaves the exporter nil unless it has somewhere to send to.
func (m *Monitor) setUpExport() error {
	cfg := m.cfg.Traces.Export
	if cfg.URL == "" {
		return nil
	}
	if m.keeper == nil {
		return errors.New("traces.export.url needs dataDir, since spans are made from history")
	}
	endpoint, err := otlpexport.ParseEndpoint(cfg.URL, cfg.Headers)
	imported := false
	m.exporter = otlpexport.New(otlpexport.Options{
		Endpoint: endpoint, Text: otlpexport.Text(cfg.Text), Interval: cfg.Interval, MaxAge: cfg.MaxAge, Log: m.log,
		Store: func(ctx context.Context) (*history.Store, error) {
			if imported {
				return m.keeper.Store(ctx)
			}
			// A first import reads all model calls before the prompts that group them.
			store, err := m.keeper.Current(ctx, keeper.Records)
			imported = err == nil
			return store, err
		},
	})
	return err
}

func (m *Monitor) diagnoseExport() []adapter.Finding {
	if m.exporter == nil {
		return nil
	}
	return m.exporter.Diagnose()
}
