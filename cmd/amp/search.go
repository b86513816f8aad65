package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const highlightOn, highlightOff = "\x1b[1;33m", "\x1b[0m"

func searchCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search TEXT...",
		Short: "Find prompts, replies, commands and notes in history",
		Long: "Find the prompts, replies, commands and notes that have every word of TEXT.\n" +
			"Any text is a valid query. Put -- before one that starts with a dash.",
		Example: "  amp search migration failed\n  amp search '\"connection refused\"' --since 7d\n  amp search -- --force-with-lease",
		Args:    cobra.MinimumNArgs(1),
	}
	kind := cmd.Flags().String("kind", "all", "only this `kind`: prompt, reply, tool_call or note")
	limit := cmd.Flags().UintP("limit", "n", 20, "print at most this `many`; 0 prints all")
	limits, asJSON := filterFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		zone, err := zoneOf(limits.tz)
		if err != nil {
			return err
		}
		hits, more := []history.Hit{}, false
		var hosts []string
		if text := strings.ToValidUTF8(strings.Join(words, " "), " "); strings.TrimSpace(text) != "" {
			err = app.withHistory(cmd.Context(), func(h *client.History) error {
				query, err := limits.query(cmd.Context(), h)
				if err != nil {
					return err
				}
				query.Set("q", text)
				query.Set("kind", *kind)
				hits, more, err = collect[history.Hit](cmd.Context(), h, "search", query, "hits", *limit)
				if err == nil && len(hits) == 0 && !*asJSON {
					hosts, err = hostsInHistory(cmd.Context(), h)
				}
				return err
			})
		}
		if more && !cmd.Flags().Changed("limit") {
			defer app.warnf("there are more matches; --limit 0 prints all")
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(hits)
		case len(hits) == 0:
			app.printf("Nothing matches.")
			if slices.ContainsFunc(hosts, func(host string) bool { return host != history.LocalHost }) {
				app.printf("Another host's text is here only if forward.text is set on that host.")
			}
		}
		colour := isTerminal(app.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		for _, hit := range hits {
			if hit.Host != "" {
				hit.Session += "@" + hit.Host
			}
			app.printf("%s  %s  %s  %s  %s", hit.Session, cmp.Or(minute(hit.Time, zone), "-"), hit.Agent,
				cmp.Or(display.Folder(hit.Project), "-"), cmp.Or(hit.Name, string(hit.Kind)))
			snippet := display.Plain(hit.Snippet)
			if colour {
				snippet = highlight(hit)
			}
			if _, err := fmt.Fprintln(app.stdout, "    "+snippet); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

// highlight returns the snippet as plain text, with its matches in colour.
func highlight(hit history.Hit) string {
	var out strings.Builder
	text, done := []rune(hit.Snippet), 0
	for _, match := range hit.Matches {
		if done <= match.Start && match.Start < match.End && match.End <= len(text) {
			out.WriteString(display.Plain(string(text[done:match.Start])) + highlightOn + display.Plain(string(text[match.Start:match.End])) + highlightOff)
			done = match.End
		}
	}
	return out.String() + display.Plain(string(text[done:]))
}
