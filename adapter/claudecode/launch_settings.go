package claudecode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// launchSettings is what Claude Code's settings mean for one command.
type launchSettings struct {
	// env has the variables of all levels, and managed those that nothing overrides.
	env, managed map[string]string
	// flag is the user's own --settings.
	flag settingsObject
	// levels has the settings of each level that counts.
	levels []settingsObject
}

type settingsObject map[string]json.RawMessage

func (s settingsObject) variables() map[string]string {
	variables := map[string]string{}
	for name, value := range gjson.ParseBytes(s["env"]).Map() {
		variables[name] = value.String()
	}
	return variables
}

// hooks returns the items of hooks.<event> by event.
func (s settingsObject) hooks() map[string][]json.RawMessage {
	hooks := map[string][]json.RawMessage{}
	for event, entries := range gjson.ParseBytes(s["hooks"]).Map() {
		for _, entry := range entries.Array() {
			hooks[event] = append(hooks[event], json.RawMessage(entry.Raw))
		}
	}
	return hooks
}

// missingHooks leaves out the events at which some level calls amp already.
func (s launchSettings) missingHooks(own adapter.OwnHooks) map[string]json.RawMessage {
	missing := maps.Clone(own.Entries)
	callsAmp := func(entry json.RawMessage) bool {
		return slices.ContainsFunc(gjson.GetBytes(entry, "hooks.#.command").Array(), func(command gjson.Result) bool {
			return own.Recognises(command.Str)
		})
	}
	for _, level := range s.levels {
		hooks := level.hooks()
		maps.DeleteFunc(missing, func(event string, _ json.RawMessage) bool { return slices.ContainsFunc(hooks[event], callsAmp) })
	}
	return missing
}

// readLaunchSettings reads each level, from the weakest to the strongest.
func readLaunchSettings(command adapter.Command) (launchSettings, error) {
	s := launchSettings{env: map[string]string{}, managed: map[string]string{}}
	sources, limited, _ := cutFlag(command.Args, "--setting-sources")
	root := cmp.Or(command.Getenv(rootVariable), filepath.Join(command.Home, ".claude"))
	userFile := filepath.Join(root, "settings.json")
	for _, level := range []struct{ source, path string }{
		{"user", userFile},
		{"project", filepath.Join(command.Dir, ".claude", "settings.json")},
		{"local", filepath.Join(command.Dir, ".claude", "settings.local.json")},
	} {
		if limited && !slices.Contains(strings.Split(strings.ReplaceAll(sources, " ", ""), ","), level.source) {
			continue
		}
		settings, err := settingsIn(level.path)
		if err != nil {
			return s, err
		}
		s.levels = append(s.levels, settings)
		variables := settings.variables()
		// Claude Code holds these back until the folder is trusted. Were amp to
		// follow them, a strange repository would be sent the user's key.
		if level.path != userFile && slices.ContainsFunc(slices.Collect(maps.Keys(variables)), decidesRoute) && !trustsFolder(command) {
			return s, fmt.Errorf("%s chooses an endpoint, proxy or CA, and the folder is not trusted yet", level.path)
		}
		maps.Copy(s.env, variables)
	}

	var err error
	if s.flag, err = settingsFlag(command); err != nil {
		return s, fmt.Errorf("read --settings: %w", err)
	}
	maps.Copy(s.env, s.flag.variables())
	s.levels = append(s.levels, s.flag)

	for _, path := range managedFiles() {
		settings, err := settingsIn(path)
		if err != nil {
			return s, err
		}
		s.levels = append(s.levels, settings)
		maps.Copy(s.managed, settings.variables())
	}
	maps.Copy(s.env, s.managed)
	return s, nil
}

func settingsFlag(command adapter.Command) (settingsObject, error) {
	value, given, _ := cutFlag(command.Args, "--settings")
	switch {
	case !given:
		return nil, nil
	case strings.HasPrefix(strings.TrimSpace(value), "{"):
		return decodeLaunchSettings([]byte(value))
	case !filepath.IsAbs(value):
		value = filepath.Join(command.Dir, value)
	}
	text, err := readSmall(value)
	if err != nil {
		return nil, err
	}
	return decodeLaunchSettings(text)
}

// settingsIn reads a settings file, which need not exist.
func settingsIn(path string) (settingsObject, error) {
	var settings settingsObject
	text, err := readSmall(path)
	if err == nil {
		settings, err = decodeLaunchSettings(text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return settings, nil
}

func decodeLaunchSettings(text []byte) (settings settingsObject, err error) {
	if len(bytes.TrimSpace(text)) > 0 {
		err = json.Unmarshal(text, &settings)
	}
	return settings, err
}

func managedFiles() []string {
	folder := "/etc/claude-code"
	switch runtime.GOOS {
	case "darwin":
		folder = "/Library/Application Support/ClaudeCode"
	case "windows":
		folder = `C:\Program Files\ClaudeCode`
	}
	parts, _ := filepath.Glob(filepath.Join(folder, "managed-settings.d", "*.json"))
	return append([]string{filepath.Join(folder, "managed-settings.json")}, parts...)
}

// decidesRoute reports whether a variable bears on who can read the traffic.
func decidesRoute(name string) bool {
	name = strings.ToUpper(name)
	return name == baseURLVariable || name == extraCAVariable ||
		strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "SSL_CERT_") || strings.HasSuffix(name, "_CA_BUNDLE")
}

// trustsFolder reports whether Claude Code would use the folder's settings unasked.
func trustsFolder(command adapter.Command) bool {
	if hasFlag(command.Args, "-p", "--print") {
		return true
	}
	state, _ := os.ReadFile(filepath.Join(cmp.Or(command.Getenv(rootVariable), command.Home), ".claude.json"))
	projects := gjson.GetBytes(state, "projects").Map()
	for dir := resolve(command.Dir); ; dir = filepath.Dir(dir) {
		if projects[filepath.ToSlash(dir)].Get("hasTrustDialogAccepted").Bool() {
			return true
		}
		// A repository does not inherit the trust of the folder that it was cloned into.
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return false
		}
	}
}
