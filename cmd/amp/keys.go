package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/telemetry"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

func keysCommand(app *app) *cobra.Command {
	cmd := listKeysCommand(app)
	cmd.Use, cmd.Short = "keys PROJECT", "Manage a project's keys"
	cmd.Long = "Give each machine or person a key of its own, so that one can be revoked alone.\nWith no subcommand this lists a project's keys."
	cmd.AddCommand(createKeyCommand(app), listKeysCommand(app), revokeKeyCommand(app))
	return cmd
}

// withKeys lends use the path of a project's keys.
func (a *app) withKeys(ctx context.Context, project string, use func(h *client.History, path string) error) error {
	return a.withHistory(ctx, func(h *client.History) error {
		id, err := projectID(ctx, h, project)
		if err != nil {
			return err
		}
		return use(h, projectsPath+"/"+id+"/keys")
	})
}

func createKeyCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create PROJECT NAME",
		Short:   "Give a project another key, and print it",
		Example: "  amp projects keys create shop ci-runner --scope forward",
		Args:    cobra.ExactArgs(2),
	}
	scope := cmd.Flags().String("scope", "all", "`what` the key may do: all, read or forward")
	rateLimit := cmd.Flags().Uint("rate-limit", 0, "its `requests` a second, in place of server.rateLimit")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var key telemetry.Key
		err := app.withKeys(cmd.Context(), args[0], func(h *client.History, path string) error {
			return h.Call(cmd.Context(), http.MethodPost, path, map[string]any{"name": args[1], "scope": *scope, "rateLimit": *rateLimit}, &key)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(key)
		}
		app.warnf("created key %s. Keep it, since it cannot be shown again", key.Name)
		_, err = fmt.Fprintln(app.stdout, key.APIKey)
		return err
	}
	return cmd
}

func listKeysCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list PROJECT", Short: "List a project's keys, oldest first", Args: cobra.ExactArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var keys []telemetry.Key
		err := app.withKeys(cmd.Context(), args[0], func(h *client.History, path string) error {
			return h.Call(cmd.Context(), http.MethodGet, path, nil, &keys)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(keys)
		}
		_, err = io.WriteString(app.stdout, keyTable(keys, terminalWidth(app.stdout)))
		return err
	}
	return cmd
}

func keyTable(keys []telemetry.Key, width int) string {
	table := display.Table[telemetry.Key]{Items: keys}
	table.Add("NAME", display.Column{CutTo: 16}, func(k telemetry.Key) string { return k.Name })
	table.Add("KEY", display.Column{}, func(k telemetry.Key) string {
		if !k.IsActive {
			return "revoked"
		}
		return k.Prefix + "…"
	})
	table.Add("SCOPE", display.Column{}, func(k telemetry.Key) string { return k.Scope })
	table.Add("LIMIT", display.Column{DropOrder: 1}, func(k telemetry.Key) string {
		if k.RateLimit == 0 {
			return "default"
		}
		return strconv.Itoa(k.RateLimit) + "/s"
	})
	table.Add("CREATED", display.Column{DropOrder: 2}, func(k telemetry.Key) string {
		created, _ := time.Parse(time.RFC3339, k.CreatedAt) // amp wrote it.
		return minute(event.MillisOf(created), time.Local)
	})
	return display.Render(table.Columns, width)
}

func revokeKeyCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke PROJECT KEY",
		Short: "Make one key open nothing",
		Long:  "Make one key open nothing, for good, and end its feeds.\nKEY is its name, or the key as `amp projects keys list` shows it.",
		Args:  cobra.ExactArgs(2),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var key telemetry.Key
		err := app.withKeys(cmd.Context(), args[0], func(h *client.History, path string) error {
			var keys []telemetry.Key
			if err := h.Call(cmd.Context(), http.MethodGet, path, nil, &keys); err != nil {
				return err
			}
			slices.Reverse(keys) // A name may be used again, and only the newest can be in use.
			i := slices.IndexFunc(keys, func(k telemetry.Key) bool { return k.Name == args[1] || strings.HasPrefix(args[1], k.Prefix) })
			if i < 0 {
				return fmt.Errorf("project %s has no such key; `amp projects keys list` lists them", args[0])
			}
			return h.Call(cmd.Context(), http.MethodDelete, path+"/"+keys[i].ID, nil, &key)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(key)
		}
		app.printf("Key %s is revoked. What it sent stays in history.", key.Name)
		return nil
	}
	return cmd
}
