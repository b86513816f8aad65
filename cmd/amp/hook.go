package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// hookPatience is the longest that a hook keeps an agent waiting that is not halted.
const hookPatience = 2 * time.Second

func hookCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook AGENT [PAYLOAD]",
		Short: "Hand an agent's hook to the daemon",
		Long: "Hand the JSON on standard input, or PAYLOAD, to the daemon. Agents call this once `amp hooks install` has run.\n\n" +
			"It waits while the agent is halted, and prints only a hint or the end of the turn, in the agent's format.\n" +
			"It exits with 0 whatever happens, since an agent takes any other status as an order.",
		Example: `  echo '{"session_id":"1","hook_event_name":"Stop"}' | amp hook my-agent --verbose`,
		// cobra would answer a mistake with status 2, which blocks the agent's step.
		DisableFlagParsing: true,
	}
	pid := cmd.Flags().Int("pid", 0, "the agent's process, whose exit ends the instance")
	verbose := cmd.Flags().Bool("verbose", false, "say on standard error why a payload was not delivered")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Equal(args, []string{"--help"}) || slices.Equal(args, []string{"-h"}) {
			return cmd.Help()
		}
		err := cmd.Flags().Parse(args)
		if err == nil {
			err = app.runBridge(cmd.Context(), cmd.InOrStdin(), cmd.Flags().Args(), *pid)
		}
		if err != nil && *verbose {
			app.warnf("%v", err)
		}
		return nil
	}
	return cmd
}

// within runs step, and turns a panic or a step that takes too long into an
// error. It does not wait for the step, which may be stuck in a read.
func within(ctx context.Context, limit time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- fmt.Errorf("panic: %v", fault)
			}
		}()
		done <- step(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("gave up after %s: %w", limit, ctx.Err())
	}
}

func (a *app) runBridge(ctx context.Context, stdin io.Reader, args []string, pid int) error {
	// A held answer outlasts the time limit, so the request has a context of its own.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var b *bridge
	var reply hookReply
	err := within(ctx, hookPatience, func(context.Context) (err error) {
		if b, err = a.newBridge(stdin, args, pid); err == nil {
			reply, err = b.ask(ctx, false)
		}
		return err
	})
	if err != nil {
		return err
	}
	if reply.held != nil {
		if reply.answer, err = b.wait(ctx, reply); err != nil {
			return err
		}
	}
	if reply.answer == (hookformat.Answer{}) {
		return nil
	}
	return json.NewEncoder(a.stdout).Encode(reply.answer)
}

func (a *app) newBridge(stdin io.Reader, args []string, pid int) (*bridge, error) {
	parent := os.Getppid()
	if len(args) == 0 || len(args) > 2 {
		return nil, errors.New("give the agent's type, and at most one payload")
	}
	// The payload is read even if nobody takes it, or the agent would meet a broken pipe.
	payload, err := hookPayload(stdin, args[1:])
	if err != nil {
		return nil, err
	}
	agent := args[0]
	if settings, known := hookSettings()[agent]; known && pid == 0 {
		pid, _ = strconv.Atoi(os.Getenv(settings.PIDVariable)) // without it, the session names the instance
	}
	cfg, ok := a.salvageConfig()
	if !ok {
		return nil, errors.New("a setting in the environment is wrong; `amp doctor` names it")
	}
	return &bridge{target: a.target(cfg), agent: agent, pid: pid, parent: parent, payload: payload, stopGrace: stopGrace}, nil
}

func hookPayload(stdin io.Reader, args []string) ([]byte, error) {
	if len(args) > 0 {
		return []byte(args[0]), nil
	}
	payload, err := io.ReadAll(io.LimitReader(stdin, hooks.MaxPayload))
	if err != nil {
		return nil, fmt.Errorf("read the payload: %w", err)
	}
	if rest, _ := io.Copy(io.Discard, stdin); rest > 0 {
		return nil, fmt.Errorf("the payload is over the limit of %d bytes", hooks.MaxPayload)
	}
	return payload, nil
}
