package launch

import (
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// runVariable holds the folder of the run that set up a process.
const runVariable = "AGENT_MONITOR_PROXY_RUN"

// An Env is environment variables by name.
type Env map[string]string

// ParseEnv reads a list such as [os.Environ]'s.
func ParseEnv(list []string) Env {
	env := Env{}
	for _, entry := range list {
		// On Windows a name may start with "=".
		if at := strings.IndexByte(entry[min(1, len(entry)):], '=') + 1; at > 0 {
			env[canonical(entry[:at])] = entry[at+1:]
		}
	}
	return env
}

func canonical(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// Get returns a variable's value, or nothing.
func (e Env) Get(name string) string { return e[canonical(name)] }

func (e Env) setAll(variables map[string]string) {
	for name, value := range variables {
		e[canonical(name)] = value
	}
}

// With returns a copy that has variables too.
func (e Env) With(variables map[string]string) Env {
	env := maps.Clone(e)
	env.setAll(variables)
	return env
}

// List is the reverse of [ParseEnv].
func (e Env) List() []string {
	list := []string{}
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// WithoutAmp returns a copy that is as it was before amp run or amp env, but for
// what the user has changed since.
func (e Env) WithoutAmp() Env {
	env := maps.Clone(e)
	folder := e.Get(runVariable)
	if folder == "" {
		return env
	}
	run, _ := runs.Dir(filepath.Dir(folder)).Find(filepath.Base(folder))
	for name, value := range e {
		// This much can be undone even if the run has been removed.
		if isTagged(value) || strings.HasPrefix(value, folder) {
			delete(env, name)
		}
	}
	for name, change := range run.Changes {
		switch name = canonical(name); {
		case e[name] != change.To:
		case change.From == "":
			delete(env, name)
		default:
			env[name] = change.From
		}
	}
	return env
}

// isTagged reports whether address is one that amp has made for a run.
func isTagged(address string) bool {
	u, err := url.Parse(address)
	if err != nil || !isLoopback(u.Hostname()) {
		return false
	}
	tag, _, _ := strings.Cut(strings.TrimPrefix(u.Path, "/run/"), "/")
	return runs.IsTag(tag) || runs.IsTag(u.User.Username())
}
