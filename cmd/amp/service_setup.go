package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"github.com/natefinch/atomic"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/settings"
)

var (
	// homeVariables move amp's own folders.
	homeVariables = strings.Fields("XDG_CONFIG_HOME XDG_DATA_HOME")
	// networkVariables say how to reach providers and PostgreSQL from this machine.
	networkVariables = strings.Fields(`HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR
		PGHOST PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGSERVICE PGSERVICEFILE PGSSLMODE PGSSLCERT PGSSLKEY PGSSLROOTCERT`)
)

// A serviceSetup is what the service keeps of the command that installed it.
// Variables may hold keys, so its file is owner-only, as the system's definition is not.
type serviceSetup struct {
	DataDir string `json:"dataDir"`
	// WorkDir is where relative paths start.
	WorkDir string            `json:"workDir"`
	Flags   map[string]string `json:"flags"`
	Env     map[string]string `json:"env"`
}

// serviceFile ignores dataDir, since a user has one service whatever its folder.
func serviceFile() string { return filepath.Join(xdg.DataHome, folderName, "service.json") }

func folderVariables() []string {
	names := slices.Clone(homeVariables)
	for _, a := range amp.Adapters(amp.DefaultConfig()) {
		if agent, ok := a.(adapter.Relocatable); ok {
			names = append(names, agent.RootVariables()...)
		}
	}
	return names
}

// serviceSetup describes the daemon that this command would start.
func (a *app) serviceSetup(cfg amp.Config) (serviceSetup, error) {
	setup := serviceSetup{DataDir: cfg.DataDir, Flags: map[string]string{}, Env: map[string]string{}}
	for _, flag := range a.givenFlags() {
		setup.Flags[flag.Name] = flag.Value.String()
	}
	env := userEnv()
	for _, name := range slices.Concat(folderVariables(), networkVariables, settings.Variables(cfg, env.List())) {
		if value := env.Get(name); value != "" {
			setup.Env[name] = value
		}
	}
	var err error
	if setup.WorkDir, err = os.Getwd(); err != nil {
		return setup, fmt.Errorf("find the working folder: %w", err)
	}
	return setup, nil
}

// covers reports whether the service is the daemon that a caller asks for: it
// has the same folder, and each flag and variable that the caller gives.
func (s serviceSetup) covers(caller serviceSetup) bool {
	within := func(part, whole map[string]string) bool {
		lacking := maps.Clone(part)
		maps.DeleteFunc(lacking, func(name, value string) bool { return whole[name] == value || name == "data-dir" })
		return len(lacking) == 0
	}
	return s.DataDir == caller.DataDir && within(caller.Flags, s.Flags) && within(caller.Env, s.Env)
}

// publicEnv is the part that goes into the system's definition. PATH finds the desktop's notifier.
func (s serviceSetup) publicEnv() map[string]string {
	env := map[string]string{"PATH": os.Getenv("PATH")}
	for _, name := range folderVariables() {
		if value, set := s.Env[name]; set {
			env[name] = value
		}
	}
	return env
}

// apply makes this process like the one that installed the service.
func (s serviceSetup) apply(a *app) (err error) {
	_ = os.Chdir(s.WorkDir) // If it is gone, so is whatever was named from it.
	for name, value := range s.Env {
		err = errors.Join(err, os.Setenv(name, value))
	}
	for name, value := range s.Flags {
		err = errors.Join(err, a.flags.Set(name, value))
	}
	xdg.Reload()
	return errors.Join(err, a.flags.Set("data-dir", s.DataDir))
}

func (s serviceSetup) save() error {
	text, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(serviceFile()), 0o700)
	}
	if err == nil {
		err = atomic.WriteFile(serviceFile(), bytes.NewReader(append(text, '\n')))
	}
	if err != nil {
		return fmt.Errorf("keep the service's settings: %w", err)
	}
	return nil
}

func loadServiceSetup(file string) (setup serviceSetup, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &setup)
	}
	if err == nil && !filepath.IsAbs(setup.DataDir) {
		err = errors.New("dataDir is not an absolute path")
	}
	if err != nil {
		return setup, fmt.Errorf("read %s: %w", file, err)
	}
	return setup, nil
}
