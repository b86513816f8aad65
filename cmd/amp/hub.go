package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
)

const hubFlag = "hub"

// offerHub lets the commands that need only the API talk to a hub. The others,
// such as stop and hook, keep to this machine whatever the environment says.
func offerHub(root *cobra.Command) {
	names := strings.Fields("status ls top events wait halt steer resume usage sessions show search export ingest prune prices projects")
	for _, cmd := range root.Commands() {
		if slices.Contains(names, cmd.Name()) {
			cmd.PersistentFlags().String(hubFlag, "", "talk to the amp at this `URL`, with the key in AMP_HUB_KEY; AMP_HUB_URL sets it too")
		}
	}
}

// chooseHub sets a.hub if the command is pointed at one. The key has no flag,
// since others can read a process's arguments.
func (a *app) chooseHub(cmd *cobra.Command) (err error) {
	flag := cmd.Flags().Lookup(hubFlag)
	if flag == nil {
		return nil
	}
	address, key := flag.Value.String(), strings.TrimSpace(os.Getenv("AMP_HUB_KEY"))
	if !flag.Changed && !a.flags.Changed("data-dir") && !a.flags.Changed("port") {
		address = strings.TrimSpace(os.Getenv("AMP_HUB_URL"))
	}
	switch {
	case address == "":
		return nil
	case key == "":
		return usagef("a hub needs a key: put a project's, or the owner's token, in AMP_HUB_KEY")
	}
	if a.hub, err = client.NewHub(address, key, os.Getenv("AMP_HUB_CA")); err != nil {
		return usageError{err}
	}
	return nil
}
