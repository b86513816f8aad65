package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/telemetry"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

const projectsPath = "/v1/projects"

func projectsCommand(app *app) *cobra.Command {
	cmd := listProjectsCommand(app)
	cmd.Use, cmd.Short = "projects", "Manage the keys with which programs report traces"
	cmd.Long = "A project has keys, with which a program reports traces and reads its own, and no one else's.\n" +
		"With no subcommand this lists them."
	cmd.AddCommand(createProjectCommand(app), listProjectsCommand(app), revokeProjectCommand(app), keysCommand(app))
	return cmd
}

func createProjectCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create a project, and print its key",
		Long:    "Create a project, and print its key and nothing else on standard output. amp keeps only a hash of the key.",
		Example: "  export AGENTLENS_API_KEY=$(amp projects create shop --on-loop halt)",
		Args:    cobra.ExactArgs(1),
	}
	description := cmd.Flags().String("description", "", "a `text` that says what it is for")
	onLoop := cmd.Flags().String("on-loop", "notify", "the `action` when one of its traces loops: notify or halt")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var project telemetry.Project
		request := map[string]string{"name": args[0], "description": *description, "onLoop": *onLoop}
		err := app.withHistory(cmd.Context(), func(h *client.History) error {
			return h.Call(cmd.Context(), http.MethodPost, projectsPath, request, &project)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(project)
		}
		app.warnf("created project %s. Keep its key, which cannot be shown again", project.Name)
		_, err = fmt.Fprintln(app.stdout, project.APIKey)
		return err
	}
	return cmd
}

func listProjectsCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the projects, newest first", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var projects []telemetry.Project
		err := app.withHistory(cmd.Context(), func(h *client.History) error {
			return h.Call(cmd.Context(), http.MethodGet, projectsPath, nil, &projects)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(projects)
		case len(projects) == 0:
			app.printf("There are no projects. Make one with `amp projects create NAME`.")
			return nil
		}
		_, err = io.WriteString(app.stdout, projectTable(projects, terminalWidth(app.stdout)))
		return err
	}
	return cmd
}

func projectTable(projects []telemetry.Project, width int) string {
	const shortID = 8
	table := display.Table[telemetry.Project]{Items: projects}
	table.Add("ID", display.Column{}, func(p telemetry.Project) string { return p.ID[:min(shortID, len(p.ID))] })
	table.Add("NAME", display.Column{CutTo: 16}, func(p telemetry.Project) string { return p.Name })
	table.Add("KEY", display.Column{}, func(p telemetry.Project) string {
		if !p.IsActive {
			return "revoked"
		}
		return p.APIKeyPrefix + "…"
	})
	table.Add("ON LOOP", display.Column{}, func(p telemetry.Project) string { return p.OnLoop })
	table.Add("CREATED", display.Column{DropOrder: 2}, func(p telemetry.Project) string {
		created, _ := time.Parse(time.RFC3339, p.CreatedAt) // amp wrote it.
		return minute(event.MillisOf(created), time.Local)
	})
	table.Add("DESCRIPTION", display.Column{CutTo: 16, DropOrder: 1}, func(p telemetry.Project) string {
		if p.Description == nil {
			return ""
		}
		return *p.Description
	})
	return display.Render(table.Columns, width)
}

func revokeProjectCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke PROJECT",
		Short: "Make all of a project's keys open nothing",
		Long: "Make all of a project's keys open nothing, for good. Its traces stay in history.\n" +
			"PROJECT is its name, or the start of its id, or its key as `amp projects list` shows it.",
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var project telemetry.Project
		err := app.withHistory(cmd.Context(), func(h *client.History) error {
			id, err := projectID(cmd.Context(), h, args[0])
			if err != nil {
				return err
			}
			return h.Call(cmd.Context(), http.MethodDelete, projectsPath+"/"+id, nil, &project)
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(project)
		}
		app.printf("The keys of project %s are revoked. Its traces stay in history.", project.Name)
		return nil
	}
	return cmd
}

func projectID(ctx context.Context, h *client.History, name string) (string, error) {
	if name == "" {
		return "", usagef("a project's name is empty")
	}
	var projects []telemetry.Project
	if err := h.Call(ctx, http.MethodGet, projectsPath, nil, &projects); err != nil {
		return "", err
	}
	if i := slices.IndexFunc(projects, func(p telemetry.Project) bool { return p.Name == name }); i >= 0 {
		return projects[i].ID, nil
	}
	projects = slices.DeleteFunc(projects, func(p telemetry.Project) bool {
		return !strings.HasPrefix(p.ID, name) && !strings.HasPrefix(name, p.APIKeyPrefix)
	})
	switch len(projects) {
	case 0:
		return "", fmt.Errorf("no project matches %q; `amp projects list` lists them", name)
	case 1:
		return projects[0].ID, nil
	}
	return "", fmt.Errorf("%q is ambiguous: it matches %s", name, counted(len(projects), "project"))
}
