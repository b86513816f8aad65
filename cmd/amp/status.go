package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// daemonStatus is what status and start print as JSON.
type daemonStatus struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid,omitempty"`
	URL     string `json:"url,omitempty"`
	// ProxyURL is absent if the proxy is off, and for a daemon that was found by its port alone.
	ProxyURL string `json:"proxyUrl,omitempty"`
	Version  string `json:"version,omitempty"`
	Label    string `json:"label,omitempty"`
	// Uptime is in seconds.
	Uptime *float64 `json:"uptime,omitempty"`
	// DataDir is absent for a daemon that was found by its port alone.
	DataDir string `json:"dataDir,omitempty"`
	// Dependents names the agents that amp run has sent through the proxy.
	Dependents []string       `json:"dependents,omitempty"`
	Summary    *event.Summary `json:"summary,omitempty"`
	Burn       *burnRate      `json:"burn,omitempty"`
	// Forward is absent without forward.url.
	Forward *forward.Status `json:"forward,omitempty"`
}

// A burnRate is how fast the running agents use tokens, together.
type burnRate struct {
	TokensPerMinute int64 `json:"tokensPerMinute"`
	// USDPerHour is nil if a recent call has no price.
	USDPerHour *float64 `json:"burnUsdPerHour"`
}

func burnOf(instances []event.Instance) *burnRate {
	burn := &burnRate{USDPerHour: new(0.0)}
	for _, instance := range instances {
		burn.TokensPerMinute += instance.Stats.TokensPerMinute
		if rate := instance.Stats.BurnUSDPerHour; rate != nil && burn.USDPerHour != nil {
			*burn.USDPerHour += *rate
		} else if instance.Stats.TokensPerMinute > 0 {
			burn.USDPerHour = nil
		}
	}
	return burn
}

func (b *burnRate) String() string {
	text := "Burn rate: " + display.Count(b.TokensPerMinute) + " tokens a minute"
	if b.USDPerHour != nil {
		text += ", " + display.Dollars(*b.USDPerHour) + " an hour"
	}
	return text
}

func statusOf(daemon *client.Client, target client.Target) daemonStatus {
	status := daemonStatus{
		Running: true, PID: daemon.Health.PID, URL: daemon.URL(),
		Version: daemon.Health.Version, Label: daemon.Health.Label, Uptime: &daemon.Health.Uptime,
	}
	if daemon.Owned() && !daemon.Hub {
		status.DataDir = string(target.Dir)
		if running, _ := target.Dir.Running(); running.ProxyAddr != "" {
			status.ProxyURL = "http://" + running.ProxyAddr
		}
		for _, run := range runs.Dir(target.Dir.RunsDir()).Dependents() {
			status.Dependents = append(status.Dependents, run.String())
		}
	}
	return status
}

func statusCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Tell whether the daemon is running",
		Long:  "Tell whether the daemon is running, and what it sees. Exits with 3 if it is not.",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, target, err := app.connect(cmd.Context())
		if errors.Is(err, client.ErrNoDaemon) && *asJSON {
			return errors.Join(app.printJSON(daemonStatus{}), exitNoDaemon)
		} else if err != nil {
			return err
		}
		status := statusOf(daemon, target)
		if err := daemon.Get(cmd.Context(), "/api/summary", &status.Summary); err != nil {
			return err
		}
		var instances []event.Instance
		if err := daemon.Get(cmd.Context(), "/api/instances", &instances); err != nil {
			return err
		}
		status.Burn = burnOf(instances)
		if daemon.Owned() {
			// A daemon whose history is broken still has a status, and amp doctor tells of that.
			_ = daemon.Get(cmd.Context(), forward.StatusPath, &status.Forward)
		}
		if *asJSON {
			return app.printJSON(status)
		}
		app.printf("%s", describeDaemon(daemon))
		if status.DataDir != "" {
			app.printf("%s", describeProxy(status))
		}
		if status.Forward != nil {
			app.printf("%s", status.Forward)
		}
		app.printf("%s", describeSummary(*status.Summary))
		if status.Burn.TokensPerMinute > 0 {
			app.printf("%s", status.Burn)
		}
		return nil
	}
	return cmd
}

func describeDaemon(daemon *client.Client) string {
	health, name := daemon.Health, "amp "+daemon.Health.Version
	if health.Label != "" {
		name += " (" + health.Label + ")"
	}
	uptime := time.Duration(health.Uptime * float64(time.Second))
	return fmt.Sprintf("%s is running on %s (pid %d, up %s)", name, daemon.URL(), health.PID, display.Duration(uptime))
}

func describeProxy(status daemonStatus) string {
	switch {
	case status.ProxyURL == "":
		return "The proxy is off."
	case len(status.Dependents) == 0:
		return "Proxy: " + status.ProxyURL
	}
	return fmt.Sprintf("Proxy: %s, used by %s", status.ProxyURL, strings.Join(status.Dependents, ", "))
}

func describeSummary(summary event.Summary) string {
	var counts []string
	for _, state := range event.States() {
		if count := summary.ByState[state]; count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, state))
		}
	}
	if len(counts) == 0 {
		return "No agents are running."
	}
	text := fmt.Sprintf("Agents: %s; %s tokens", strings.Join(counts, ", "), display.Count(summary.TotalTokens))
	if cost := display.Cost(summary.Usage); cost != "" {
		text += ", " + cost + " at API prices"
	}
	return text
}
