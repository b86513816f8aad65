package amp

import (
	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// An Option gives [New] something that a configuration file cannot.
type Option func(*options)

type options struct {
	adapters []adapter.AgentAdapter
	log      *zap.Logger
	host     *adapter.Host
	label    string
}

// WithAdapters adds adapters. One with a built-in adapter's type replaces it.
func WithAdapters(adapters ...adapter.AgentAdapter) Option {
	return func(o *options) { o.adapters = append(o.adapters, adapters...) }
}

// WithLogger sets the log. Without it amp logs nothing.
func WithLogger(log *zap.Logger) Option {
	return func(o *options) { o.log = log }
}

// WithHost has amp watch the given home folder, environment and processes in
// place of this machine's.
func WithHost(host adapter.Host) Option {
	return func(o *options) { o.host = &host }
}

// WithLabel sets a word that /health shows, such as "demo".
func WithLabel(label string) Option {
	return func(o *options) { o.label = label }
}
