package forensic

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/pretty"

	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// config reads a file of settings: JSON, which may have comments, or TOML.
func (r *reading) config(data []byte) error {
	var file fields
	if data[0] == '{' || data[0] == '/' {
		if err := unmarshal(pretty.Spec(data), &file); err != nil {
			return err
		}
	} else if len(data) > maxTOML {
		return fmt.Errorf("data is not a JSON object, and TOML may have %d KiB", maxTOML>>10)
	} else if err := toml.Unmarshal(data, &file); err != nil {
		line := 0
		if at := (*toml.DecodeError)(nil); errors.As(err, &at) {
			line, _ = at.Position()
		}
		return fmt.Errorf("data is neither a JSON object nor TOML (line %d)", max(1, line))
	}
	s := snapshot{reading: r, source: "local_config"}
	s.apply(settings, file, nil)
	for _, section := range sections {
		visit(file, strings.Split(section, "."), nil, func(path []string, part any) { s.apply(settings, part, path) })
	}
	s.apply(variables, file["env"], []string{"env"})
	s.finish()
	return nil
}

// assignment is a line of env, export -p or a .env file.
var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+|declare -x )?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#]\S*)?)`)

// environment reads variables: an object, a list of NAME=value, or lines of that.
func (r *reading) environment(data []byte) error {
	env := fields{}
	var lines []string
	if json.Unmarshal(data, &lines) == nil {
		data = []byte(strings.Join(lines, "\n"))
	} else if data[0] == '{' {
		if err := unmarshal(data, &env); err != nil {
			return err
		}
		data = nil
	}
	for _, match := range assignment.FindAllStringSubmatch(strings.NewReplacer("\x00", "\n", "\r", "\n").Replace(string(data)), -1) {
		env[match[1]] = match[2] + match[3] + match[4]
	}
	if len(env) == 0 {
		return errors.New("data has no variable: give an object, or lines of NAME=value")
	}
	s := snapshot{reading: r, source: "env_override"}
	s.apply(variables, env, nil)
	s.apply(variables, env["env"], nil)
	s.finish()
	return nil
}

// unmarshal is json.Unmarshal, with errors that quote nothing of the data.
func unmarshal(data []byte, into any) error {
	if err := jsonlist.Check(data, jsonlist.MaxElements); err != nil {
		return fmt.Errorf("data has %w", err)
	}
	var (
		syntax *json.SyntaxError
		shape  *json.UnmarshalTypeError
	)
	switch err := json.Unmarshal(data, into); {
	case err == nil:
		return nil
	case errors.As(err, &syntax):
		return fmt.Errorf("data is not valid JSON (byte %d)", syntax.Offset)
	case errors.As(err, &shape) && shape.Field != "":
		return fmt.Errorf("data has a value of the wrong type in %s", shape.Field)
	}
	return errors.New("data is not a JSON object")
}

// visit calls found for each value at a pattern, in the order of their paths.
// The parts of a path may also be written as one name with dots.
func visit(value any, pattern, path []string, found func(path []string, value any)) {
	if len(pattern) == 0 {
		found(path, value)
		return
	}
	path = slices.Clip(path)
	switch value := value.(type) {
	case []any:
		for i := 0; pattern[0] == "*" && i < len(value); i++ {
			visit(value[i], pattern[1:], append(path, "*"), found)
		}
	case fields:
		if pattern[0] == "*" {
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visit(value[key], pattern[1:], append(path, key), found)
			}
			return
		}
		for n := 1; n <= len(pattern); n++ {
			if member, ok := value[strings.Join(pattern[:n], ".")]; ok {
				visit(member, pattern[n:], append(path, pattern[:n]...), found)
			}
		}
	}
}
