package launch

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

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
