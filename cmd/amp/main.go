// Command amp watches the AI coding agents on this machine and tells any
// program what they are doing. See docs/commands.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

// An exitCode is an error that has been explained already.
type exitCode int

const (
	exitFailure     exitCode = 1
	exitUsage       exitCode = 2
	exitNoDaemon    exitCode = 3
	exitTurnFailed  exitCode = 4
	exitAgentExited exitCode = 5
	exitTimeout     exitCode = 124
	exitCannotRun   exitCode = 126
	exitNotFound    exitCode = 127
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	os.Exit(run(&app{stdout: os.Stdout, stderr: os.Stderr}, os.Args[1:]))
}

func run(app *app, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends amp at once.

	root := rootCommand(app)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return int(exitInterrupted)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		app.warnf("%s", line)
	}
	if _, ok := errors.AsType[usageError](err); ok || !app.parsed {
		fmt.Fprintf(app.stderr, "Run `%s --help` for usage.\n", command.CommandPath())
		return int(exitUsage)
	}
	if errors.Is(err, client.ErrNoDaemon) {
		fmt.Fprintln(app.stderr, "Start it with `amp start`.")
		return int(exitNoDaemon)
	}
	return int(exitFailure)
}

func rootCommand(app *app) *cobra.Command {
	var background string
	root := &cobra.Command{
		Use:   "amp",
		Short: "Watch the AI coding agents on this machine",
		Long: "amp finds the AI coding agents on this machine and tells any program what each is doing.\n\n" +
			"With no command it runs in the foreground until it is interrupted.",
		Version:       amp.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			app.parsed = true
			return app.chooseHub(cmd)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if background != "" {
				if err := app.logInBackground(datadir.Dir(background)); err != nil {
					return err
				}
			}
			cfg, err := app.loadConfig()
			if err == nil && cmd.Flags().Changed(asBeforeFlag) {
				cfg, err = lastConfig(cfg)
			}
			if err != nil {
				return err
			}
			return app.runDaemon(cmd.Context(), cfg)
		},
	}
	root.Flags().Bool(asBeforeFlag, false, "use the settings of the data folder's last daemon")
	root.Flags().Lookup(asBeforeFlag).Hidden = true
	root.Flags().StringVar(&background, backgroundFlag, "", "write all output to the log in this data folder")
	root.Flags().Lookup(backgroundFlag).Hidden = true
	root.SetOut(app.stdout)
	root.SetErr(app.stderr)
	root.SetVersionTemplate("amp {{.Version}}\n")
	app.addFlags(root.PersistentFlags())
	root.AddCommand(
		startCommand(app),
		stopCommand(app),
		statusCommand(app),
		serviceCommand(app),
		lsCommand(app),
		topCommand(app),
		eventsCommand(app),
		waitCommand(app),
		haltCommand(app),
		steerCommand(app),
		resumeCommand(app),
		focusCommand(app),
		runCommand(app),
		envCommand(app),
		usageCommand(app),
		sessionsCommand(app),
		showCommand(app),
		searchCommand(app),
		exportCommand(app),
		ingestCommand(app),
		pruneCommand(app),
		pricesCommand(app),
		projectsCommand(app),
		mcpCommand(app),
		hooksCommand(app),
		hookCommand(app),
		doctorCommand(app),
		openCommand(app),
		demoCommand(app),
		tokenCommand(app),
		versionCommand(app),
	)
	offerHub(root)
	app.offerCompletions(root)
	return root
}
