package codex

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// Exports implements [adapter.TelemetryReader]. The service is named for
// whatever hosts the thread, such as codex_exec or codex-app-server.
func (*Adapter) Exports(s adapter.Signal) bool {
	service := strings.ToLower(s.Attrs.Text("service.name"))
	return strings.HasPrefix(s.Name, "codex.") || strings.HasPrefix(service, Type) && s.Attrs.Text("telemetry.sdk.language") == "rust"
}

// ReadTelemetry implements [adapter.TelemetryReader]. The logs name no response,
// so they are all fallbacks, and a thread that has a rollout is left to that. The
// spans are a profile of Codex's own code, and tell nothing more.
func (a *Adapter) ReadTelemetry(host adapter.Host, tenant string, signals []adapter.Signal) []event.Record {
	// A thread's origin may be logged after its first steps.
	for _, s := range signals {
		a.noteOrigin(tenant, s)
	}
	rollouts := listing{}
	isFiled := func(thread string) bool {
		return tenant == "" && slices.ContainsFunc(a.roots(host), func(root string) bool { return len(rollouts.find(root, thread)) > 0 })
	}
	var records []event.Record
	for _, s := range signals {
		thread := s.Attrs.Text("conversation.id")
		root := a.lineage.rootOf(tenant, thread)
		if s.IsSpan || root == noSession || isFiled(thread) {
			continue
		}
		for _, r := range readSignal(s) {
			r.Session, r.Fallback, r.Start = session(root), true, cmp.Or(r.Start, s.End)
			if thread != root {
				r.Subagent = thread
			}
			records = append(records, r)
		}
	}
	return records
}

func (a *Adapter) noteOrigin(tenant string, s adapter.Signal) {
	switch text := s.Attrs.Text; {
	case s.Name == "codex.agent_communication" && text("kind") == "spawn":
		a.lineage.note(tenant, text("receiver_thread_id"), a.lineage.rootOf(tenant, text("sender_thread_id")))
	case s.Name == "codex.conversation_starts" && isTitleThread(s) && a.lineage.rootOf(tenant, text("conversation.id")) == text("conversation.id"):
		a.lineage.note(tenant, text("conversation.id"), noSession)
	}
}

// isTitleThread knows the thread that the TUI starts to name another: it can do
// nothing, and lacks the server that the TUI gives to a person's threads.
func isTitleThread(start adapter.Signal) bool {
	text := start.Attrs.Text
	return text("originator") == "codex-tui" && text("approval_policy") == "never" && text("sandbox_policy") == "read-only" && text("mcp_servers") == ""
}

func readSignal(s adapter.Signal) []event.Record {
	working := hookformat.Status(event.Thinking, "")
	switch s.Name {
	case "codex.user_prompt":
		prompt := event.Record{Kind: event.KindPrompt, ID: signalID(s)}
		if text := s.Attrs.Text("prompt"); text != "[REDACTED]" {
			prompt.Text = text
		}
		return []event.Record{prompt}
	case "codex.sse_event":
		if s.Attrs.Text("event.kind") == "response.completed" {
			return signalledResponse(s)
		}
	case "codex.tool_decision":
		return []event.Record{working}
	case "codex.tool_result":
		// A command that a script ran is part of the script's call, as in a rollout.
		if !strings.HasPrefix(s.Attrs.Text("call_id"), "exec-") {
			return []event.Record{signalledTool(s), working}
		}
	}
	return nil
}

// signalID names a log record, whose time is in nanoseconds.
func signalID(s adapter.Signal) string {
	return s.Attrs.Text("conversation.id") + "-" + strconv.FormatInt(s.End.UnixNano(), 10)
}

// signalledResponse takes each response for the turn's last, since no record
// marks that. If the turn goes on, its next tool says so.
func signalledResponse(s adapter.Signal) []event.Record {
	resting := hookformat.Status(event.Idle, "")
	if failure := s.Attrs.Text("error.message"); failure != "" {
		text := cmp.Or(gjson.Get(failure, "error.message").Str, failure)
		return []event.Record{{Kind: event.KindNote, ID: signalID(s), Name: event.NoteError, Text: text}, resting}
	}
	used := event.Tokens{
		CacheRead: s.Count("cached_token_count"), CacheWrite: s.Count("cache_write_token_count"),
		Output: s.Count("output_token_count"), Reasoning: s.Count("reasoning_token_count"),
	}
	used.Input = max(s.Count("input_token_count")-used.CacheRead-used.CacheWrite, 0)
	if used.Total() == 0 { // a connection's warm-up, or the stream's own note of the event
		return nil
	}
	call := &event.ModelCall{Model: s.Attrs.Text("model"), Tokens: &used, LocalID: true, FirstToken: s.Millis("ttft_ms"), ServiceTier: s.Attrs.Text("service_tier")}
	return []event.Record{{Kind: event.KindModelCall, ID: signalID(s), End: s.End, Outcome: event.Succeeded, Call: call}, resting}
}

// signalledTool reads the output for how the call went: it has "succeeded" after any exit code.
func signalledTool(s adapter.Signal) event.Record {
	name, input := s.Attrs.Text("tool_name"), s.Attrs.Text("arguments")
	c := call{ID: cmp.Or(s.Attrs.Text("call_id"), signalID(s)), Name: name, Start: s.End.Add(-s.Millis("duration_ms"))}
	out := readJoined(s.Attrs.Text("output"))
	c.note(out.outcome, out.exitCode)
	if s.Attrs.Text("success") == "false" {
		c.note(event.Failed, nil)
	}
	r := c.result(s.End, event.Succeeded, out.text)
	r.Tool.Input, r.Tool.Summary = input, summarize(name, input)
	return r
}
