package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/api/mcp"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
)

func mcpCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve amp's MCP tools on stdin and stdout",
		Long: "Serve amp's MCP tools on stdin and stdout, for an agent's settings. It starts the daemon if need be.\n\n" +
			"With AGENTLENS_API_KEY the tools keep to that project. With AGENTLENS_API_URL they are those of the amp there.",
		Example: "  claude mcp add amp -- amp mcp --tools traces,amp",
		Args:    cobra.NoArgs,
	}
	tools := cmd.Flags().StringSlice("tools", nil, "offer only these `groups` (traces, amp, report, record, gateway) or single tools; without it, all but record")
	traceDir := cmd.Flags().String("trace-dir", "", "follow the span files below this `folder`, in place of MCP_TRACE_DIR")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		find, err := app.daemonFinder(cmp.Or(*traceDir, os.Getenv("MCP_TRACE_DIR")))
		if err != nil {
			return err
		}
		bridge, err := mcp.NewBridge(amp.Version(), strings.Join(*tools, ","), find)
		if err != nil {
			return usagef("--tools: %w", err)
		}
		// The daemon may have been started by another client, with other variables.
		auto := func(name string) string { return cmp.Or(os.Getenv("AL_AUTO_"+name), os.Getenv("MCP_AL_AUTO_"+name)) }
		bridge.Auto = recorder.Auto{Goal: auto("GOAL"), UserPrompt: auto("USER_PROMPT"), Repo: auto("REPO"), Branch: auto("BRANCH")}
		ctx, cancel := context.WithCancel(cmd.Context())
		var starting sync.WaitGroup
		defer starting.Wait()
		defer cancel()
		// By the first call, the daemon has been reading for a while.
		starting.Go(func() {
			if _, err := find(ctx); err != nil && ctx.Err() == nil {
				app.warnf("%v", err)
			}
		})
		if err := bridge.Serve(ctx, cmd.InOrStdin(), app.stdout); ctx.Err() == nil {
			return err
		}
		return nil // A signal is how agents end their servers.
	}
	return cmd
}

// daemonFinder checks the environment, and returns what finds the daemon for each call.
func (a *app) daemonFinder(traceDir string) (func(context.Context) (mcp.Daemon, error), error) {
	address, key := strings.TrimSpace(os.Getenv("AGENTLENS_API_URL")), strings.TrimSpace(os.Getenv("AGENTLENS_API_KEY"))
	if traceDir != "" && address+key != "" {
		return nil, usagef("span files go to the owner's history on this machine, so a trace folder cannot be used with AGENTLENS_API_URL or AGENTLENS_API_KEY")
	}
	if address != "" {
		if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
			return nil, usagef("AGENTLENS_API_URL must be a plain address, such as http://localhost:9527")
		}
		daemon := mcp.Daemon{URL: strings.TrimRight(address, "/"), Key: key}
		return func(context.Context) (mcp.Daemon, error) { return daemon, nil }, nil
	}
	cfg, err := a.clientConfig()
	if err != nil {
		return nil, err
	}
	local := &localDaemon{app: a, cfg: cfg, key: key, turn: make(chan struct{}, 1)}
	if traceDir != "" {
		if local.traceDir, err = filepath.Abs(traceDir); err != nil {
			return nil, fmt.Errorf("find the trace folder: %w", err)
		}
		if info, err := os.Stat(local.traceDir); err == nil && !info.IsDir() {
			return nil, usagef("the trace folder %s is a file: name the folder that it is in", traceDir)
		}
	}
	return local.find, nil
}

// A localDaemon is whichever daemon the data folder has at the moment.
type localDaemon struct {
	app           *app
	cfg           amp.Config
	key, traceDir string

	// turn guards ready, and keeps calls from starting a daemon each.
	turn chan struct{}
	// ready is the last daemon that was prepared.
	ready datadir.Daemon
}

func (l *localDaemon) find(ctx context.Context) (mcp.Daemon, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return mcp.Daemon{}, ctx.Err()
	}
	dir := datadir.Dir(l.cfg.DataDir)
	daemon, err := client.Target{Dir: dir, Addr: ":0"}.Connect(ctx)
	if err != nil || !daemon.Owned() || daemon.Health.PID != l.ready.PID {
		if daemon, err = l.prepare(ctx, dir); err != nil {
			return mcp.Daemon{}, err
		}
	}
	return mcp.Daemon{URL: daemon.URL(), Key: cmp.Or(l.key, daemon.Token()), Transport: daemon.Transport()}, nil
}

func (l *localDaemon) prepare(ctx context.Context, dir datadir.Dir) (*client.Client, error) {
	var flags []string
	// Agents under amp run may depend on the ports and settings of one that died.
	if l.ready.PID != 0 && !dir.Stopped() {
		flags = flagsToReplace(l.ready)
	}
	daemon, _, err := l.app.ensureDaemon(ctx, l.cfg, flags...)
	if err != nil {
		return nil, err
	}
	announced, _ := dir.Running()
	if l.traceDir != "" {
		if err := daemon.FollowSpans(ctx, l.traceDir); err != nil {
			return nil, fmt.Errorf("follow the span files in %s: %w", l.traceDir, err)
		}
	}
	if announced.PID == daemon.Health.PID {
		l.ready = announced
	}
	return daemon, nil
}
