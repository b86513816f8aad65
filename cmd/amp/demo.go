package main

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/demo"
)

func demoCommand(app *app) *cobra.Command {
	var options demo.Options
	var printOnly bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Serve invented sessions, to try amp with no agent at hand",
		Long: "Plays invented sessions through the real adapters until it is interrupted.\n\n" +
			"They live in a temporary home on a pretend machine, so the demo sees no real agent and\n" +
			"leaves nothing behind. It listens on loopback only. Of the settings it takes\n" +
			"server.port and server.allowedOrigins.",
		Example: "  amp demo\n  amp demo --port 9600 --speed 5",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := app.loadConfig()
			if err != nil {
				return err
			}
			options.Port, options.AllowedOrigins = cfg.Server.Port, cfg.Server.AllowedOrigins
			options.Ready = func(addr, token, dataDir string) {
				app.printf("amp demo is listening on http://%s. Every session is invented.", addr)
				app.printf("In another terminal, try `amp top --data-dir %s`. Give usage, open and the rest that flag too. Ctrl-C ends the demo.", dataDir)
				app.showDemo(cmd.Context(), addr, token, dataDir, printOnly)
			}
			ctx := cmd.Context()
			if !signal.Ignored(syscall.SIGHUP) { // Closing the terminal must clean up too, but nohup is obeyed.
				var stop context.CancelFunc
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
				defer stop()
			}
			return demo.Run(ctx, options)
		},
	}
	command.Flags().Float64Var(&options.Speed, "speed", 1,
		fmt.Sprintf("play this many `times` as fast, from %v to %v", demo.MinSpeed, demo.MaxSpeed))
	command.Flags().BoolVar(&printOnly, "print", false, "print the dashboard's link, and open no browser")
	return command
}
