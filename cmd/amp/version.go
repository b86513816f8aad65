package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
)

func versionCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print amp's version", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *asJSON {
			return app.printJSON(map[string]string{"version": amp.Version(), "go": runtime.Version(), "platform": platform})
		}
		app.printf("amp %s (%s, %s)", amp.Version(), runtime.Version(), platform)
		return nil
	}
	return cmd
}
