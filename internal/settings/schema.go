package settings

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A schema knows every key of a configuration struct, joined by dots.
type schema struct {
	settings map[string]setting
	// sections are the keys that hold other keys.
	sections map[string]bool
	// open are the sections that take any name, with the setting that each name is.
	open map[string]setting
	// aliases has each variable that an env tag names.
	aliases map[string]variable
}

// A variable sets key, unless one of a lower rank does.
type variable struct {
	key  string
	rank int
}

// schemaOf describes defaults, which is the section named key.
func schemaOf(key string, defaults reflect.Value) schema {
	s := schema{settings: map[string]setting{}, sections: map[string]bool{}, open: map[string]setting{}, aliases: map[string]variable{}}
	s.add(key, "", defaults)
	return s
}

func (s schema) add(key, fieldName string, value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		s.sections[key] = true
		for field, inner := range value.Fields() {
			if name := field.Tag.Get("koanf"); name != "" {
				s.add(join(key, name), field.Name, inner)
				for rank, alias := range strings.Split(field.Tag.Get("env"), ",") {
					if alias != "" {
						s.aliases[alias] = variable{join(key, name), rank}
					}
				}
			}
		}
	case reflect.Map:
		s.sections[key] = true
		if value.Len() == 0 {
			s.open[key] = setting{initial: reflect.Zero(value.Type().Elem())}
		}
		for name, inner := range value.Seq2() {
			s.add(join(key, name.String()), fieldName, inner)
		}
	default:
		isPath := slices.ContainsFunc([]string{"Dir", "Dirs", "File", "Path", "Roots"}, func(suffix string) bool {
			return strings.HasSuffix(fieldName, suffix)
		})
		s.settings[key] = setting{initial: value, isPath: isPath}
	}
}

func (s schema) find(key string) (setting, bool) {
	if found, ok := s.settings[key]; ok {
		return found, true
	}
	name := lastName(key)
	found, ok := s.open[strings.TrimSuffix(key, "."+name)]
	return found, ok && name != "" && !s.sections[key]
}

// firstKey is the key that a list's item sets when it is only a value.
func firstKey(item reflect.Type) string { return item.Field(0).Tag.Get("koanf") }

func join(section, name string) string { return strings.TrimPrefix(section+"."+name, ".") }

func lastName(key string) string { return key[strings.LastIndex(key, ".")+1:] }

// unknown is the error for a key that the schema lacks. It suggests the key
// that is spelled most alike, or one of the same name in another section.
func (s schema) unknown(key string) error {
	known := slices.AppendSeq(slices.Collect(maps.Keys(s.settings)), maps.Keys(s.sections))
	known = slices.DeleteFunc(known, func(candidate string) bool { return candidate == "" })
	slices.Sort(known)

	typed := strings.ToLower(key)
	spelling := func(candidate string) int { return levenshtein.ComputeDistance(typed, strings.ToLower(candidate)) }
	distance := func(candidate string) int {
		const nearMiss = 2
		lower := strings.ToLower(candidate)
		cutShort := strings.HasPrefix(lower, typed) && !strings.Contains(lower[len(typed):], ".")
		if cutShort || lastName(lower) == lastName(typed) {
			return min(spelling(candidate), nearMiss)
		}
		return spelling(candidate)
	}
	nearest := slices.MinFunc(known, func(a, b string) int {
		return cmp.Or(distance(a)-distance(b), spelling(a)-spelling(b))
	})
	return fmt.Errorf("unknown key %q; the nearest known one is %q", key, nearest)
}
