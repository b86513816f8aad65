package main

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/telemetry"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
	"github.com/agent-monitor-proxy/amp/internal/top"
)

const (
	completionTimeout = 2 * time.Second
	// sessionsOffered is how many of the latest sessions a completion looks at.
	sessionsOffered = 200
)

// A source lists words for a shell to offer, each perhaps with a tab and a description.
type source func(ctx context.Context, args []string) []string

// A completion is how a shell completes an argument or a flag's value.
type completion = cobra.CompletionFunc

// offerCompletions tells shells what each argument and flag takes. Where it names nothing, they offer nothing.
func (a *app) offerCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	instances, sessions, projects := a.offer(a.instanceIDs), a.offer(a.sessionIDs), a.offer(a.projectNames)
	agents := a.offer(func(context.Context, []string) []string {
		return slices.Collect(maps.Keys(amp.DefaultConfig().Adapters))
	})
	hooked := a.offer(func(context.Context, []string) []string { return slices.Collect(maps.Keys(hookSettings())) })
	files := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

	arguments := map[string]completion{
		"events": instances, "wait": instances,
		"halt": inTurn(instances), "steer": inTurn(instances), "resume": inTurn(instances), "focus": inTurn(instances),
		"show": inTurn(sessions), "export": inTurn(sessions), "ingest": inTurn(files), "run": files,
		"env": inTurn(agents), "hooks install": hooked, "hooks uninstall": hooked, "prices": inTurn(a.offer(a.usageKeys("model"))),
		"projects revoke": inTurn(projects), "projects keys create": inTurn(projects), "projects keys list": inTurn(projects),
		"projects keys revoke": inTurn(projects, a.offer(a.keyNames)),
	}
	// A flag is named alone, or after its command where its meaning varies.
	flags := map[string]completion{
		"config": files, "input": files, "out": files, "data-dir": folders, "trace-dir": folders, "project": folders,
		"instance": instances, "session": sessions, "merge-session": sessions, "agent": agents,
		"host": a.offer(a.usageKeys("host")), "model": a.offer(a.usageKeys("model")), "branch": a.offer(a.usageKeys("branch")),
		"type": choose(a, event.Types()...), "for": choose(a, event.States()...),
		"adapter": choose(a, append([]string{"auto"}, rawlog.Formats()...)...), "top sort": choose(a, top.Sorts()...),
	}
	for name, words := range flagChoices {
		flags[name] = choose(a, strings.Fields(words)...)
	}

	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		path := strings.TrimPrefix(cmd.CommandPath(), "amp ")
		cmd.ValidArgsFunction = arguments[path]
		register := func(flag *pflag.Flag) {
			for _, name := range []string{path + " " + flag.Name, flag.Name} {
				if complete, known := flags[name]; known {
					_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // It refuses only a second one.
				}
			}
		}
		cmd.Flags().VisitAll(register)
		cmd.PersistentFlags().VisitAll(register)
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(root)
}

// flagChoices are the values that only a flag's help lists. A test holds the two together.
var flagChoices = map[string]string{
	"by": "day week month model agent project branch host session", "format": "table json csv",
	"sessions sort": "recent cost tokens", "kind": "prompt reply tool_call note", "text": "none preview full",
	"mode": "auto proxy base-url", "shell": "sh fish powershell", "scope": "all read forward", "on-loop": "notify halt",
	"tools": "traces amp report record gateway",
}

func choose[Word ~string](a *app, choices ...Word) completion {
	return a.offer(func(context.Context, []string) (words []string) {
		for _, choice := range choices {
			words = append(words, string(choice))
		}
		return words
	})
}

// inTurn completes each argument in its own way, and none after the last.
func inTurn(each ...completion) completion {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return each[len(args)](cmd, args, typed)
	}
}

// offer completes a word, or the last of a list with commas. It is silent on
// any failure. Others choose ids and names, and shells expand what they are
// offered, so a word that would need quotes is left out.
func (a *app) offer(list source) completion {
	return func(cmd *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		a.stderr, a.warnedOfGaps = io.Discard, true
		if a.chooseHub(cmd) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Root().Context(), completionTimeout)
		defer cancel()
		plain := regexp.MustCompile(`^[\pL\pN_.@%+/:-]+$`)
		before := typed[:strings.LastIndexByte(typed, ',')+1]
		for _, entry := range list(ctx, args) {
			word, _, _ := strings.Cut(entry, "\t")
			if plain.MatchString(word) && strings.HasPrefix(before+word, typed) && !slices.Contains(args, word) {
				offers = append(offers, before+word+described(entry[len(word):]))
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func described(text string) string {
	if text = oneLine(text); text == "" {
		return ""
	}
	return "\t" + display.Plain(text)
}

func (a *app) instanceIDs(ctx context.Context, _ []string) (words []string) {
	var instances []event.Instance
	if daemon, _, err := a.connect(ctx); err == nil {
		_ = daemon.Get(ctx, "/api/instances", &instances)
	}
	for _, i := range instances {
		words = append(words, i.ID+"\t"+string(i.State)+" "+display.Folder(i.ProjectPath)+" "+i.Title)
	}
	return words
}

func (a *app) sessionIDs(ctx context.Context, _ []string) (words []string) {
	_ = a.withHistory(ctx, func(h *client.History) error {
		sessions, _, err := collect[history.Session](ctx, h, "sessions", url.Values{"wait": {"false"}}, "sessions", sessionsOffered)
		for _, s := range sessions {
			words = append(words, s.ID+"\t"+s.Agent+" "+display.Folder(s.Project)+" "+s.Title)
		}
		return err
	})
	return words
}

// usageKeys lists the hosts, models or branches that history knows.
func (a *app) usageKeys(by string) source {
	return func(ctx context.Context, _ []string) (words []string) {
		_ = a.withHistory(ctx, func(h *client.History) error {
			report, err := fetchUsage(ctx, h, url.Values{"by": {by}, "wait": {"false"}})
			for _, row := range report.Rows {
				words = append(words, row.Key)
			}
			return err
		})
		return words
	}
}

func (a *app) projectNames(ctx context.Context, _ []string) (words []string) {
	var projects []telemetry.Project
	_ = a.withHistory(ctx, func(h *client.History) error { return h.Call(ctx, http.MethodGet, projectsPath, nil, &projects) })
	for _, project := range projects {
		words = append(words, project.Name)
	}
	return words
}

func (a *app) keyNames(ctx context.Context, args []string) (words []string) {
	var keys []telemetry.Key
	_ = a.withKeys(ctx, args[0], func(h *client.History, path string) error { return h.Call(ctx, http.MethodGet, path, nil, &keys) })
	for _, key := range keys {
		if key.IsActive {
			words = append(words, key.Name)
		}
	}
	return words
}
