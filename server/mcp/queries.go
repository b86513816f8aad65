package mcp

// queryTools lists the trace queries, each as newTool(groupTraces, name, description, handler).
func queryTools() []tool { return nil }
