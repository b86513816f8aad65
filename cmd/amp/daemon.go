package main

import (
	"context"
	"os"
	"slices"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp"
)

// runDaemon runs a monitor in the foreground until ctx is done or it is told
// to stop, and says where it listens.
func (a *app) runDaemon(ctx context.Context, cfg amp.Config, options ...amp.Option) error {
	log, closeLog, err := a.openLog(cfg.Logging)
	if err != nil {
		return err
	}
	defer closeLog()
	monitor, err := amp.New(cfg, slices.Concat([]amp.Option{amp.WithLogger(log)}, a.options, options)...)
	if err != nil {
		return err
	}

	ended := make(chan error, 1)
	go func() { ended <- monitor.Run(ctx) }()
	select {
	case err := <-ended:
		return err
	case <-monitor.Ready():
	}
	resting, stopResting := context.WithCancel(ctx)
	defer stopResting()
	go shrinkAtRest(resting, allocatedBytes, giveMemoryBack)
	if cfg.DataDir != "" {
		if err := saveLastConfig(cfg); err != nil {
			log.Warn("amp run cannot restart this daemon", zap.Error(err))
		}
	}
	if cfg.Server.Enabled {
		scheme := "http"
		if cfg.Server.TLS.CertFile != "" {
			scheme = "https"
		}
		a.printf("amp %s is listening on %s://%s (pid %d)", amp.Version(), scheme, monitor.Addr(), os.Getpid())
	} else {
		a.printf("amp %s is running with no listener (pid %d)", amp.Version(), os.Getpid())
	}
	return <-ended
}
