package mcp

import (
	"encoding/json"
	"fmt"
	"reflect"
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
