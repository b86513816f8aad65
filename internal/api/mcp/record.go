package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
)

// Neither is repeatable: each call adds an event.
var (
	groupRecord  = group{name: "record", onRequest: true}
	groupGateway = group{name: "gateway"}
)

// recordTools let an agent keep an audit log of its own work.
func recordTools() (tools []tool) {
	for _, t := range recorder.RecordTools() {
		tools = append(tools, recordTool(groupRecord, t))
	}
	gateway := recorder.NewGateway()
	return append(tools, recordTool(groupGateway, gateway.Begin), recordTool(groupGateway, gateway.Act), recordTool(groupGateway, gateway.End))
}

// recordTool answers in compact JSON, since an agent calls it at every step.
func recordTool(g group, t recorder.Tool) tool {
	run := func(ctx context.Context, c call, arguments json.RawMessage) (string, error) {
		writer := logbook.Writer{Tenant: c.Tenant, Verified: c.Verified, HaltsOnLoop: c.HaltsOnLoop}
		result, err := c.amp.Recorder.Use(ctx, t, recorder.Client{Writer: writer, Name: c.client, Auto: c.auto}, arguments)
		if err != nil {
			return "", fmt.Errorf("Error: %w", err) //nolint:staticcheck // Clients of the audit API look for the word.
		}
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(result)
		return strings.TrimSuffix(text.String(), "\n"), err
	}
	return tool{group: g, name: t.Name, description: t.Description, schema: t.Schema(), run: run}
}
