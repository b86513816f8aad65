package main

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/historyapi"
	"github.com/agent-monitor-proxy/amp/internal/client"
)

// A filter is the flags that limit a command to a part of history.
type filter struct {
	since, until, tz, host, agent, project, branch, model, session string
}

func filterFlags(cmd *cobra.Command) *filter {
	f, flags := &filter{}, cmd.Flags()
	flags.StringVar(&f.since, "since", "", "only from this `time` on: a date, today, yesterday, a span such as 7d, or RFC 3339")
	flags.StringVar(&f.until, "until", "", "only up to this `time`; a date's whole day is included")
	flags.StringVar(&f.tz, "tz", "", "the time `zone`, as an IANA name or an offset (default: yours)")
	flags.StringVarP(&f.agent, "agent", "a", "", "only this `type` of agent")
	flags.StringVarP(&f.project, "project", "p", "", "only this project: its `folder`, or the folder's name")
	flags.StringVar(&f.host, "host", "", hostFlagHelp)
	flags.StringVar(&f.branch, "branch", "", "only this git `branch`")
	flags.StringVar(&f.model, "model", "", "only this `model`")
	flags.StringVar(&f.session, "session", "", "only the session with this `id`")
	return f
}

// limits reports whether f leaves anything out.
func (f *filter) limits() bool { return *f != filter{tz: f.tz} }

// query spells f as the routes' parameters.
func (f *filter) query(ctx context.Context, history *client.History) (url.Values, error) {
	project, session := f.project, f.session
	var err error
	if first, _, _ := strings.Cut(filepath.ToSlash(project), "/"); first == "." || first == ".." || filepath.IsAbs(project) {
		if project, err = filepath.Abs(project); err != nil {
			return nil, fmt.Errorf("find --project: %w", err)
		}
	}
	if session != "" {
		if session, err = sessionID(ctx, history, session); err != nil {
			return nil, err
		}
	}
	query := url.Values{}
	for name, value := range map[string]string{
		"since": withHyphens(f.since), "until": withHyphens(f.until), "tz": zoneName(f.tz),
		"host": f.host, "agent": f.agent, "project": project, "branch": f.branch, "model": f.model, "session": session,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query, nil
}

// nothingFound is an empty report, with what may be its cause.
func (a *app) nothingFound(ctx context.Context, h *client.History, what string, f *filter) (string, error) {
	var all struct {
		Rows         []struct{ Key string }
		PrunedBefore event.Millis
	}
	err := h.Get(ctx, "usage", url.Values{"by": {"agent"}, "wait": {"false"}}, &all)
	text := "No " + what + " found. `amp doctor` tells where amp looks for agents' files."
	if f.limits() {
		text = "No " + what + " found within these limits."
	}
	cfg, _ := a.salvageConfig() // The command has reported any mistake.
	types := slices.Collect(maps.Keys(cfg.Adapters))
	for _, row := range all.Rows {
		types = append(types, row.Key)
	}
	if slices.Sort(types); f.agent != "" && !slices.Contains(types, f.agent) {
		text += fmt.Sprintf(" The known types of agent are %s, not %q.", strings.Join(slices.Compact(types), ", "), f.agent)
	}
	if f.host != "" && err == nil {
		var hosts []string
		if hosts, err = hostsInHistory(ctx, h); len(hosts) > 0 && !slices.Contains(hosts, f.host) {
			text += fmt.Sprintf(" The known hosts are %s, not %q.", strings.Join(hosts, ", "), f.host)
		}
	}
	if all.PrunedBefore != 0 {
		text += " History was pruned: nothing from before " + cutoffText(all.PrunedBefore, f.tz) + " is imported."
	}
	return text, err
}

// withHyphens turns 20260131 into 2026-01-31, and leaves other text alone.
func withHyphens(text string) string {
	if date, err := time.Parse("20060102", text); err == nil {
		return date.Format(time.DateOnly)
	}
	return text
}

// zoneName is the zone given, or else the caller's in a form that means the
// same to a daemon in another zone.
func zoneName(given string) string {
	if given != "" {
		return given
	}
	name, isSet := os.LookupEnv("TZ")
	if !isSet {
		name = "/etc/localtime"
	}
	name = strings.TrimPrefix(name, ":")
	if filepath.IsAbs(name) {
		if target, err := os.Readlink(name); err == nil {
			name = target
		}
		_, name, _ = strings.Cut(name, "zoneinfo/")
	}
	if _, err := time.LoadLocation(name); err == nil && name != "" {
		return name
	}
	now := time.Now()
	if _, nextChange := now.ZoneBounds(); nextChange.IsZero() {
		return now.Format("-07:00")
	}
	return "Local" // It has summer time and no name, so no offset would be right all year.
}

// zoneOf is the zone to print times in.
func zoneOf(given string) (*time.Location, error) {
	zone, err := historyapi.ParseZone(given)
	if err != nil {
		return nil, usagef("--tz %v", err)
	}
	return zone, nil
}
