// Package launch sets one program up to reach its provider through amp's proxy,
// by the same endpoint, company proxy and roots as without amp, and runs it.
package launch

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// askTimeout bounds a question to an agent's program.
const askTimeout = 10 * time.Second

// A Mode is a way into the proxy.
type Mode string

// The modes. Auto is BaseURL for an agent with its own endpoint, else Proxy.
const (
	Auto    Mode = "auto"
	Proxy   Mode = "proxy"
	BaseURL Mode = "base-url"
)

// A Request is a command as its user gave it.
type Request struct {
	// Command is the program and its arguments. It is empty for any program.
	Command   []string
	Mode      Mode
	Env       Env
	Dir, Home string
	// Typed is true for settings that are printed for a shell.
	Typed    bool
	Adapters []adapter.AgentAdapter
	// Hooks is what to offer each type of agent.
	Hooks map[string]adapter.OwnHooks
}

// A Daemon is the amp to go through.
type Daemon struct {
	// ProxyAddr is host:port.
	ProxyAddr string
	CAFile    string
	Runs      runs.Dir
}

// A Plan is how a command would reach its providers without amp.
type Plan struct {
	request Request
	// agent, info and own are zero for a program that no adapter knows.
	agent string
	info  adapter.LaunchInfo
	own   adapter.LaunchPlan
	// seen is the environment with the agent's settings over it.
	seen Env
}

// NewPlan looks at a command. An error says why it cannot go through amp.
func NewPlan(ctx context.Context, request Request) (*Plan, error) {
	p := &Plan{request: request, seen: Env{}}
	for _, a := range request.Adapters {
		launcher, ok := a.(adapter.Launcher)
		if !ok || !p.startsOneOf(launcher.LaunchInfo().Programs) {
			continue
		}
		p.agent, p.info = a.Identity().Type, launcher.LaunchInfo()
		var err error
		p.own, err = launcher.PlanLaunch(adapter.Command{
			Args: request.Command[1:], Dir: request.Dir, Home: request.Home, Getenv: request.Env.Get, Typed: request.Typed,
			Ask: func(args ...string) string { return p.ask(ctx, args) },
		})
		if err != nil {
			return nil, err
		}
		break
	}
	maps.Copy(p.seen, request.Env)
	p.seen.setAll(p.own.Env)
	return p, nil
}

// CallsModel is false for a command that has no use for amp, such as a login.
func (p *Plan) CallsModel() bool { return !p.own.Skip }

// startsOneOf reports whether the command is one of programs, or a link to one.
func (p *Plan) startsOneOf(programs []string) bool {
	if len(p.request.Command) == 0 {
		return false
	}
	found, _ := exec.LookPath(p.request.Command[0])
	target, _ := filepath.EvalSymlinks(found) // What is not found has only its name.
	return slices.Contains(programs, p.program()) || slices.Contains(programs, filepath.Base(target))
}

func (p *Plan) program() string {
	if len(p.request.Command) == 0 {
		return ""
	}
	name := filepath.Base(p.request.Command[0])
	if ext := filepath.Ext(name); slices.Contains([]string{".exe", ".cmd", ".bat"}, strings.ToLower(ext)) {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func (p *Plan) ask(ctx context.Context, args []string) string {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.request.Command[0], args...)
	cmd.Env, cmd.WaitDelay = p.request.Env.List(), time.Second
	answer, _ := cmd.CombinedOutput() // A refusal is an answer too.
	return string(answer)
}
