package provider

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxServers limits the MCP servers that are read from one request.
const maxServers = 128

// MCPServers lists the MCP servers whose tools a request's plain body offers the model.
func MCPServers(body []byte) (servers []string) {
	if !bytes.Contains(body, []byte(`"mcp`)) {
		return nil
	}
	add := func(name string) {
		if name = clip(name, maxLabel); name != "" && len(servers) < maxServers && !slices.Contains(servers, name) {
			servers = append(servers, name)
		}
	}
	for name, list := range gjson.ParseBytes(body).ForEach {
		switch name.Str {
		case "tools":
			eachServer(list, add)
		case "mcp_servers": // those that Anthropic calls itself
			for _, server := range list.ForEach {
				add(server.Get("name").Str)
			}
		case "input": // where Responses adds tools in the course of a conversation
			for _, item := range list.ForEach {
				if kind := item.Get("type").Str; kind == "additional_tools" || kind == "tool_search_output" {
					eachServer(item.Get("tools"), add)
				}
			}
		}
	}
	return servers
}

func eachServer(tools gjson.Result, visit func(name string)) {
	for _, tool := range tools.ForEach {
		visit(cmp.Or(event.MCPServerOf(cmp.Or(tool.Get("name").Str, tool.Get("function.name").Str)), tool.Get("server_label").Str))
		for _, declared := range tool.Get("functionDeclarations").ForEach {
			visit(event.MCPServerOf(declared.Get("name").Str))
		}
	}
}
