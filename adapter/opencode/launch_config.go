package opencode

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// launchConfigVariable holds the settings that beat those of every file.
const launchConfigVariable = "OPENCODE_CONFIG_CONTENT"

// A launchPlace is the keys that lead to a provider's baseURL.
type launchPlace [3]string

type launchConfig struct {
	endpoints map[launchPlace]string
	inline    gjson.Result
}

func launchReadConfig(command adapter.Command) (launchConfig, error) {
	config := launchConfig{endpoints: map[launchPlace]string{}}
	for _, path := range launchConfigFiles(command) {
		settings, err := detour.ReadSettings(path)
		if err != nil {
			return config, err
		}
		config.add(settings, command)
	}
	var err error
	config.inline, err = detour.ParseSettings(launchConfigVariable, []byte(command.Getenv(launchConfigVariable)))
	config.add(config.inline, command)
	return config, err
}

// launchConfigFiles lists the settings files, from the weakest to the strongest.
func launchConfigFiles(command adapter.Command) []string {
	in := func(folders ...string) (paths []string) {
		for _, folder := range folders {
			if folder != "" {
				paths = append(paths, filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"))
			}
		}
		return paths
	}
	var project, dotted []string
	for dir := command.Dir; command.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG") == ""; dir = filepath.Dir(dir) {
		project, dotted = slices.Insert(project, 0, dir), slices.Insert(dotted, 0, filepath.Join(dir, ".opencode"))
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			break
		}
	}
	global := filepath.Join(cmp.Or(command.Getenv("XDG_CONFIG_HOME"), filepath.Join(command.Home, ".config")), "opencode")
	return slices.Concat([]string{filepath.Join(global, "config.json")}, in(global), []string{command.Getenv("OPENCODE_CONFIG")},
		in(project...), in(dotted...), in(command.Getenv("OPENCODE_CONFIG_DIR")))
}

func (c launchConfig) add(settings gjson.Result, command adapter.Command) {
	// Version 2 reads both spellings.
	for _, keys := range [][2]string{{"provider", "options"}, {"providers", "settings"}} {
		for name, provider := range settings.Get(keys[0]).ForEach {
			if url := provider.Get(keys[1] + ".baseURL"); url.Exists() {
				c.endpoints[launchPlace{keys[0], name.Str, keys[1]}] = launchExpand(url.Str, command)
			}
		}
	}
}

// launchExpand fills in {env:NAME}. It returns nothing for a URL with any other placeholder.
func launchExpand(url string, command adapter.Command) string {
	parts := strings.Split(url, "{env:")
	for i, part := range parts[1:] {
		name, rest, _ := strings.Cut(part, "}")
		parts[i+1] = command.Getenv(name) + rest
	}
	if url = strings.Join(parts, ""); strings.Contains(url, "{") {
		return ""
	}
	return url
}

// redirect adds amp's base URLs to the inline settings.
func (c launchConfig) redirect(d adapter.Detour) error {
	inline, moved := map[string]any{}, false
	if own, ok := c.inline.Value().(map[string]any); ok {
		inline = own
	}
	for place, endpoint := range c.endpoints {
		url := d.Redirect(endpoint)
		if url == "" {
			continue
		}
		object := inline
		for _, key := range place {
			if _, ok := object[key].(map[string]any); !ok {
				object[key] = map[string]any{}
			}
			object = object[key].(map[string]any)
		}
		object["baseURL"], moved = url, true
	}
	text, err := json.Marshal(inline)
	if moved {
		d.Env[launchConfigVariable] = string(text)
	}
	return err
}
