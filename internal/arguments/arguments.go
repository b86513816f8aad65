// Package arguments holds a tool's arguments to their schema, as a model writes them.
package arguments

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxDepth is how deeply objects and arrays may nest.
const maxDepth = 64

// Decode fills into, or says which argument is wrong. In every object whose members
// the schema lists, it refuses other members, applies defaults and takes null for
// absent, as models send it so. It keeps the digits of numbers in free objects.
func Decode(schema *jsonschema.Resolved, arguments json.RawMessage, into any) error {
	var given map[string]any
	if len(bytes.TrimSpace(arguments)) > 0 && (!json.Valid(arguments) || decodeExactly(arguments, &given) != nil) {
		return errors.New("the arguments must be an object")
	}
	if isDeeper(given, maxDepth) {
		return fmt.Errorf("the arguments nest deeper than the limit of %d levels", maxDepth)
	}
	given, err := tidyObject(schema.Schema(), given, "")
	if err != nil {
		return err
	}
	var whole bytes.Buffer
	encoder := json.NewEncoder(&whole)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(given) // It was JSON a moment ago.
	var values map[string]any
	if err = json.Unmarshal(whole.Bytes(), &values); err == nil {
		err = schema.Validate(values)
	}
	if err == nil {
		err = decodeExactly(whole.Bytes(), into)
	}
	if err != nil {
		return fmt.Errorf("bad arguments: %s", plainly(err))
	}
	return nil
}

func decodeExactly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// plainly rewords the validator, which names every schema on the way to the
// fault, and writes a number as 500/1 and its bound as 200.000000.
func plainly(err error) string {
	text := err.Error()
	if _, alternatives, ok := strings.Cut(text, "]:\n"); ok { // Each has a line that says why it does not fit.
		text = strings.ReplaceAll(alternatives, "\n", "; ")
	}
	for {
		step, rest, _ := strings.Cut(text, ": ")
		if !strings.HasPrefix(step, "validating ") || !strings.HasPrefix(rest, "validating ") {
			break
		}
		text = rest
	}
	text = strings.NewReplacer("validating root: ", "", "validating /properties/", "", "/properties/", ".", "/1 is ", " is ").Replace(text)
	return strings.TrimSuffix(text, ".000000")
}

func isDeeper(value any, levels int) bool {
	var members []any
	switch value := value.(type) {
	case map[string]any:
		members = slices.Collect(maps.Values(value))
	case []any:
		members = value
	default:
		return false
	}
	return levels == 0 || slices.ContainsFunc(members, func(member any) bool { return isDeeper(member, levels-1) })
}

// tidyObject names its members after prefix, which is empty for the arguments themselves.
func tidyObject(schema *jsonschema.Schema, given map[string]any, prefix string) (map[string]any, error) {
	tidied := map[string]any{}
	for name, property := range schema.Properties {
		if property.Default != nil {
			tidied[name] = property.Default
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name] == nil {
			continue
		}
		property := schema.Properties[name]
		if property == nil {
			owner := "this tool"
			if prefix != "" {
				owner = strings.TrimSuffix(prefix, ".")
			}
			return nil, fmt.Errorf("unknown argument %q: %s takes %s", prefix+name, owner, strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
		var err error
		if tidied[name], err = tidy(property, given[name], prefix+name); err != nil {
			return nil, err
		}
	}
	return tidied, nil
}

func tidy(schema *jsonschema.Schema, value any, name string) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		if schema.Properties != nil {
			return tidyObject(schema, value, name+".")
		}
	case []any:
		for i := 0; schema.Items != nil && err == nil && i < len(value); i++ {
			value[i], err = tidy(schema.Items, value[i], name)
		}
	case json.Number:
		// To JSON Schema 5.0 is an integer, and some models write it so.
		if number, err := value.Float64(); err == nil && schema.Type == "integer" {
			return number, nil
		}
	}
	return value, err
}
