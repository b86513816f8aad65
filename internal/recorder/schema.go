package recorder

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The greatest counts. Sums of many stay exact, in a float64 too.
const (
	maxTokens = 1e10
	maxCount  = 1e13
	maxUSD    = 1e6
)

// A field is one argument. The table of kinds is written in these.
type field struct {
	name   string
	schema jsonschema.Schema
	needed bool
}

func typed(name, jsonType string) field {
	return field{name: name, schema: jsonschema.Schema{Type: jsonType}}
}

func text(name string) field { return typed(name, "string") }
func flag(name string) field { return typed(name, "boolean") }
func free(name string) field { return typed(name, "object") }

// anything has a description since an empty schema is written as true, which some providers refuse.
func anything(name string) field { return field{name: name}.means("Any value") }

func texts(name string) field { return listOf(text(name)) }

func listOf(item field) field {
	return field{name: item.name, schema: jsonschema.Schema{Type: "array", Items: &item.schema}}
}

// oneOf takes its values as words.
func oneOf(name, values string) field {
	f := text(name)
	for value := range strings.FieldsSeq(values) {
		f.schema.Enum = append(f.schema.Enum, value)
	}
	return f
}

func level(name string) field { return oneOf(name, "low medium high") }

func number(name string) field { return typed(name, "number") }
func count(name string) field  { return typed(name, "integer").upTo(maxCount) }
func tokens(name string) field { return typed(name, "integer").upTo(maxTokens) }

// flagOrUnknown has no list of types, which some providers refuse.
func flagOrUnknown(name string) field {
	return field{name: name, schema: jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "boolean"}, {Type: "string", Enum: []any{unknown}}}}}
}

// object has only the given fields.
func object(name string, fields ...field) field {
	f := free(name)
	f.schema.Properties = map[string]*jsonschema.Schema{}
	f.schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	for _, member := range fields {
		f.schema.Properties[member.name] = member.schema.CloneSchemas() // A schema may stand in one place only.
		f.schema.PropertyOrder = append(f.schema.PropertyOrder, member.name)
		if member.needed {
			f.schema.Required = append(f.schema.Required, member.name)
		}
	}
	return f
}

// required also keeps a text or a list from being empty.
func (f field) required() field {
	f.needed = true
	switch {
	case f.schema.Type == "array":
		f.schema.MinItems = new(1)
	case f.schema.Type == "string" && f.schema.Enum == nil:
		f.schema.MinLength = new(1)
	}
	return f
}

func (f field) upTo(most float64) field {
	f.schema.Minimum, f.schema.Maximum = new(0.0), &most
	return f
}

func (f field) orElse(value any) field {
	f.schema.Default, _ = json.Marshal(value) // The table has only plain values.
	return f
}

func (f field) means(description string) field {
	f.schema.Description = description
	return f
}

// schemaOf panics on a bad table, which any test of the package shows.
func schemaOf(fields ...[]field) *jsonschema.Resolved {
	whole := object("", slices.Concat(fields...)...)
	resolved, err := whole.schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		panic(err)
	}
	return resolved
}
