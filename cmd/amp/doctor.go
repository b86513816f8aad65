package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/server"
)

func doctorCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Tell what amp finds and skips, and why an agent does not show",
		Long: "Check the configuration, the port, history and each agent's folders and processes. It needs no daemon.\n" +
			"It exits with 1 only if amp cannot work at all: the configuration is wrong or the port is taken.",
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report := app.examine(cmd.Context())
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if !*asJSON {
			app.printReport(report)
		} else if err := app.printJSON(report); err != nil {
			return err
		}
		if !report.Usable {
			return exitFailure
		}
		return nil
	}
	return cmd
}

// A report is what doctor has found.
type report struct {
	// Usable is false if something keeps amp from working at all.
	Usable   bool              `json:"usable"`
	Findings []adapter.Finding `json:"findings"`
}

func (r *report) note(subject, message, advice string) {
	r.Findings = append(r.Findings, adapter.Finding{Subject: subject, Message: message, Advice: advice})
}

func (r *report) problem(subject, message, advice string) {
	r.Findings = append(r.Findings, adapter.Finding{Subject: subject, Problem: true, Message: message, Advice: advice})
}

func (r *report) fail(subject string, err error, advice string) {
	r.Usable = false
	r.problem(subject, err.Error(), advice)
}

func (a *app) examine(ctx context.Context) report {
	r := report{Usable: true}
	cfg, err := a.loadConfig()
	if err != nil {
		r.fail("config", err, "Correct it. The rest of this report may not reflect your settings.")
		var ok bool
		if cfg, ok = a.salvageConfig(); !ok || cfg.Validate() != nil {
			return r
		}
	} else if _, err := os.Stat(a.configFile()); err == nil {
		r.note("config", "read "+a.configFile(), "")
	} else {
		r.note("config", "there is no "+a.configFile()+", and none is needed", "")
	}
	r.note("config", "the data folder is "+cfg.DataDir, "")

	daemon, err := a.target(cfg).Connect(ctx)
	switch {
	case err == nil:
		if err := r.askDaemon(ctx, daemon, cfg); err != nil {
			r.fail("daemon", err, "")
		}
		return r
	case errors.Is(err, client.ErrNoDaemon):
		r.problem("daemon", "amp is not running, so no agent is being watched", "Start it with `amp start`.")
		r.checkPort(cfg.Server)
	default:
		r.fail("daemon", err, "")
	}
	if monitor, err := amp.New(cfg, a.options...); err == nil {
		r.Findings = append(r.Findings, monitor.Diagnose(ctx)...)
	} else {
		r.fail("config", err, "")
	}
	return r
}

func (r *report) askDaemon(ctx context.Context, daemon *client.Client, cfg amp.Config) error {
	r.note("daemon", describeDaemon(daemon), "")
	if !daemon.Owned() {
		r.problem("daemon", "it does not use this data folder", "Name its folder with --data-dir.")
	}
	if daemon.Health.Version != amp.Version() {
		r.problem("daemon", "this command is version "+amp.Version(), "Restart the daemon: amp stop && amp start")
	}
	r.Findings = append(r.Findings, unseenRoots(cfg)...)

	var summary event.Summary
	if err := daemon.Get(ctx, "/api/summary", &summary); err != nil {
		return err
	}
	r.note("daemon", describeSummary(summary), "")
	var answer report
	err := daemon.Get(ctx, "/api/doctor", &answer)
	r.Findings = append(r.Findings, answer.Findings...)
	return err
}

func (r *report) checkPort(cfg amp.ServerConfig) {
	if !cfg.Enabled || cfg.Port == 0 {
		return
	}
	listeners, err := server.Listen(cfg.Host, cfg.Port)
	if err != nil {
		r.fail("daemon", err, "Free the port, or choose another with --port or server.port.")
		return
	}
	for _, listener := range listeners {
		_ = listener.Close()
	}
	r.note("daemon", fmt.Sprintf("port %d is free", cfg.Port), "")
}

func (a *app) printReport(r report) {
	var subjects []string
	for _, finding := range r.Findings {
		if !slices.Contains(subjects, finding.Subject) {
			subjects = append(subjects, finding.Subject)
		}
	}
	problems := 0
	for _, subject := range subjects {
		a.printf("%s", subject)
		for _, finding := range r.Findings {
			if finding.Subject != subject {
				continue
			}
			mark := "-"
			if finding.Problem {
				mark = "!"
				problems++
			}
			a.printf("  %s %s", mark, strings.TrimSpace(finding.Message))
			if finding.Advice != "" {
				a.printf("    %s", finding.Advice)
			}
		}
	}
	a.printf("")
	a.printf("%s found.", english.Plural(problems, "problem", ""))
}
