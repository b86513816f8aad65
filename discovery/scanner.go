// Package discovery finds running agents, and starts and stops their watchers.
package discovery

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Tracker is told of instances as they come and go.
type Tracker interface {
	Found(id adapter.Identity, d adapter.Descriptor) adapter.Sink
	Update(instanceID string, d adapter.Descriptor)
	Lost(instanceID string)
}

// Options is what a [Scanner] works with.
type Options struct {
	Adapters     []adapter.AgentAdapter
	Host         adapter.Host
	Tracker      Tracker
	Interval     time.Duration
	WatchFolders bool
	Log          *zap.Logger
}

// A Scanner is the scan loop.
type Scanner struct{ scanned chan struct{} }

// New starts nothing.
func New(Options) *Scanner { return &Scanner{scanned: make(chan struct{})} }

// Run scans until ctx is done.
func (s *Scanner) Run(ctx context.Context) error { close(s.scanned); <-ctx.Done(); return nil }

// Scanned is closed after the first scan.
func (s *Scanner) Scanned() <-chan struct{} { return s.scanned }

// Diagnose tells what the scanner sees.
func (s *Scanner) Diagnose(context.Context) []adapter.Finding { return nil }

// Resources samples process trees.
func (s *Scanner) Resources(context.Context, []int) map[int]event.Resources { return nil }

// SystemHost is the real machine.
func SystemHost() (adapter.Host, error) { return adapter.Host{}, errors.ErrUnsupported }
