package evidence

import (
	"cmp"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// linksOf tells what an event that is not a prompt reached.
func linksOf(e canonical.Event) []link {
	text := e.Payload.Text
	switch e.Kind {
	case "tool_call":
		return callLinks(e)
	case "file_op":
		return fileLinks(e, cmp.Or(e.Scope.File, text("target")), writes)
	case "diff_summary":
		path := cmp.Or(text("file"), e.Scope.File)
		return []link{fileLink(path, writes, "diff"), output(e, joined(": ", "Diff", path))}
	case "artifact_created":
		if text("artifact_type") == "reasoning" {
			return nil // It is context, and there is one for nearly every model call.
		}
		return []link{output(e, text("title", "text", "artifact_type"))}
	case "verification":
		return []link{output(e, joined(": ", text("type"), text("result")))}
	case "verification_run":
		return []link{output(e, joined(": ", text("command", "run_type"), text("result", "status")))}
	case "session_end":
		return []link{output(e, joined(": ", cmp.Or(text("outcome"), "End"), text("summary")))}
	case "network_egress":
		return []link{egress(e)}
	case "credential_sent":
		return []link{{edge: sends, node: endpointNode, key: text("endpoint"), told: Metadata{CredentialKinds: appendNew(nil, text("credential_kind"))}}}
	case "remote_code_load":
		return []link{{edge: sends, edgeLabel: "remote code", node: endpointNode, key: text("uri", "source"), told: Metadata{Requests: 1, BytesIn: field(e, "bytes").Int()}}}
	case "memory_op":
		return memoryLinks(e)
	case "background_activity":
		return []link{worker(e)}
	case "capability_in_use":
		return []link{capability(e)}
	case "token_usage_checkpoint":
		if field(e, "hidden").Bool() {
			purpose := text("purpose")
			return []link{{edge: spawns, node: workerNode, key: joined(":", "hidden_model_call", purpose), label: joined(": ", "Hidden model call", purpose)}}
		}
	}
	return nil
}

// fileLinks places an operation on path, and on any other files that it lists.
func fileLinks(e canonical.Event, path, usualEdge string) []link {
	action := e.Payload.Text("action")
	edge := cmp.Or(edgeOfOperation[detail(e, "access").Str], verbOf(action), usualEdge)
	links, listed := []link{fileLink(path, edge, action)}, map[string]bool{path: true}
	for _, file := range detail(e, "files").Array() {
		if !listed[file.Str] {
			links, listed[file.Str] = append(links, fileLink(file.Str, edge, action)), true
		}
	}
	return links
}

func fileLink(path, edge, action string) link {
	return link{edge: edge, edgeLabel: action, node: fileNode, key: path}
}

func output(e canonical.Event, label string) link {
	return link{edge: produces, node: outputNode, key: e.ID, label: cmp.Or(label, e.Kind)}
}

func egress(e canonical.Event) link {
	told := Metadata{Requests: 1, BytesOut: field(e, "bytes_out").Int(), BytesIn: field(e, "bytes_in").Int()}
	if field(e, "blocked").Bool() {
		told = Metadata{Blocked: 1}
	}
	told.Loopback = field(e, "loopback").Bool()
	return link{edge: sends, node: endpointNode, key: e.Payload.Text("endpoint"), told: told}
}

var edgeOfOperation = map[string]string{"read": reads, "write": writes, "sync": syncs, "inject": injects}

func memoryLinks(e canonical.Event) []link {
	store, path, op := cmp.Or(e.Payload.Text("store"), "unknown"), e.Payload.Text("path"), e.Payload.Text("op")
	edge := cmp.Or(edgeOfOperation[op], reads)
	links := []link{{edge: edge, edgeLabel: op, node: memoryNode, key: joined(":", store, path), label: joined(": ", store, path)}}
	if edge == syncs || field(e, "remote_sync").Bool() {
		links = append(links, fileLink(path, syncs, store))
	}
	return links
}

// worker gives each subagent a node of its own, and other workers one for each type.
func worker(e canonical.Event) link {
	kind, action, agent := cmp.Or(e.Payload.Text("worker_type"), "unknown"), e.Payload.Text("action"), ""
	if kind == "subagent" {
		agent = cmp.Or(e.Payload.Text("agent_id"), e.Scope.AgentID)
	}
	edge := spawns
	if action == "read" || action == "write" {
		edge = edgeOfOperation[action]
	}
	return link{edge: edge, edgeLabel: e.Payload.Text("visibility"), node: workerNode, key: joined(":", kind, agent), label: joined(": ", kind, agent)}
}

func capability(e canonical.Event) link {
	kind, name := e.Payload.Text("type"), e.Payload.Text("name", "event")
	l := link{edge: spawns, edgeLabel: e.Payload.Text("event"), node: workerNode, key: joined(":", kind, name), label: joined(": ", kind, name)}
	if field(e, "configured").Bool() {
		l.edge = ""
	}
	return l
}
