package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf describes a struct of arguments. A field is required unless its json
// tag has omitempty. The tag jsonschema is its description, and the tag schema
// holds further keywords as JSON members:
//
//	Limit int `json:"limit,omitempty" jsonschema:"How many to return" schema:"'default':10,'minimum':1,'maximum':200"`
//
// It panics on a bad tag, which any test of the package shows.
func schemaOf[Args any]() *jsonschema.Resolved {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Args]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		// Some providers refuse a list of types, and null is read as absent anyway.
		if len(property.Types) == 2 && property.Types[0] == "null" {
			property.Type, property.Types = property.Types[1], nil
		}
		if keywords := field.Tag.Get("schema"); keywords != "" {
			if err := json.Unmarshal([]byte("{"+strings.ReplaceAll(keywords, "'", `"`)+"}"), property); err != nil {
				panic(fmt.Errorf("the schema tag of %s: %w", field.Name, err))
			}
		}
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		panic(err)
	}
	return resolved
}

// decodeArguments fills args, or says which argument is wrong. It takes null for
// absent, as models send it so, and keeps the digits of numbers in free objects.
func decodeArguments(schema *jsonschema.Resolved, arguments json.RawMessage, args any) error {
	given := map[string]json.RawMessage{}
	if len(arguments) > 0 && string(arguments) != "null" && json.Unmarshal(arguments, &given) != nil {
		return errors.New("the arguments must be an object")
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	properties := schema.Schema().Properties
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if properties[name] == nil {
			return fmt.Errorf("unknown argument %q: this tool takes %s", name, strings.Join(slices.Sorted(maps.Keys(properties)), ", "))
		}
	}
	for name, property := range properties {
		if given[name] == nil && property.Default != nil {
			given[name] = property.Default
		}
		// To JSON Schema 5.0 is an integer, and some models write it so.
		var number float64
		if property.Type == "integer" && json.Unmarshal(given[name], &number) == nil {
			given[name], _ = json.Marshal(number)
		}
	}
	whole, _ := json.Marshal(given) // It was JSON a moment ago.
	var values map[string]any
	err := json.Unmarshal(whole, &values)
	if err == nil {
		err = schema.Validate(values)
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(whole))
		decoder.UseNumber()
		err = decoder.Decode(args)
	}
	if err != nil {
		// The validator writes a number as 500/1, and its bound as 200.000000.
		plain := strings.NewReplacer("validating root: ", "", "validating /properties/", "", "/1 is ", " is ").Replace(err.Error())
		return fmt.Errorf("bad arguments: %s", strings.TrimSuffix(plain, ".000000"))
	}
	return nil
}
