// Package notify tells the user when an agent needs them.
package notify

import (
	"context"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
)

// A Notifier turns events into notifications.
type Notifier struct{ options Options }

// New checks options.
func New(options Options) (*Notifier, error) { return &Notifier{options}, options.check() }

// Enabled reports whether there is anywhere to send notifications.
func (n *Notifier) Enabled() bool { return n.options.Desktop || len(n.options.Webhooks) > 0 }

// Run blocks until ctx is done.
func (n *Notifier) Run(ctx context.Context, _ *bus.Bus) error { <-ctx.Done(); return nil }

// Diagnose tells how deliveries have gone.
func (n *Notifier) Diagnose() []adapter.Finding { return nil }
