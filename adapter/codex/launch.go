package codex

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const noDaemonFlag = "--no-daemon"

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"codex"}, CAVariable: "CODEX_CA_CERTIFICATE"}
}

// PlanLaunch implements [adapter.Launcher].
func (a *Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	l := launch{Command: command, line: parseInvocation(command.Args), role: roleOf(append([]string{"codex"}, command.Args...))}
	switch {
	case l.role == helper || l.line.has("-h", "--help"):
		return adapter.LaunchPlan{Skip: true}, nil
	case l.line.has("--remote", "--cloud") || l.line.word == "agents":
		return adapter.LaunchPlan{}, errors.New("the model is called by a server, not by this process")
	case l.line.has("--oss"):
		return adapter.LaunchPlan{}, errors.New("amp cannot redirect the provider of --oss")
	}
	config, err := readLaunchConfig(a.roots(adapter.Host{Home: command.Home, Getenv: command.Getenv})[0], l.line)
	if err != nil {
		return adapter.LaunchPlan{}, err
	}
	if l.urlKey, err = config.baseURLKey(); err != nil {
		return adapter.LaunchPlan{}, err
	}
	return adapter.LaunchPlan{Provider: "openai", Endpoint: config[l.urlKey], Apply: l.apply}, nil
}

type launch struct {
	adapter.Command
	line invocation
	role role
	// urlKey is the setting that holds the base URL of the provider in use.
	urlKey string
}

func (l launch) apply(detour adapter.Detour) (adapter.Launch, error) {
	added := map[int][]string{} // by the index of the argument that they go before
	if detour.BaseURL != "" {
		url := detour.BaseURL
		if !detour.ToEndpoint {
			url += l.vendorPath()
		}
		// A provider of amp's own would hide the user's sessions, so only the URL changes.
		added[l.line.afterOverrides] = []string{"-c", l.urlKey + "=" + strconv.Quote(url)}
	}
	// The shared daemon keeps the environment of the first TUI: it would ignore
	// this one's, or hand it to all that follow.
	if l.role == tui && !l.line.has(noDaemonFlag) {
		help, at := []string{"--help"}, 0
		if l.line.word == "resume" || l.line.word == "fork" {
			help, at = []string{l.line.word, "--help"}, l.line.afterWord
		}
		// Releases from before the daemon refuse the flag.
		if text := l.Ask(help...); text == "" || strings.Contains(text, noDaemonFlag) {
			added[at] = append(added[at], noDaemonFlag)
		}
	}
	args := added[0]
	for i, arg := range l.Args {
		args = append(append(args, arg), added[i+1]...)
	}
	return adapter.Launch{Args: args}, nil
}

// vendorPath depends on the kind of login. Codex is asked for that, since amp
// does not read its credentials.
func (l launch) vendorPath() string {
	usesKey := l.role == headless && l.Getenv("CODEX_API_KEY") != ""
	if !usesKey && strings.Contains(l.Ask("login", "status"), "using ChatGPT") {
		return "/backend-api/codex"
	}
	return "/v1"
}

// An invocation is Codex's arguments, taken apart.
type invocation struct {
	flags []string
	// word is the first argument that is no option: a subcommand or the prompt.
	word      string
	afterWord int
	profile   string
	// overrides are the values of -c. One more has to follow the last of them,
	// because those of a subcommand may replace all that come before it.
	overrides      []string
	afterOverrides int
}

func (c invocation) has(flags ...string) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool { return slices.Contains(flags, flag) })
}

func parseInvocation(args []string) (line invocation) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			if line.afterWord == 0 {
				line.word, line.afterWord = args[i], i+1
			}
			continue
		}
		flag, value, attached := strings.Cut(args[i], "=")
		if len(args[i]) > 2 && args[i][1] != '-' {
			flag, value, attached = args[i][:2], strings.TrimPrefix(args[i][2:], "="), true
		}
		if !attached && takesValue(flag) && i+1 < len(args) {
			i++
			value = args[i]
		}
		line.flags = append(line.flags, flag)
		switch flag {
		case "-c", "--config":
			line.overrides, line.afterOverrides = append(line.overrides, value), i+1
		case "-p", "--profile":
			line.profile = value
		}
	}
	return line
}

// takesValue reports whether the argument after an option is its value.
func takesValue(option string) bool {
	return slices.Contains(strings.Fields(`-c --config --enable --disable --remote --remote-auth-token-env --env -i --image
		-m --model --local-provider -p --profile -s --sandbox -C --cd --add-dir -a --ask-for-approval`), option)
}
