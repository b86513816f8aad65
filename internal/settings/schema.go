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
}

func schemaOf(defaults any) schema {
	s := schema{settings: map[string]setting{}, sections: map[string]bool{}}
	s.add("", "", reflect.ValueOf(defaults))
	return s
}

func (s schema) add(key, fieldName string, value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		s.sections[key] = true
		for field, inner := range value.Fields() {
			if name := field.Tag.Get("koanf"); name != "" {
				s.add(join(key, name), field.Name, inner)
			}
		}
	case reflect.Map:
		s.sections[key] = true
		for name, inner := range value.Seq2() {
			s.add(join(key, name.String()), fieldName, inner)
		}
	default:
		isPath := slices.ContainsFunc([]string{"Dir", "File", "Path", "Roots"}, func(suffix string) bool {
			return strings.HasSuffix(fieldName, suffix)
		})
		s.settings[key] = setting{initial: value, isPath: isPath}
	}
}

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
		const nearMiss = 3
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
