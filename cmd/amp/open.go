package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
)

func openCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Open the dashboard in a browser, signed in",
		Long: "Open the dashboard in a browser, and start the daemon if need be.\n\n" +
			"The link signs one browser in, within two minutes. It does not hold the token.",
		Example: "  amp open\n  amp open --print   # over SSH, with the port forwarded",
		Args:    cobra.NoArgs,
	}
	printOnly := cmd.Flags().Bool("print", false, "print the link, and open no browser")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, target, err := app.connectOrStart(cmd.Context())
		if err != nil {
			return err
		}
		if !daemon.Owned() {
			app.warnf("warning: the amp on %s has another data folder, so the link does not sign you in", daemon.Addr)
		}
		link, err := daemon.PageLink(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(map[string]string{"url": link})
		case *printOnly:
			app.printf("%s", link)
		default:
			app.browse(daemon.Addr, link, string(target.Dir))
		}
		return nil
	}
	return cmd
}

func (a *app) connectOrStart(ctx context.Context) (*client.Client, client.Target, error) {
	daemon, target, err := a.connect(ctx)
	if !errors.Is(err, client.ErrNoDaemon) {
		return daemon, target, err
	}
	cfg, err := a.loadConfig()
	if err == nil {
		daemon, _, err = a.ensureDaemon(ctx, cfg)
	}
	return daemon, target, err
}

// showDemo tells how to sign in to a demo, and at a terminal opens it.
func (a *app) showDemo(ctx context.Context, addr, token, dataDir string, printOnly bool) {
	a.printf("The demo's own token, for its dashboard and API: %s", token)
	link, err := client.WithToken(addr, token).PageLink(ctx)
	switch {
	case err != nil:
		a.warnf("no link to the dashboard: %v", err)
	case printOnly || !isTerminal(a.stdout):
		a.printf("Its dashboard: %s", link)
	default:
		a.browse(addr, link, dataDir)
	}
}
