package mcp_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// probes returns arguments for any tool: the required ones alone, and then with
// each further text. Every text is the given one.
func probes(tool *sdk.Tool, text string) []object {
	encoded, _ := json.Marshal(tool.InputSchema)
	schema, values, required := gjson.ParseBytes(encoded), object{}, object{}
	for name, property := range schema.Get("properties").Map() {
		switch {
		case property.Get("enum").Exists():
			values[name] = property.Get("enum.0").Value()
		case property.Get("type").Str == "string":
			values[name] = text
		case property.Get("type").Str == "array":
			values[name] = []string{text}
		}
	}
	for _, name := range schema.Get("required").Array() {
		required[name.Str] = values[name.Str]
	}
	all := []object{required}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if required[name] == nil {
			args := maps.Clone(required)
			args[name] = values[name]
			all = append(all, args)
		}
	}
	return all
}

// answers calls every tool that reads, or every other, with each probe.
func (a agent) answers(reading bool, texts ...string) map[string][]string {
	byTool := map[string][]string{}
	for _, tool := range a.tools() {
		for _, text := range texts {
			for _, args := range probes(tool, text) {
				if tool.Annotations.ReadOnlyHint == reading {
					answer, _ := a.try(tool.Name, args)
					byTool[tool.Name] = append(byTool[tool.Name], fmt.Sprintln(args, answer))
				}
			}
		}
	}
	return byTool
}

func TestNoToolLetsAProjectSeeOrChangeAnother(t *testing.T) {
	const trace = "payroll"
	d := startDaemon(t)
	key := d.project("first", "notify")
	first, second := d.connect(key, "?tools="+everyGroup), d.connect(d.project("second", "notify"), "?tools="+everyGroup)
	same := func(what string, before, after map[string][]string) {
		for tool, answers := range after {
			for i, answer := range answers {
				if answer != before[tool][i] {
					t.Errorf("%s: %s answered\n%sand now\n%s", what, tool, before[tool][i], answer)
				}
			}
		}
	}
	names := []string{trace, trace[:3], first.begin(trace)}
	blank, unaware := first.answers(true, names...), second.answers(true, names...)
	for tool, answers := range unaware {
		for _, answer := range answers {
			if strings.Contains(answer, "begin") {
				t.Errorf("%s shows another's span: %s", tool, answer)
			}
		}
	}

	status, answer := d.request(http.MethodPost, "/v1/ingest", key, `{"spans": [
		{"traceId": "payroll", "spanId": "1", "type": "llm", "model": "gpt-4o", "inputTokens": 5, "outputTokens": 6, "durationMs": 7},
		{"traceId": "payroll", "spanId": "2", "parentSpanId": "begin", "type": "tool", "name": "payroll", "toolName": "payroll", "durationMs": 8,
			"toolInputPreview": {"command": "payroll"}, "toolOutputStatus": "denied", "attributes": {"hitl.decision": "deny"}}]}`)
	if status != http.StatusAccepted {
		t.Fatal(status, answer)
	}
	same("another's reports show", unaware, second.answers(true, names...))
	// The probes must reach the data, or the line above could not fail.
	filled := first.answers(true, names...)
	for tool := range filled {
		if slices.Equal(blank[tool], filled[tool]) {
			t.Errorf("%s shows its own project nothing of these spans: add one that it shows", tool)
		}
	}

	if len(second.answers(false, names...)) == 0 {
		t.Error("no tool that writes was called")
	}
	same("another's reports change it", filled, first.answers(true, names...))
	d.hasStatus(names[2], "active")
}
