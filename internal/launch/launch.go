// Package launch sets one program up to reach its provider through amp's proxy,
// by the same endpoint, company proxy and roots as without amp, and runs it.
package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path"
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

// A Setup is a command that goes through amp.
type Setup struct {
	// Mode is Proxy or BaseURL.
	Mode    Mode
	Command []string
	// Env has the variables to put over the request's.
	Env map[string]string
	// Detaches is true if the agent goes on after the command ends.
	Detaches bool

	daemon Daemon
	// runs has the command's own run, and then one for each further endpoint.
	runs   []runs.Run
	launch adapter.Launch
}

// Through makes the command go through a daemon, and tells the daemon of it.
func (p *Plan) Through(daemon Daemon) (*Setup, error) {
	s := &Setup{Mode: p.request.Mode, Command: p.request.Command, Env: map[string]string{}, Detaches: p.own.Detaches, daemon: daemon}
	endpoint := daemon.foreign(p.own.Endpoint)
	switch {
	case s.Mode == Auto && endpoint != "":
		s.Mode = BaseURL
	case s.Mode == Auto:
		s.Mode = Proxy
	}
	if s.Mode == Proxy {
		endpoint = ""
	}
	run, err := p.addRun(s, endpoint)
	if err == nil && s.Mode == Proxy {
		err = p.useAsProxy(s, run)
	}
	if err != nil {
		return nil, err
	}
	p.exemptLoopback(s)
	s.Env[runVariable] = daemon.Runs.Folder(run.Tag)

	if p.agent == "" {
		err = p.redirectLibraries(s)
	} else {
		err = p.redirectAgent(s, run)
	}
	if err != nil {
		return nil, err
	}
	before := p.seen // what the agent's tools would have inherited
	if p.request.Typed {
		before = p.request.Env
	}
	s.runs[0].Changes = map[string]runs.Change{}
	for name, value := range s.Env {
		if !slices.Contains(s.launch.Secret, name) {
			s.runs[0].Changes[name] = runs.Change{From: before.Get(name), To: value}
		}
	}
	if s.launch.CarriesEnv {
		s.Env = nil
	}
	return s, s.save()
}

func (p *Plan) addRun(s *Setup, upstream string) (runs.Run, error) {
	if upstream != "" && hostOf(upstream) == "" {
		return runs.Run{}, errors.New("its base URL is not an http or https URL")
	}
	run := runs.Run{
		Tag: runs.NewTag(), Agent: p.agent, Program: p.program(), Project: p.request.Dir, Upstream: upstream,
		Proxy: p.companyProxy(s.daemon, upstream), NoProxy: p.noProxy(), CAFiles: p.userRoots(),
		AllHosts: s.Mode == Proxy, ForShell: p.request.Typed,
	}
	if len(s.runs) > 0 {
		run.PartOf = s.runs[0].Tag
	}
	s.runs = append(s.runs, run)
	return run, nil
}

// hostOf is empty for anything but an http or https URL.
func hostOf(endpoint string) string {
	if u, err := url.Parse(endpoint); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		return strings.ToLower(u.Hostname())
	}
	return ""
}

// redirect is [adapter.Detour.Redirect]. An endpoint that the proxy reads anyway
// is left alone, since agents tell a provider's features by its address.
func (p *Plan) redirect(s *Setup, endpoint string) string {
	host := hostOf(s.daemon.foreign(endpoint))
	if host == "" || p.request.Mode == Proxy || s.Mode == Proxy && strings.HasPrefix(endpoint, "https:") && slices.Contains(p.readHosts(), host) {
		return ""
	}
	run, _ := p.addRun(s, endpoint) // It has a host.
	return s.daemon.baseURL(run.Tag, "")
}

func (p *Plan) redirectAgent(s *Setup, run runs.Run) error {
	detour := adapter.Detour{
		Env: s.Env, ToEndpoint: run.Upstream != "", Hooks: p.request.Hooks[p.agent],
		Redirect: func(endpoint string) string { return p.redirect(s, endpoint) },
		WriteFile: func(name string, content []byte) (string, error) {
			return s.daemon.Runs.WriteFile(run.Tag, name, content)
		},
	}
	if s.Mode == BaseURL && !p.own.Mixes {
		detour.BaseURL = s.daemon.baseURL(run.Tag, p.own.Provider)
	}
	var err error
	s.launch, err = p.own.Apply(detour)
	s.Command = append([]string{s.Command[0]}, s.launch.Args...)
	if err == nil && p.own.Mixes && s.Mode == BaseURL && len(s.runs) == 1 {
		return errors.New("it has no endpoint of its own for a base URL to stand for: leave out --mode")
	}
	return err
}

// redirectLibraries sets the base URLs that the providers' SDKs read.
func (p *Plan) redirectLibraries(s *Setup) error {
	for _, library := range []struct{ variable, provider, path string }{
		{"ANTHROPIC_BASE_URL", "anthropic", ""},
		{"OPENAI_BASE_URL", "openai", "/v1"},
		{"GOOGLE_GEMINI_BASE_URL", "google", ""},
	} {
		switch endpoint := s.daemon.foreign(p.seen.Get(library.variable)); {
		case p.request.Mode == Proxy:
		case endpoint != "":
			run, err := p.addRun(s, endpoint)
			if err != nil {
				return fmt.Errorf("%s: %w", library.variable, err)
			}
			s.Env[library.variable] = s.daemon.baseURL(run.Tag, library.provider)
		case s.Mode == BaseURL:
			s.Env[library.variable] = s.daemon.baseURL(s.runs[0].Tag, library.provider) + library.path
		}
	}
	return nil
}

func (d Daemon) baseURL(tag, provider string) string {
	return "http://" + d.ProxyAddr + path.Join("/run", tag, provider)
}

func (s *Setup) save() (err error) {
	for _, run := range s.runs {
		err = errors.Join(err, s.daemon.Runs.Save(run))
	}
	return err
}

// Started tells the daemon of the command's process.
func (s *Setup) Started(pid int) error {
	for i := range s.runs {
		s.runs[i].Bind(pid)
	}
	return s.save()
}

// HadTraffic reports whether any of the command's traffic has reached the proxy.
func (s *Setup) HadTraffic() bool {
	return slices.ContainsFunc(s.runs, func(run runs.Run) bool { return s.daemon.Runs.HadTraffic(run.Tag) })
}

// Close removes what must not outlast the command. The runs stay, for any
// process that it has left behind.
func (s *Setup) Close() {
	for _, file := range s.launch.Discard {
		_ = os.Remove(file)
	}
}
