// Package metrics serves /metrics in Prometheus's formats. It works only when it is scraped.
package metrics

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	maxAgents     = 32
	maxProviders  = 16
	maxWindows    = 8
	maxModels     = 100
	maxLabelBytes = 100
	// other stands for each value of a label past its limit.
	other = "other"
	// maxScrapes is how many may run at once.
	maxScrapes = 4
	// historyPatience leaves time to answer within Prometheus's default of ten seconds.
	historyPatience = 4 * time.Second
)

// Options is what the metrics are read from.
type Options struct {
	Version string
	// Started is when the counters begin.
	Started  time.Time
	Snapshot func() event.Snapshot
	// Store is nil without history.
	Store func(context.Context) (*history.Store, error)
	// Readings returns the figures of amp's other parts.
	Readings func(context.Context) []Reading
}

// A Reading is a figure with no labels. It is a counter if its name ends in _total.
type Reading struct {
	Name, Help string
	Value      float64
}

// Flag returns a reading of 1 or 0.
func Flag(name, help string, set bool) Reading {
	if set {
		return Reading{name, help, 1}
	}
	return Reading{name, help, 0}
}

// Routes returns the route for a server to mount.
func Routes(o Options) []server.Route {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			&collector{
				Options: o, spending: map[series]*counters{},
				agents: bounded(maxAgents), models: bounded(maxModels), providers: bounded(maxProviders), windows: bounded(maxWindows),
			},
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		)
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError})
	})
	return []server.Route{{
		Method: http.MethodGet, Path: "/metrics", Access: server.AccessLive,
		Handler: func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) },
	}}
}

type collector struct {
	Options

	mu                                 sync.Mutex // One scrape at a time has the rest.
	agents, models, providers, windows label
	spending                           map[series]*counters
}

// Describe tells nothing, which leaves the checks to each scrape.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), historyPatience)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	page(out).family("amp_build_info", "Always 1, with amp's version.", "version")(1, c.Version)
	c.collectLive(out)
	if c.Store != nil {
		c.collectSpending(ctx, out)
	}
	for _, r := range c.Readings(ctx) {
		page(out).family(r.Name, r.Help)(r.Value)
	}
}

type page chan<- prometheus.Metric

// family returns a function that adds one series.
func (p page) family(name, help string, labels ...string) func(value float64, values ...string) {
	description, kind := prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	return func(value float64, values ...string) {
		p <- prometheus.MustNewConstMetric(description, kind, value, values...)
	}
}

// A label keeps the first values that it meets, up to a limit.
type label struct {
	limit int
	known map[scoped]bool
}

type scoped struct{ scope, value string }

func bounded(limit int) label { return label{limit, map[scoped]bool{}} }

// of returns value, or [other]. Scope is the value of a label that shares the limit.
func (l label) of(scope, value string) string {
	value = strings.ToValidUTF8(value, "\uFFFD")
	key := scoped{scope, value}
	if !l.known[key] && (len(l.known) >= l.limit || len(value) > maxLabelBytes) {
		return other
	}
	l.known[key] = true
	return value
}
