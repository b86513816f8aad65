// Package demo plays invented sessions through the real adapters, on top of
// some weeks of invented history.
//
// The agents are rows of a pretend process table and write to a temporary
// home, so a demo sees no real agent and touches none of the user's files.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// The range of [Options.Speed].
const (
	MinSpeed = 0.1
	MaxSpeed = 100.0
)

// label marks a demo in /health and in the folder of each project.
const label = "demo"

// Options is what a demo leaves to its caller.
type Options struct {
	// Port is on loopback, and chosen by the system if it is zero.
	Port           int
	AllowedOrigins []string
	// Speed is 1 for about the pace of real agents.
	Speed float64
	// Ready is called with host:port, the owner's token and the data folder before the first agent appears.
	Ready func(addr, token, dataDir string)

	dataDir string
}

// Run serves a demo until ctx is done, and then removes all that it wrote.
func Run(ctx context.Context, o Options) (err error) {
	if !(o.Speed >= MinSpeed && o.Speed <= MaxSpeed) {
		return fmt.Errorf("speed %v is not between %v and %v", o.Speed, MinSpeed, MaxSpeed)
	}
	home, err := os.MkdirTemp("", "amp-demo-")
	if err != nil {
		return fmt.Errorf("make the demo's home: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()

	o.dataDir = filepath.Join(home, "data")
	token, err := datadir.Dir(o.dataDir).Token()
	if err != nil {
		return err
	}
	// It is quick, and an interrupt meanwhile is no failure.
	if err := storePast(context.WithoutCancel(ctx), o.dataDir, time.Now()); err != nil {
		return err
	}
	machine := sim.NewMachine(home)
	monitor, err := NewMonitor(machine, o)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var playErr error
	var playing sync.WaitGroup
	playing.Go(func() {
		defer stop()
		select {
		case <-ctx.Done():
		case <-monitor.Ready():
			o.Ready(monitor.Addr(), token, o.dataDir)
			playErr = playAll(ctx, machine, o.Speed)
		}
	})
	err = monitor.Run(ctx)
	stop()
	playing.Wait()
	return errors.Join(err, playErr)
}

// NewMonitor returns a monitor, labelled as a demo, that sees only machine.
// Outside [Run] it has no data folder.
func NewMonitor(machine *sim.Machine, o Options, more ...amp.Option) (*amp.Monitor, error) {
	cfg := amp.DefaultConfig()
	cfg.DataDir = o.dataDir
	cfg.Server.Port = o.Port
	cfg.Proxy.Enabled = false
	cfg.Server.AllowedOrigins = o.AllowedOrigins
	cfg.Discovery.Interval = 250 * time.Millisecond // a pretend process table costs nothing to scan
	return amp.New(cfg, append(more, amp.WithHost(machine.Host()), amp.WithLabel(label))...)
}
