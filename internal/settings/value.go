package settings

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A setting is one key's default, which also gives its type.
type setting struct {
	initial reflect.Value
	isPath  bool
}

func (s setting) isList() bool { return s.initial.Kind() == reflect.Slice }

func (s setting) holdsSections() bool {
	return s.isList() && s.initial.Type().Elem().Kind() == reflect.Struct
}

// split cuts the text of a variable or flag into a list's items: at commas,
// and paths also as in PATH.
func (s setting) split(text string) []string {
	if !s.isList() {
		return []string{text}
	}
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || s.isPath && r == os.PathListSeparator })
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

// parse converts a list's items, or the one text of any other setting.
func (s setting) parse(texts []string, home, dir string) (any, error) {
	parseOne := func(want reflect.Type, text string) (any, error) {
		if s.isPath && want.Kind() == reflect.String {
			return absolute(text, home, dir)
		}
		return parseAs(want, text)
	}
	if !s.isList() {
		return parseOne(s.initial.Type(), texts[0])
	}
	items := []any{}
	for _, text := range texts {
		if text == "" {
			continue
		}
		item, err := parseOne(s.initial.Type().Elem(), text)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func parseAs(want reflect.Type, text string) (any, error) {
	word := strings.TrimSpace(text)
	switch zero := reflect.Zero(want); {
	case want == reflect.TypeFor[time.Duration]():
		if _, err := strconv.ParseFloat(word, 64); err == nil {
			word += "ms"
		}
		if duration, err := ParseDuration(word); err == nil {
			return duration, nil
		}
		return nil, fmt.Errorf("%q is not a duration such as 500ms, 5s or 90d", text)
	case want.Kind() == reflect.Struct:
		return map[string]any{firstKey(want): text}, nil
	case want.Kind() == reflect.Bool:
		switch strings.ToLower(word) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return nil, fmt.Errorf("%q is not true or false", text)
	case zero.CanInt():
		if number, err := strconv.ParseInt(word, 10, want.Bits()); err == nil {
			return number, nil
		}
		return nil, fmt.Errorf("%q is not a whole number", text)
	case zero.CanFloat():
		if number, err := strconv.ParseFloat(word, want.Bits()); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return number, nil
		}
		return nil, fmt.Errorf("%q is not a number", text)
	default:
		return text, nil
	}
}

// ParseDuration is [time.ParseDuration] with days of 24 hours, as in 90d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		return time.ParseDuration(text)
	}
	hours, daysErr := time.ParseDuration(count + "h")
	more, restErr := time.ParseDuration(cmp.Or(rest, "0"))
	if daysErr != nil || restErr != nil || strings.Trim(count, "0123456789.") != "" || more < 0 || hours > (math.MaxInt64-more)/24 {
		return 0, fmt.Errorf("invalid duration %q", text)
	}
	return 24*hours + more, nil
}

// absolute expands "~" and resolves path against dir. An empty path stays empty.
func absolute(path, home, dir string) (string, error) {
	switch {
	case path == "":
		return "", nil
	case path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]):
		if home == "" {
			return "", fmt.Errorf("%q needs a home folder, and none is set", path)
		}
		path = filepath.Join(home, path[1:])
	case !filepath.IsAbs(path):
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}
