package mcp

import (
	"context"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
	"github.com/agent-monitor-proxy/amp/server"
)

// Options is what the tools answer from.
type Options struct {
	// Keeper is nil for an amp that keeps no history.
	Keeper *keeper.Keeper
	Ingest func(context.Context, ...pipeline.Submission) error
	// Intervention tells of a trace's hold, or hands out its hint.
	Intervention func(context.Context, event.Session) (pipeline.Intervention, error)
	Snapshot     func() event.Snapshot
	Recorder     *recorder.Recorder
	Version      string
}

// A call is who uses a tool, and what the tool may use. It keeps to the caller's
// Tenant, unless that is empty.
type call struct {
	server.Caller
	// client is the same for all calls of one client, also across a restart of
	// the daemon. It is the client's own word, so it counts only within a tenant.
	// It is empty for one that has neither a session nor a name.
	client string
	auto   recorder.Auto
	amp    Options
}

// history returns the store once it has, to depth, all that agents' files and span files hold.
func (c call) history(ctx context.Context, depth keeper.Depth) (*history.Store, error) {
	if c.amp.Keeper == nil {
		return nil, keeper.ErrOff
	}
	return c.amp.Keeper.Current(ctx, depth)
}
