// Package settings fills a configuration struct from a YAML file, the
// environment and flags, each overriding the one before.
//
// The keys are the struct's koanf tags and the keys of its default maps, so a
// new setting needs only a new field. A map with no default keys takes any. A
// field whose name ends in Dir, Dirs, File, Path or Roots holds paths: "~" is
// expanded in it, and it is made absolute. In a list of structs, an item that
// is only a value sets the first field. An env tag lists more variables for a
// field. Each gives way to those before it, and all to the field's own.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"
)

const variablePrefix = "AMP_"

// Sources are the places that settings come from.
type Sources struct {
	// File is the YAML file. It may be missing unless FileRequired is set.
	File         string
	FileRequired bool
	// Environ is the environment, as "NAME=value". An empty variable counts as unset.
	Environ []string
	// Flags maps keys to the text given for them on the command line.
	Flags map[string]string
	// Home is what "~" stands for.
	Home string
}

// Load returns defaults with every source applied. An error names the source
// and the key.
func Load[Config any](defaults Config, from Sources) (Config, error) {
	l := loader{schema: schemaOf("", reflect.ValueOf(defaults)), values: koanf.New("."), home: from.Home}
	for key, setting := range l.settings {
		if err := l.values.Set(key, setting.initial.Interface()); err != nil {
			return defaults, fmt.Errorf("set default of %s: %w", key, err)
		}
	}
	for key := range l.open {
		if err := l.values.Set(key, map[string]any{}); err != nil {
			return defaults, fmt.Errorf("set default of %s: %w", key, err)
		}
	}
	if err := l.readFile(from.File); err != nil && (from.FileRequired || !errors.Is(err, fs.ErrNotExist)) {
		return defaults, fmt.Errorf("read %s: %w", from.File, err)
	}
	if err := l.readVariables(from.Environ); err != nil {
		return defaults, err
	}
	for key, text := range from.Flags {
		if err := l.setText(key, text); err != nil {
			return defaults, fmt.Errorf("read flags: %w", err)
		}
	}

	var config Config
	if err := l.values.Unmarshal("", &config); err != nil {
		return defaults, fmt.Errorf("apply settings: %w", err)
	}
	return config, nil
}

// Variables names those in environ that set a key of config.
func Variables[Config any](config Config, environ []string) (names []string) {
	l := loader{schema: schemaOf("", reflect.ValueOf(config))}
	for _, entry := range environ {
		if name, _, _ := strings.Cut(entry, "="); l.aliases[name].key != "" || l.keyOf(name) != "" {
			names = append(names, name)
		}
	}
	return names
}

type loader struct {
	schema
	values *koanf.Koanf
	home   string
}

func (l loader) readVariables(environ []string) error {
	rank := func(entry string) int {
		name, _, _ := strings.Cut(entry, "=")
		if alias, ok := l.aliases[name]; ok {
			return alias.rank
		}
		return -1
	}
	weakestFirst := func(a, b string) int { return cmp.Or(rank(b)-rank(a), strings.Compare(a, b)) }
	for _, entry := range slices.SortedFunc(slices.Values(environ), weakestFirst) {
		name, text, _ := strings.Cut(entry, "=")
		if key := cmp.Or(l.aliases[name].key, l.keyOf(name)); key != "" && text != "" {
			if err := l.setText(key, text); err != nil {
				return fmt.Errorf("read %s: %w", name, err)
			}
		}
	}
	return nil
}

// keyOf is the key that a variable sets, or empty.
func (l loader) keyOf(variable string) string {
	for key := range l.settings {
		if slices.Contains(variablesFor(key), variable) {
			return key
		}
	}
	for section := range l.open {
		if name, ok := strings.CutPrefix(variable, variablesFor(section)[0]+"_"); ok {
			return join(section, strings.ToLower(name))
		}
	}
	return ""
}

// variablesFor names the variables that set key. No shell allows a hyphen in
// a name, so it is written as an underscore or left out.
func variablesFor(key string) []string {
	name := variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
	return slices.Compact([]string{strings.ReplaceAll(name, "-", "_"), strings.ReplaceAll(name, "-", "")})
}

// setText sets key from a variable or a flag.
func (l loader) setText(key, text string) error {
	setting, known := l.find(key)
	if !known {
		return l.unknown(key)
	}
	return l.set(key, setting.split(text), "")
}

// set stores the value that texts spell. Relative paths start from dir, or
// from the working directory if dir is empty.
func (l loader) set(key string, texts []string, dir string) error {
	setting, _ := l.find(key)
	value, err := setting.parse(texts, l.home, dir)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return l.values.Set(key, value)
}
