// Package mcp is amp's MCP server: its tools, the route that serves them over
// Streamable HTTP, and the bridge that offers them on a program's standard streams.
//
// A tool is one call of [newTool], in one of the lists that [catalogue] joins.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agent-monitor-proxy/amp/internal/arguments"
)

// maxResultBytes is the last guard of an agent's context. Each tool keeps well
// within it by limits of its own.
const maxResultBytes = 256 << 10

// A group is the tools that a client asks for by one name.
type group struct {
	name     string
	readOnly bool
	// repeatable says that a call made twice does no more than once.
	repeatable bool
	// onRequest keeps it from a client that asks for nothing.
	onRequest bool
}

var (
	groupTraces = group{name: "traces", readOnly: true, repeatable: true}
	groupAmp    = group{name: "amp", readOnly: true, repeatable: true}
	groupReport = group{name: "report", repeatable: true}
)

func catalogue() []tool { return slices.Concat(queryTools(), ampTools(), reportTools(), recordTools()) }

type tool struct {
	group             group
	name, description string
	schema            *jsonschema.Schema
	run               func(ctx context.Context, c call, arguments json.RawMessage) (string, error)
}

// newTool defines a tool whose arguments are the struct Args: see [schemaOf] for
// its tags. They have been checked, and given their defaults, when handle gets them.
//
// The result is one text block: a string as it is, and anything else as indented
// JSON. An error is shown to the agent as the tool's failure.
func newTool[Args any](g group, name, description string, handle func(context.Context, call, Args) (any, error)) tool {
	schema := schemaOf[Args]()
	run := func(ctx context.Context, c call, given json.RawMessage) (string, error) {
		var args Args
		if err := arguments.Decode(schema, given, &args); err != nil {
			return "", err
		}
		result, err := handle(ctx, c, args)
		if err != nil {
			return "", err
		}
		return render(result)
	}
	return tool{group: g, name: name, description: description, schema: schema.Schema(), run: run}
}

func render(result any) (string, error) {
	if prose, ok := result.(string); ok {
		return prose, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		return "", fmt.Errorf("encode the result: %w", err)
	}
	if text.Len() > maxResultBytes {
		return "", fmt.Errorf("the result is over the limit of %d bytes: ask for less", maxResultBytes)
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

// choose returns the tools that a list of groups and tools names, or the default ones for an empty list.
func choose(tools []tool, list string) ([]tool, error) {
	names := strings.Fields(strings.ReplaceAll(list, ",", " "))
	var groups []string
	for _, t := range tools {
		groups = append(groups, t.group.name)
	}
	for _, name := range names {
		if !slices.Contains(groups, name) && !slices.ContainsFunc(tools, func(t tool) bool { return t.name == name }) {
			return nil, fmt.Errorf("%q is no tool, and none of the groups %s", name, strings.Join(slices.Compact(groups), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(tools), func(t tool) bool {
		if len(names) == 0 {
			return t.group.onRequest
		}
		return !slices.Contains(names, t.group.name) && !slices.Contains(names, t.name)
	}), nil
}
