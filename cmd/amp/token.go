package main

import (
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

func tokenCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Print the owner's token",
		Long:    "Print the owner's token, which is made on first use. It needs no daemon.",
		Example: `  curl -H "Authorization: Bearer $(amp token)" localhost:9527/api/instances`,
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		cfg, err := app.clientConfig()
		if err != nil {
			return err
		}
		dir := datadir.Dir(cfg.DataDir)
		daemon, running := dir.Running()
		if !running {
			daemon.Token = cfg.Server.Token
		}
		token, err := dir.TokenOf(daemon)
		if err != nil {
			return err
		}
		if *asJSON {
			return app.printJSON(map[string]string{"token": token})
		}
		app.printf("%s", token)
		return nil
	}
	return cmd
}
