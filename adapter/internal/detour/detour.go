// Package detour is what amp run and the proxy need of the agents that can call
// several providers: their launch, and what their requests are for.
package detour

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const maxSettingsBytes = 4 << 20

// CallsNoModel reports whether args ask for help or the version, or begin with
// one of the subcommands.
func CallsNoModel(args []string, subcommands ...string) bool {
	return follow.HasFlag(args, "-h", "--help", "-v", "--version") || len(args) > 0 && slices.Contains(subcommands, args[0])
}

// Options returns the arguments before any "--".
func Options(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// ByVariables plans a command whose own endpoints are in environment variables.
func ByVariables(command adapter.Command, variables ...string) adapter.LaunchPlan {
	return adapter.LaunchPlan{Mixes: true, Apply: func(d adapter.Detour) (adapter.Launch, error) {
		for _, name := range variables {
			if url := d.Redirect(command.Getenv(name)); url != "" {
				d.Env[name] = url
			}
		}
		return adapter.Launch{Args: command.Args}, nil
	}}
}

// RefuseSandbox fails if -s, --sandbox or a variable moves the agent into a sandbox.
func RefuseSandbox(command adapter.Command, variable string) error {
	off := slices.Contains([]string{"", "0", "false"}, strings.ToLower(command.Getenv(variable)))
	options := Options(command.Args)
	if !off || follow.HasFlag(options, "-s", "--sandbox") && !slices.Contains(options, "--sandbox=false") {
		return errors.New("its sandbox may not reach amp's proxy")
	}
	return nil
}

// ReadSettings reads a JSON file of up to 4 MiB, as [ParseSettings] does. A
// missing file has no settings.
func ReadSettings(path string) (gjson.Result, error) {
	text, err := plainfile.Read(path, maxSettingsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return gjson.Result{}, nil
	} else if err != nil {
		return gjson.Result{}, err
	}
	return ParseSettings(path, text)
}

// ParseSettings reads a JSON object that may have comments and trailing commas.
// Its error names the source, and quotes nothing of it.
func ParseSettings(source string, text []byte) (gjson.Result, error) {
	text = bytes.TrimSpace(pretty.Spec(bytes.TrimPrefix(text, []byte("\ufeff"))))
	settings := gjson.ParseBytes(text)
	if len(text) > 0 && (!settings.IsObject() || !gjson.ValidBytes(text)) {
		return gjson.Result{}, fmt.Errorf("%s is not a JSON object", source)
	}
	return settings, nil
}
