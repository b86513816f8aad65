package pi

import (
	_ "embed"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

//go:embed launch.js
var launchExtension string

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"pi"}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, "install", "remove", "uninstall", "update", "list", "config", "--list-models", "--export") {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	models, err := detour.ReadSettings(filepath.Join(home(adapter.Host{Home: command.Home, Getenv: command.Getenv}), "models.json"))
	apply := func(d adapter.Detour) (adapter.Launch, error) {
		var detours [][2]string
		for _, endpoint := range launchEndpoints(models) {
			if url := d.Redirect(endpoint); url != "" {
				detours = append(detours, [2]string{endpoint, url})
			}
		}
		if detours == nil {
			return adapter.Launch{Args: command.Args}, nil
		}
		list, _ := json.Marshal(detours) // Strings always encode.
		path, err := d.WriteFile("amp.js", []byte(strings.Replace(launchExtension, "DETOURS", string(list), 1)))
		return adapter.Launch{Args: append([]string{"--extension", path}, command.Args...)}, err
	}
	return adapter.LaunchPlan{Mixes: true, Apply: apply}, err
}

// launchEndpoints lists the base URLs of models.json, each once.
func launchEndpoints(models gjson.Result) (endpoints []string) {
	for _, provider := range models.Get("providers").ForEach {
		for _, url := range append(provider.Get("models.#.baseUrl").Array(), provider.Get("baseUrl")) {
			endpoints = append(endpoints, strings.TrimRight(url.Str, "/"))
		}
	}
	slices.Sort(endpoints)
	return slices.Compact(endpoints)
}
