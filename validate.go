package amp

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// minScanInterval keeps a slip such as "5" for "5s" from taking a whole core.
const minScanInterval = 10 * time.Millisecond

// minRetention keeps a slip such as "30" for "30d" from deleting all history.
const minRetention = 24 * time.Hour

// Validate reports every setting that amp cannot run with, by its key.
func (c Config) Validate() error {
	problems := []error{
		checkPort("server.port", c.Server.Port),
		checkPort("server.proxyPort", c.Server.ProxyPort),
		checkChoice("server.auth", c.Server.Auth, "history", "all", "none"),
		checkChoice("privacy.feed", c.Privacy.Feed, "preview", "none"),
		checkChoice("privacy.store", c.Privacy.Store, "full", "preview", "none"),
		checkChoice("prices.refresh", c.Prices.Refresh, "auto", "off"),
		c.validateAccess(),
		c.Guard.validate(),
		c.Audit.validate(),
		c.validateExport(),
		c.validateForward(),
		checkChoice("logging.level", c.Logging.Level, "debug", "info", "warn", "error"),
	}
	if c.Server.Enabled && c.Server.Host == "" {
		problems = append(problems, errors.New(`server.host is empty: use "127.0.0.1" for this machine alone`))
	}
	if c.Server.Dialect != "" {
		problems = append(problems, checkChoice("server.dialect", c.Server.Dialect, "amp", "0.2"))
	}
	if c.History.URL != "" {
		if _, err := history.CheckURL(c.History.URL); err != nil {
			problems = append(problems, fmt.Errorf("history.url: %w", err))
		}
	}
	if c.History.Retention != 0 && c.History.Retention < minRetention {
		problems = append(problems, fmt.Errorf("history.retention is %v: it must be at least a day, such as 90d, or 0 to keep all", c.History.Retention))
	}
	if c.Discovery.Enabled && c.Discovery.Interval < minScanInterval {
		problems = append(problems, fmt.Errorf("discovery.interval is %v: it must be at least %v", c.Discovery.Interval, minScanInterval))
	}
	if _, _, err := c.Server.extraPorts(); err != nil {
		problems = append(problems, err)
	}
	for _, origin := range c.Server.AllowedOrigins {
		problems = append(problems, checkOrigin(origin))
	}
	types := slices.Sorted(maps.Keys(DefaultConfig().Adapters))
	for _, agentType := range slices.Sorted(maps.Keys(c.Adapters)) {
		problems = append(problems, checkChoice("a key under adapters", agentType, types...))
	}
	return errors.Join(problems...)
}

// maxHoldLimit stays below the time for which installed hooks may run.
const maxHoldLimit = 12 * time.Hour

func (c GuardConfig) validate() error {
	problems := []error{
		checkChoice("guard.onLoop", c.OnLoop, "notify", "halt"),
		checkChoice("guard.onBudget", c.OnBudget, "notify", "halt"),
	}
	if c.LoopThreshold < 2 || c.LoopThreshold > 100 {
		problems = append(problems, fmt.Errorf("guard.loopThreshold is %d: it must be from 2 to 100", c.LoopThreshold))
	}
	if c.HoldLimit < time.Second || c.HoldLimit > maxHoldLimit {
		problems = append(problems, fmt.Errorf("guard.holdLimit is %v: it must be from 1s to %v", c.HoldLimit, maxHoldLimit))
	}
	b := c.Budget
	if !(min(b.SessionUSD, b.ProjectUSD, b.DailyUSD) >= 0) || min(b.SessionTokens, b.ProjectTokens, b.DailyTokens) < 0 {
		problems = append(problems, errors.New("a limit under guard.budget is negative or not a number: use 0 for no limit"))
	}
	if !(b.WarnAt > 0 && b.WarnAt <= 1) {
		problems = append(problems, fmt.Errorf("guard.budget.warnAt is %v: it is a share of the limit, such as 0.8", b.WarnAt))
	}
	return errors.Join(problems...)
}

func checkPort(key string, port int) error {
	if port < 0 || port > 65535 {
		return fmt.Errorf("%s is %d: it must be from 0 to 65535", key, port)
	}
	return nil
}

func checkChoice(key, value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return fmt.Errorf("%s is %q: it must be one of %s", key, value, strings.Join(choices, ", "))
	}
	return nil
}

func checkOrigin(origin string) error {
	u, err := url.Parse(origin)
	if err != nil || u.Scheme == "" || u.Host == "" || strings.Trim(u.Path, "/") != "" || strings.Contains(origin, "*") {
		return fmt.Errorf("server.allowedOrigins has %q: an origin is a scheme and a host, such as https://pets.example", origin)
	}
	return nil
}
