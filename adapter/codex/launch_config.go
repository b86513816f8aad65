package codex

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	systemConfigFolder = "/etc/codex"
	maxConfigBytes     = 4 << 20
)

// launchConfig has the settings whose values are text, by dotted key.
type launchConfig map[string]string

// readLaunchConfig reads each layer, from the weakest to the strongest. A
// project's config.toml is not among them: it cannot choose the provider.
func readLaunchConfig(home string, line invocation) (launchConfig, error) {
	paths := []string{filepath.Join(systemConfigFolder, "config.toml")}
	if !line.has("--ignore-user-config") {
		paths = append(paths, filepath.Join(home, "config.toml"))
		if line.profile != "" {
			paths = append(paths, filepath.Join(home, line.profile+".config.toml"))
		}
	}
	config := launchConfig{}
	for _, path := range paths {
		if err := config.addFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
	}
	for _, override := range line.overrides {
		key, value, _ := strings.Cut(override, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		// Like Codex, take a value that is no TOML as it stands.
		parsed := map[string]any{}
		if toml.Unmarshal([]byte("value = "+value), &parsed) != nil {
			parsed["value"] = strings.Trim(value, `"'`)
		}
		config.add(key, parsed["value"])
	}
	// Older releases keep profiles in config.toml.
	profile := "profiles." + cmp.Or(line.profile, config["profile"]) + "."
	for key, value := range maps.Clone(config) {
		if key, ok := strings.CutPrefix(key, profile); ok {
			config[key] = value
		}
	}
	return config, nil
}

func (c launchConfig) addFile(path string) error {
	text, err := plainfile.Read(path, maxConfigBytes)
	if err != nil {
		return err
	}
	var table map[string]any
	err = toml.Unmarshal(text, &table)
	for key, value := range table {
		c.add(key, value)
	}
	return err
}

func (c launchConfig) add(key string, value any) {
	switch value := value.(type) {
	case string:
		c[key] = value
	case map[string]any:
		for name, inner := range value {
			c.add(key+"."+name, inner)
		}
	}
}

// baseURLKey names the setting that holds the base URL of the provider in use.
func (c launchConfig) baseURLKey() (string, error) {
	provider := cmp.Or(c["model_provider"], "openai")
	if provider == "openai" {
		return "openai_base_url", nil
	}
	table := "model_providers." + provider + "."
	// -c cannot reach a built-in provider, nor one with a dot in its name.
	if c[table+"name"]+c[table+"base_url"] == "" || strings.Contains(provider, ".") {
		return "", fmt.Errorf("amp cannot redirect the provider %q", provider)
	}
	return table + "base_url", nil
}
