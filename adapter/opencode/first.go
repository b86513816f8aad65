package opencode

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// How the first generation words the errors of calls that it did not run.
const (
	userRefused   = "The user rejected permission to use this specific tool call"
	userDismissed = "The user dismissed this question"
	ruleRefused   = "The user has specified a rule which prevents you"
)

// parseFirst reads a message of the first generation, or of the files before it.
func (p *parser) parseFirst(m message, data gjson.Result, parts []content) {
	created := timeOf(data, time.UnixMilli(m.created), "time.created")
	if data.Get("role").Str == "user" {
		var said []string
		for _, part := range ofType(parts, "text") {
			if !part.Get("synthetic").Bool() && !part.Get("ignored").Bool() {
				said = append(said, text(part.Result, "text"))
			}
		}
		p.emitText(event.KindPrompt, m.id, "", strings.Join(said, "\n\n"), created)
		return
	}
	if isUsersCommand(parts) {
		return
	}
	completed := timeOf(data, time.Time{}, "time.completed")
	summary := data.Get("summary").Type == gjson.True
	for _, part := range parts {
		switch part.Get("type").Str {
		case "text":
			if at := timeOf(part.Result, completed, "time.end"); !at.IsZero() && !summary && !part.Get("synthetic").Bool() {
				p.emitText(event.KindReply, part.id, m.id, text(part.Result, "text"), at)
			}
		case "tool":
			p.firstTool(m.id, part, created)
		}
	}
	if completed.IsZero() {
		return
	}
	p.firstCalls(m.id, data, parts, created, completed)
	outcome, why := firstOutcome(data, parts)
	if summary && outcome == event.Succeeded {
		p.emit(event.Record{Kind: event.KindNote, ID: m.id, Name: event.NoteCompaction, Start: completed})
	} else if outcome != "" {
		p.emit(event.Record{Kind: event.KindTurnEnd, ID: m.id, Outcome: outcome, Text: why, Start: completed})
	}
}

func ofType(parts []content, kind string) []content {
	return slices.DeleteFunc(slices.Clone(parts), func(part content) bool { return part.Get("type").Str != kind })
}

// isUsersCommand knows a command that the user typed after "!". It is stored as a
// tool call with a ULID, and with no step of the model around it.
func isUsersCommand(parts []content) bool {
	const ulidLength = 26
	return len(parts) == 1 && parts[0].Get("tool").Str == "bash" && len(parts[0].Get("callID").Str) == ulidLength
}

// firstCalls reports a call for each step. The message has only its last step's
// tokens, and early releases took several steps in one.
func (p *parser) firstCalls(id string, data gjson.Result, parts []content, start, end time.Time) {
	call := event.ModelCall{Provider: text(data, "providerID"), Model: text(data, "modelID")}
	if data.Get("summary").Type == gjson.True {
		call.Purpose = "compaction"
	}
	steps := ofType(parts, "step-finish")
	if len(steps) <= 1 {
		if call.Tokens = tokensOf(data.Get("tokens")); call.Tokens != nil {
			p.emitCall(id, call, start, end)
			return
		}
	}
	for n, step := range steps {
		if call.Tokens = tokensOf(step.Get("tokens")); n > 0 {
			id = step.id
		}
		p.emitCall(id, call, start, end)
	}
}

func (p *parser) firstTool(messageID string, part content, created time.Time) {
	state := toolState(part.Get("state").Map())
	r, ok := toolCall(state)
	if !ok {
		return
	}
	r.ID, r.Parent, r.Name = cmp.Or(text(part.Result, "callID"), part.id), messageID, text(part.Result, "tool")
	r.Start = timeOf(state["time"], created, "start")
	if r.Outcome != "" {
		failure := state["error"].Str
		r.End, r.Tool.Output = timeOf(state["time"], r.Start, "end"), strings.Clone(cmp.Or(failure, state["output"].Str))
		switch {
		case strings.Contains(failure, userRefused), strings.Contains(failure, userDismissed), strings.Contains(failure, ruleRefused):
			r.Outcome = event.Denied
		case r.Outcome == event.Failed && state["metadata"].Get("interrupted").Bool(), failure == "Tool execution aborted",
			r.Outcome == event.Failed && r.Tool.ExitCode == nil && strings.Contains(r.Tool.Output, "User aborted the command"):
			r.Outcome = event.Interrupted
		case r.Name == "invalid": // It stands in for a call that named no tool, or had bad arguments.
			r.Outcome = event.Failed
		}
	}
	p.emit(r)
}

// endsTurn knows a plain refusal. One with feedback has more words, and the model then goes on.
func endsTurn(tool content) bool {
	if tool.Get("state.status").Str != "error" {
		return false
	}
	failure := tool.Get("state.error").Str
	return strings.HasSuffix(failure, userRefused+".") || strings.HasSuffix(failure, userDismissed)
}

// firstOutcome says how a finished message ends its turn, if it does.
func firstOutcome(data gjson.Result, parts []content) (outcome event.Outcome, why string) {
	if failure := data.Get("error"); failure.Get("name").Str == "MessageAbortedError" {
		return event.Interrupted, ""
	} else if failure.IsObject() {
		return event.Failed, cmp.Or(text(failure, "data.message"), text(failure, "name"))
	}
	finish := data.Get("finish").Str
	goesOn := finish == "" || finish == "tool-calls" || finish == "unknown"
	for _, tool := range ofType(parts, "tool") {
		if endsTurn(tool) {
			return event.Denied, ""
		}
		// Some providers say "stop" after a tool call too.
		goesOn = goesOn || !tool.Get("metadata.providerExecuted").Bool()
	}
	if goesOn {
		return "", ""
	}
	return event.Succeeded, ""
}
