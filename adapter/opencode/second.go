package opencode

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// subagentPreface is put before each task.
const subagentPreface = "You are a subagent spawned by another session.\n"

// parseSecond reads a message of the second generation.
func (p *parser) parseSecond(m message, data gjson.Result, parts []content) {
	created := timeOf(data, time.UnixMilli(m.created), "time.created")
	call := event.ModelCall{Provider: text(data, "model.providerID"), Model: text(data, "model.id"), Tokens: tokensOf(data.Get("tokens"))}
	switch m.kind {
	case "user":
		p.emitText(event.KindPrompt, m.id, "", strings.TrimPrefix(text(data, "text"), subagentPreface), created)
	case "assistant":
		before := len(p.records)
		p.secondContent(m.id, data, parts, created)
		refused := slices.ContainsFunc(p.records[before:], func(r event.Record) bool { return r.Outcome == event.Denied })
		if retry := data.Get("retry"); retry.IsObject() {
			p.emit(event.Record{
				Kind: event.KindNote, ID: m.id + ":retry" + retry.Get("attempt").String(), Name: event.NoteError,
				Text: text(retry, "error.message"), Start: created,
			})
		}
		if data.Get("time.completed").Exists() && (call.Tokens != nil || !data.Get("error").IsObject()) {
			p.emitCall(m.id, call, created, timeOf(data, created, "time.streamed", "time.completed"))
		}
		if refused && data.Get("error.type").Str == "aborted" {
			// No idle row follows a step that a refusal has stopped.
			p.emit(event.Record{Kind: event.KindTurnEnd, ID: m.id, Outcome: event.Denied, Start: timeOf(data, created, "time.completed")})
		}
	case "compaction":
		if call.Purpose = "compaction"; call.Tokens != nil {
			call.Model = cmp.Or(call.Model, p.session.model)
			p.emitCall(m.id, call, created, created)
		}
		if data.Get("status").Str == "completed" {
			p.emit(event.Record{Kind: event.KindNote, ID: m.id, Name: event.NoteCompaction, Start: created})
		}
	case "idle":
		end := event.Record{Kind: event.KindTurnEnd, ID: m.id, Outcome: event.Interrupted, Start: created}
		switch data.Get("outcome").Str {
		case "succeeded":
			end.Outcome = event.Succeeded
		case "failed":
			end.Outcome, end.Text = event.Failed, text(data, "error.message")
		}
		p.emit(end)
	}
}

func (p *parser) secondContent(messageID string, data gjson.Result, parts []content, created time.Time) {
	if len(parts) == 0 {
		for n, part := range data.Get("content").Array() {
			parts = append(parts, content{strconv.Itoa(n), part})
		}
	}
	for n, part := range parts {
		switch part.Get("type").Str {
		case "text":
			// Text has no time of its own: it is over when something follows it.
			at := timeOf(data, time.Time{}, "time.streamed", "time.completed")
			if n+1 < len(parts) {
				at = timeOf(parts[n+1].Result, at, "time.created")
			}
			if !at.IsZero() {
				p.emitText(event.KindReply, messageID+":"+part.id, messageID, text(part.Result, "text"), at)
			}
		case "tool":
			p.secondTool(messageID, part, created)
		}
	}
}

func (p *parser) secondTool(messageID string, part content, created time.Time) {
	state := toolState(part.Get("state").Map())
	r, ok := toolCall(state)
	if !ok {
		return
	}
	r.ID, r.Parent, r.Name = cmp.Or(text(part.Result, "id"), messageID+":"+part.id), messageID, text(part.Result, "name")
	r.Start = timeOf(part.Result, created, "time.ran", "time.created")
	if r.Outcome == "" {
		p.emit(r)
		return
	}
	var output []string
	for _, piece := range append(state["content"].Get("#.text").Array(), state["error"].Get("message")) {
		if piece.Str != "" {
			output = append(output, piece.Str)
		}
	}
	r.End, r.Tool.Output = timeOf(part.Result, r.Start, "time.completed"), strings.Clone(strings.Join(output, "\n"))
	switch failure := state["error"].Get("type").Str; {
	case strings.HasPrefix(failure, "permission."), failure == "aborted" && strings.HasPrefix(state["error"].Get("message").Str, "The user "):
		r.Outcome = event.Denied
	case failure == "aborted", failure == "tool.interrupted":
		r.Outcome = event.Interrupted
	case state["metadata"].Get("timeout").Type == gjson.True, state["metadata"].Get("signal").Str != "":
		r.Outcome = event.Failed
	}
	p.emit(r)
}
