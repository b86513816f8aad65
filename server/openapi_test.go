package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 string
	Nullable             bool
	Enum                 []any
	Required             []string
	AllOf, OneOf         []*schema
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties *schema
	Discriminator        struct{ Mapping map[string]string }
}

// UnmarshalJSON also takes true and false, which additionalProperties may be. Neither states a type.
func (s *schema) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, new(bool)) == nil {
		return nil
	}
	type object schema
	return json.Unmarshal(data, (*object)(s))
}

type document struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Content map[string]struct{ Schema *schema }
		}
	}
	Components struct{ Schemas map[string]*schema }
}

func servedDocument(t *testing.T) document {
	return decodeReply[document](t, newFixture(Options{}).get("/api/openapi.json"))
}

func TestOpenAPIIsTheSameAsYAMLAndAsJSON(t *testing.T) {
	var fromYAML any
	if err := yaml.Unmarshal(newFixture(Options{}).get("/api/openapi.yaml").Body.Bytes(), &fromYAML); err != nil {
		t.Fatal(err)
	}
	converted := httptest.NewRecorder()
	equal(t, "error", writeJSON(converted, http.StatusOK, fromYAML), nil)
	equal(t, "served JSON", newFixture(Options{}).get("/api/openapi.json").Body.String(), converted.Body.String())
}

func TestOpenAPIDefinesTheSecuritySchemesThatItUses(t *testing.T) {
	type secured struct{ Security []map[string]any }
	doc := decodeReply[struct {
		secured
		Paths      map[string]map[string]secured
		Components struct{ SecuritySchemes map[string]any }
	}](t, newFixture(Options{}).get("/api/openapi.json"))
	all, used := doc.Security, map[string]any{}
	for _, methods := range doc.Paths {
		for _, operation := range methods {
			all = append(all, operation.Security...)
		}
	}
	for _, schemes := range all {
		maps.Copy(used, schemes)
	}
	equal(t, "schemes", slices.Sorted(maps.Keys(used)), slices.Sorted(maps.Keys(doc.Components.SecuritySchemes)))
}

func TestOpenAPIRepliesMatchTheGoTypes(t *testing.T) {
	doc := servedDocument(t)
	for route, reply := range map[string]any{
		"get /api/instances":              []event.Instance{},
		"get /api/instances/{id}":         event.Instance{},
		"get /api/instances/{id}/stats":   event.Stats{},
		"get /api/summary":                event.Summary{},
		"get /health":                     healthReply{},
		"get /api/doctor":                 doctorReply{},
		"post /api/instances/{id}/halt":   event.Instance{},
		"post /api/instances/{id}/steer":  event.Instance{},
		"post /api/instances/{id}/resume": event.Instance{},
		"post /api/shutdown":              okReply{},
	} {
		method, route, _ := strings.Cut(route, " ")
		doc.match(t, route, doc.Paths[route][method].Responses["200"].Content["application/json"].Schema, reflect.TypeOf(reply), nil)
	}
	doc.match(t, "Error", doc.Components.Schemas["Error"], reflect.TypeFor[errorReply](), nil)
	doc.match(t, "token_update", doc.Components.Schemas["LegacyTokenUpdate"], reflect.TypeFor[tokenUpdate](), nil)
	doc.match(t, "settlement", doc.Components.Schemas["LegacySettlement"], reflect.TypeFor[settlement](), nil)
	equal(t, "states of 0.2", fmt.Sprint(doc.Components.Schemas["LegacyState"].Enum), fmt.Sprint(legacyStates()))
	equal(t, "states", fmt.Sprint(doc.Components.Schemas["State"].Enum), fmt.Sprint(event.States()))
}

func TestOpenAPIEventsMatchTheGoTypes(t *testing.T) {
	doc := servedDocument(t)
	union, types := doc.Components.Schemas["Event"], append(event.Types(), event.TypeInit)
	equal(t, "alternatives", len(union.OneOf), len(types))
	equal(t, "mappings", len(union.Discriminator.Mapping), len(types))
	for _, name := range types {
		var e event.Event
		must(t, json.Unmarshal(fmt.Appendf(nil, `{"type":%q,"data":{}}`, name), &e))
		described := &schema{Ref: union.Discriminator.Mapping[string(name)]}
		doc.match(t, string(name), described, reflect.TypeOf(e), reflect.TypeOf(e.Data))
		equal(t, "type", doc.resolve(described).Properties["type"].Enum, []any{string(name)})
	}
}

// resolve follows a reference, and folds allOf into the schema's own properties.
func (doc document) resolve(s *schema) *schema {
	if s == nil {
		return &schema{}
	}
	if s.Ref != "" {
		return doc.resolve(doc.Components.Schemas[path.Base(s.Ref)])
	}
	whole := *s
	whole.Properties = maps.Clone(s.Properties)
	for _, part := range s.AllOf {
		maps.Copy(whole.Properties, doc.resolve(part).Properties)
		whole.Required = slices.Concat(whole.Required, doc.resolve(part).Required)
	}
	return &whole
}

// match holds s to the JSON of goType. payload stands in for event.Payload.
func (doc document) match(t *testing.T, where string, s *schema, goType, payload reflect.Type) {
	t.Helper()
	s = doc.resolve(s)
	switch goType.Kind() {
	case reflect.Interface:
		goType = payload
	case reflect.Pointer:
		goType = goType.Elem()
	}
	equal(t, where+" type", s.Type, map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number",
		reflect.Int: "integer", reflect.Int64: "integer", reflect.Uint64: "integer",
		reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[goType.Kind()])

	switch goType.Kind() {
	case reflect.Slice:
		doc.match(t, where+"[]", s.Items, goType.Elem(), payload)
	case reflect.Map:
		doc.match(t, where+"{}", s.AdditionalProperties, goType.Elem(), payload)
	case reflect.Struct:
		var names, required []string
		for _, field := range reflect.VisibleFields(goType) {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" || !field.IsExported() || field.Anonymous && name == "" {
				continue
			}
			name = cmp.Or(name, field.Name)
			always := !strings.Contains(options, "omit")
			if names = append(names, name); always {
				required = append(required, name)
			}
			doc.match(t, where+"."+name, s.Properties[name], field.Type, payload)
			equal(t, where+"."+name+" nullable", doc.resolve(s.Properties[name]).Nullable, always && field.Type.Kind() == reflect.Pointer)
		}
		equal(t, where+" properties", slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(names)))
		equal(t, where+" required", slices.Sorted(slices.Values(s.Required)), slices.Sorted(slices.Values(required)))
	}
}
