package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/pflag"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/settings"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// folderName is not "amp", which another product has taken.
const folderName = "agent-monitor-proxy"

// app is what the commands share.
type app struct {
	stdout, stderr io.Writer
	// options are given to every monitor. Tests set a pretend machine here.
	options []amp.Option

	// flags are those that every command takes.
	flags *pflag.FlagSet
	// hub is nil unless the command is pointed at one.
	hub *client.Hub
	// parsed is set once the command line has been found valid.
	parsed bool
	// backgroundLog is the file behind stdout and stderr in a daemon with no terminal.
	backgroundLog string
	// warnedOfGaps keeps a command that opens history twice from saying so twice.
	warnedOfGaps bool
}

// settingAnnotation marks a flag with the configuration key that it sets.
const settingAnnotation = "setting"

func (a *app) addFlags(flags *pflag.FlagSet) {
	a.flags = flags
	flags.String("config", "", "read settings from this `file`, not config.yaml in the config folder")
	flags.String("data-dir", "", "keep history, the token and the log in this `folder`")
	flags.Uint16("port", 0, "the API's `port`, in place of server.port; 0 picks a free one")
	flags.Uint16("proxy-port", 0, "the proxy's `port`, in place of server.proxyPort; 0 picks a free one")
	for name, key := range map[string]string{"data-dir": "dataDir", "port": "server.port", "proxy-port": "server.proxyPort"} {
		flags.Lookup(name).Annotations = map[string][]string{settingAnnotation: {key}}
	}
}

// givenFlags lists the shared flags that are on the command line.
func (a *app) givenFlags() (given []*pflag.Flag) {
	a.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			given = append(given, flag)
		}
	})
	return given
}

func (a *app) configFile() string {
	if flag := a.flags.Lookup("config"); flag.Changed {
		return flag.Value.String()
	}
	return filepath.Join(xdg.ConfigHome, folderName, "config.yaml")
}

func (a *app) defaultConfig() amp.Config {
	cfg := amp.DefaultConfig()
	cfg.DataDir = filepath.Join(xdg.DataHome, folderName)
	cfg.Prices.Refresh = "auto"
	cfg.Prices.OverrideFile = filepath.Join(filepath.Dir(a.configFile()), "prices.yaml")
	if whole, err := filepath.Abs(cfg.Prices.OverrideFile); err == nil { // A restart may be in another folder.
		cfg.Prices.OverrideFile = whole
	}
	return cfg
}

func (a *app) sources() settings.Sources {
	home, _ := os.UserHomeDir() // Only a "~" needs it, and says so.
	sources := settings.Sources{
		File: a.configFile(), FileRequired: a.flags.Changed("config"),
		Environ: os.Environ(), Flags: map[string]string{}, Home: home,
	}
	for _, flag := range a.givenFlags() {
		for _, key := range flag.Annotations[settingAnnotation] {
			sources.Flags[key] = flag.Value.String()
		}
	}
	return sources
}

// loadConfig applies the file, the environment and the flags to the defaults.
func (a *app) loadConfig() (amp.Config, error) {
	cfg, err := settings.Load(a.defaultConfig(), a.sources())
	if err != nil {
		return cfg, err
	}
	if cfg.DataDir == "" {
		return cfg, errors.New("dataDir is empty; name a folder, or leave it out for the default")
	}
	return cfg, cfg.Validate()
}

// clientConfig is for commands that only talk to the daemon. They pass over a
// broken file with a warning, so that a typo in it cannot keep a daemon from
// being seen or stopped.
func (a *app) clientConfig() (amp.Config, error) {
	cfg, err := a.loadConfig()
	if err == nil || a.flags.Changed("config") {
		return cfg, err
	}
	cfg, ok := a.salvageConfig()
	if !ok || cfg.DataDir == "" || !datadir.Dir(cfg.DataDir).Locked() {
		return cfg, err
	}
	a.warnf("warning: %v", err)
	return cfg, nil
}

// salvageConfig is loadConfig without its checks, and without a file that
// cannot be read. It fails if a variable cannot be.
func (a *app) salvageConfig() (cfg amp.Config, ok bool) {
	sources := a.sources()
	cfg, err := settings.Load(a.defaultConfig(), sources)
	if err != nil {
		sources.File, sources.FileRequired = "", false
		cfg, err = settings.Load(a.defaultConfig(), sources)
	}
	return cfg, err == nil
}

func (a *app) target(cfg amp.Config) client.Target {
	return client.Target{
		Dir:      datadir.Dir(cfg.DataDir),
		Addr:     net.JoinHostPort(cfg.Server.Host, strconv.Itoa(cfg.Server.Port)),
		OnlyAddr: a.flags.Changed("port") && cfg.Server.Port != 0,
		Hub:      a.hub,
	}
}

// connect finds the daemon, and returns where it looked too.
func (a *app) connect(ctx context.Context) (*client.Client, client.Target, error) {
	cfg, err := a.clientConfig()
	if err != nil {
		return nil, client.Target{}, err
	}
	target := a.target(cfg)
	daemon, err := target.Connect(ctx)
	return daemon, target, err
}

// printf writes one line of a command's result.
func (a *app) printf(format string, args ...any) {
	fmt.Fprintln(a.stdout, display.Plain(fmt.Sprintf(format, args...)))
}

// warnf writes one line that is no part of the result.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.stderr, "amp: "+display.Plain(fmt.Sprintf(format, args...)))
}

// poll calls done until it says yes or ctx ends.
func poll(ctx context.Context, done func() bool) error {
	for !done() {
		if err := timing.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
