//go:build !race

package compat_test

import (
	"cmp"
	"path"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/compat"
)

// A direction says who writes a value, and so which changes of its schema are safe.
type direction string

const (
	request direction = "request"
	reply   direction = "reply"
)

// schemas tells the JSON schemas of a document. One with a name is told once for each direction.
type schemas struct {
	compat.Surface
	document gjson.Result
}

// resolve follows a reference, if node is one.
func (s schemas) resolve(node gjson.Result) gjson.Result {
	if ref := node.Get("$ref").Str; ref != "" {
		return s.document.Get(strings.ReplaceAll(strings.TrimPrefix(ref, "#/"), "/", "."))
	}
	return node
}

func (s schemas) add(subject string, way direction, schema gjson.Result) {
	s.Promise("%s", subject)
	if ref := schema.Get("$ref").Str; ref != "" {
		s.Promise("%s is %s", subject, path.Base(ref))
		if named := string(way) + " " + path.Base(ref); !s.Surface[named] {
			s.add(named, way, s.resolve(schema))
		}
	}
	for name, property := range schema.Get("properties").Map() {
		s.add(subject+"."+name, way, property)
	}
	for suffix, keyword := range map[string]string{"[]": "items", ".*": "additionalProperties"} {
		if inner := schema.Get(keyword); inner.IsObject() {
			s.add(subject+suffix, way, inner)
		}
	}
	for _, part := range schema.Get("allOf").Array() {
		s.add(subject, way, part)
	}
	for _, choice := range append(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()...) {
		name := cmp.Or(choice.Get("$ref").Str, choice.Get("type").String(), choice.Get("required|@ugly").Raw)
		s.add(subject+"("+path.Base(name)+")", way, choice)
	}
	for _, value := range schema.Get("enum").Array() {
		s.Promise("%s may be %s", subject, value.Raw)
	}
	kinds := schema.Get("type").Array()
	if schema.Get("nullable").Bool() {
		kinds = append(kinds, gjson.Parse(`"null"`))
	}
	if way == request {
		s.addRequest(subject, kinds, schema)
	} else {
		s.addReply(subject, kinds, schema)
	}
}

func (s schemas) addRequest(subject string, kinds []gjson.Result, schema gjson.Result) {
	for _, kind := range kinds {
		s.Promise("%s takes %s", subject, kind.Str)
		s.Demand(subject, "a type")
	}
	if value := schema.Get("default"); value.Exists() {
		s.Promise("%s defaults to %s", subject, value.Get("@ugly").Raw)
	}
	for _, name := range schema.Get("required").Array() {
		s.Demand(subject, "%s", name.Str)
	}
	for _, limit := range []string{"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern", "format"} {
		if value := schema.Get(limit); value.Exists() {
			s.Demand(subject, "%s %s", limit, value.Raw)
		}
	}
	if schema.Get("enum").Exists() {
		s.Demand(subject, "a listed value")
	}
	if schema.Get("additionalProperties").Type == gjson.False {
		s.Demand(subject, "no other field")
	}
}

func (s schemas) addReply(subject string, kinds []gjson.Result, schema gjson.Result) {
	for _, kind := range kinds {
		s.Demand(subject, "reading %s", kind.Str)
	}
	if format := schema.Get("format").Str; format != "" {
		s.Promise("%s has format %s", subject, format)
	}
	for _, name := range schema.Get("required").Array() {
		s.Promise("%s always has %s", subject, name.Str)
	}
}

func openAPI(document string) compat.Surface {
	s := schemas{compat.Surface{}, gjson.Parse(document)}
	for route, methods := range s.document.Get("paths").Map() {
		for method, operation := range methods.Map() {
			s.addOperation(strings.ToUpper(method)+" "+route, operation)
		}
	}
	for name, scheme := range s.document.Get("components.securitySchemes").Map() {
		s.Promise("key %s is sent as %s", name, scheme.Get("[type,scheme,in,name]").Raw)
	}
	return s.Surface
}

func (s schemas) addOperation(subject string, operation gjson.Result) {
	s.Promise("%s", subject)
	if id := operation.Get("operationId").Str; id != "" {
		s.Promise("%s is named %s", subject, id)
	}
	security := operation.Get("security")
	if !security.Exists() {
		security = s.document.Get("security")
	}
	for _, keys := range security.Array() {
		s.Promise("%s opens with %s", subject, keys.Get("@keys").Raw)
	}
	for _, parameter := range operation.Get("parameters").Array() {
		parameter = s.resolve(parameter)
		name := parameter.Get("in").Str + " " + parameter.Get("name").Str
		s.add(subject+" "+name, request, parameter.Get("schema"))
		if parameter.Get("required").Bool() {
			s.Demand(subject, "%s", name)
		}
	}
	body := s.resolve(operation.Get("requestBody"))
	if body.Get("required").Bool() {
		s.Demand(subject, "a body")
	}
	s.addContent(subject+" body", request, body)
	for status, response := range operation.Get("responses").Map() {
		s.Promise("%s %s", subject, status)
		s.addContent(subject+" "+status, reply, s.resolve(response))
	}
}

func (s schemas) addContent(subject string, way direction, message gjson.Result) {
	for mediaType, content := range message.Get("content").Map() {
		s.add(subject+" "+strings.TrimPrefix(mediaType, "application/"), way, content.Get("schema"))
	}
}

func TestNetworkAPIIsKept(t *testing.T) {
	owner := start(t, configIn(t.TempDir()), t.TempDir())
	t.Run("OpenAPI", func(t *testing.T) {
		openAPI(owner.call("GET /api/openapi.json", "").Raw).Hold(t, "testdata/openapi.txt")
	})
	t.Run("MCP", func(t *testing.T) {
		s := compat.Surface{}
		for _, group := range []string{"", "traces", "amp", "report", "gateway", "record"} {
			for _, tool := range owner.call("POST /mcp?tools="+group, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).Get("result.tools").Array() {
				name, input := tool.Get("name").Str, tool.Get("inputSchema")
				s.Promise("%s is in group %s", name, cmp.Or(group, "default"))
				schemas{s, input}.add(name, request, input)
			}
		}
		for _, resource := range owner.call("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"resources/list"}`).Get("result.resources").Array() {
			s.Promise("resource %s", resource.Get("uri").Str)
		}
		s.Hold(t, "testdata/mcp.txt")
	})
}

func TestSchemaChangesAreToldApart(t *testing.T) {
	const document = `{"security": [{}, {"bearer": []}], "paths": {"/runs": {"post": {
		"parameters": [{"name": "by", "in": "query", "schema": {"type": "string", "enum": ["day", "week"], "default": "day"}}],
		"requestBody": {"content": {"application/json": {"schema": {
			"required": ["goal"], "properties": {"goal": {"type": "string", "minLength": 2, "maxLength": 50}, "tag": {}}}}}},
		"responses": {"200": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Run"}}}}}}}},
		"components": {"schemas": {"Run": {"required": ["id"], "properties": {
			"id": {"type": "integer"}, "parts": {"items": {"$ref": "#/components/schemas/Run"}}}}}}}`
	tryEdits(t, document, openAPI, []edit{
		{`"paths": {`, `"paths": {"/new": {"get": {"parameters": [{"name": "q", "in": "query", "required": true}]}}, `, harmless},
		{`"parameters": [`, `"parameters": [{"name": "q", "in": "query"}, `, harmless},
		{`"week"`, `"week", "month"`, harmless},
		{`"required": ["goal"], `, ``, harmless},
		{`"tag": {}`, `"tag": {}, "more": {"required": ["x"]}`, harmless},
		{`"maxLength": 50`, `"maxLength": 100`, harmless},
		{`"minLength": 2`, `"minLength": 1`, harmless},
		{`["id"], "properties": {`, `["id", "at"], "properties": {"at": {"type": "string"}, `, harmless},
		{`"/runs"`, `"/sessions"`, breaking},
		{`{}, {"bearer"`, `{"bearer"`, breaking},
		{`"in": "query"`, `"in": "query", "required": true`, breaking},
		{`, "week"`, ``, breaking},
		{`"default": "day"`, `"default": "week"`, breaking},
		{`["goal"]`, `["goal", "tag"]`, breaking},
		{`"maxLength": 50`, `"maxLength": 9`, breaking},
		{`"minLength": 2`, `"minLength": 3`, breaking},
		{`"tag": {}`, `"tag": {"type": "string"}`, breaking},
		{`"tag": {}`, `"tag": {"enum": [1]}`, breaking},
		{`"200"`, `"201"`, breaking},
		{`"required": ["id"], `, ``, breaking},
		{`"type": "integer"`, `"type": "string"`, breaking},
		{`"type": "integer"`, `"type": "integer", "nullable": true`, breaking},
		{`"parts"`, `"steps"`, breaking},
	})
}
