package qwencode

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// maxAttempts is how often Qwen Code tries a request.
const maxAttempts = 7

// A parser reads a chat or a subagent's file.
type parser struct {
	Info event.SessionInfo
	// Response is the model call whose assistant line is due.
	Response string
	// Ended is set between turns, and Slash before a slash command's prompt.
	Ended, Slash bool
	Errors       int

	path    string
	line    gjson.Result
	records []event.Record
}

func newParser(path string) tail.Parser { return &parser{path: path} }

func (p *parser) text(path string) string { return strings.Clone(p.line.Get(path).Str) }

func (p *parser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	if !gjson.ValidBytes(line) {
		return records, errors.New("the line is not JSON")
	}
	p.line, p.records = gjson.ParseBytes(line), records
	kind, subtype, root := p.text("type"), p.text("subtype"), p.text("agentId") == ""
	if p.text("sessionId") == "" {
		return records, nil
	}
	// Only a copied model call finds its maker, through any number of forks.
	if origin := p.text("forkedFrom.sessionId"); origin != "" {
		p.Info.ForkedFrom = origin
		if e := p.line.Get("systemPayload.uiEvent"); e.Get(`event\.name`).Str == "qwen-code.api_response" {
			call := modelCall(e, p.text("uuid"), p.line.Get("timestamp").Time())
			call.Copied, call.Session, call.Source = true, event.Session{Agent: Type, ID: origin}, event.SourceFile
			records = append(records, call)
		}
		return records, nil
	}
	if root {
		p.describe()
	}
	switch {
	case kind == "user":
		p.user(root, subtype)
	case kind == "assistant":
		p.assistant(root)
	case kind == "tool_result":
		p.results(root)
	case subtype == "ui_telemetry":
		p.telemetry(p.line.Get("systemPayload.uiEvent"))
	case subtype == "chat_compression":
		p.add(event.Record{Kind: event.KindNote, ID: p.text("uuid"), Name: event.NoteCompaction})
	case subtype == "slash_command" && p.text("systemPayload.phase") == "invocation":
		p.Slash = p.line.Get("systemPayload.sentToModel").Bool()
	}
	return p.records, nil
}

func (p *parser) add(r event.Record) {
	r.Session, r.Source = event.Session{Agent: Type, ID: p.text("sessionId")}, event.SourceFile
	r.Subagent = cmp.Or(r.Subagent, p.text("agentId"))
	if r.End.IsZero() {
		r.Start = p.line.Get("timestamp").Time()
	}
	p.records = append(p.records, r)
}

func (p *parser) describe() {
	info := p.Info
	info.Project, info.Version, info.Branch = cmp.Or(info.Project, p.text("cwd")), p.text("version"), p.text("gitBranch")
	info.Model, info.Title = cmp.Or(p.text("model"), info.Model), cmp.Or(p.text("systemPayload.customTitle"), info.Title)
	info.ContextWindow = cmp.Or(p.line.Get("contextWindowSize").Int(), info.ContextWindow)
	if info != p.Info {
		p.Info = info
		p.add(event.Record{Kind: event.KindSession, Info: &info})
	}
}

func (p *parser) words() string {
	var texts []string
	for _, part := range p.line.Get("message.parts").Array() {
		if text := part.Get("text").Str; text != "" && !part.Get("thought").Bool() {
			texts = append(texts, text)
		}
	}
	return strings.Clone(strings.Join(texts, "\n"))
}

func (p *parser) user(root bool, subtype string) {
	if !root {
		meta := gjson.GetManyBytes(plainfile.Peek(strings.TrimSuffix(p.path, ".jsonl")+".meta.json"), "toolUseId", "description", "parentAgentId")
		p.add(event.Record{Kind: event.KindSession, Parent: meta[0].Str, Info: &event.SessionInfo{Role: p.text("agentName"), Title: meta[1].Str, ParentSubagent: meta[2].Str}})
	}
	if p.Slash || subtype != "" && subtype != "mid_turn_user_message" {
		p.goOn()
	} else {
		p.add(event.Record{Kind: event.KindPrompt, ID: p.text("uuid"), Text: cmp.Or(p.text("systemPayload.displayText"), p.words())})
	}
	if subtype == "notification" {
		status := between(p.words(), "<status>", "<")
		p.endSubagent(between(p.words(), "<task-id>", "<"), status)
	}
	p.Ended, p.Slash, p.Errors = false, false, 0
}

func between(text, before, after string) string {
	_, rest, _ := strings.Cut(text, before)
	inner, _, _ := strings.Cut(rest, after)
	return inner
}

// endSubagent ends the subagent with this id, if it has a file.
func (p *parser) endSubagent(id, status string) {
	outcome := map[string]event.Outcome{"completed": event.Succeeded, "failed": event.Failed, "cancelled": event.Interrupted}[status]
	if _, err := os.Stat(filepath.Join(p.path, "..", "..", "subagents", p.text("sessionId"), "agent-"+id+".jsonl")); err == nil && outcome != "" {
		p.add(event.Record{Kind: event.KindTurnEnd, ID: p.text("uuid") + ":" + id, Subagent: id, Outcome: outcome})
	}
}

func (p *parser) goOn() {
	p.Ended = false
	p.add(event.Record{Kind: event.KindStatus, Status: &event.Status{State: event.Thinking}})
}

func (p *parser) end(outcome event.Outcome, text string) {
	if !p.Ended {
		p.add(event.Record{Kind: event.KindTurnEnd, ID: p.text("uuid"), Outcome: outcome, Text: text})
	}
	p.Ended = true
}

func (p *parser) assistant(root bool) {
	if text := p.words(); text != "" {
		p.add(event.Record{Kind: event.KindReply, ID: p.text("uuid"), Parent: p.Response, Text: text})
	}
	calls := p.line.Get("message.parts.#.functionCall").Array()
	for _, call := range calls {
		input := strings.Clone(call.Get("args").Raw)
		p.add(event.Record{
			Kind: event.KindToolCall, ID: strings.Clone(call.Get("id").Str), Parent: p.Response, Name: strings.Clone(call.Get("name").Str),
			Tool: &event.ToolUse{Input: input, Summary: toolinput.Summary(input)},
		})
	}
	switch {
	case !root || len(calls) > 0: // A subagent's calls follow on lines of their own.
	case p.Response == "" && !p.line.Get("usageMetadata").Exists():
		p.end(event.Interrupted, "")
	default:
		p.end(event.Succeeded, "")
	}
	p.Response = ""
}

func (p *parser) results(root bool) {
	for _, result := range p.line.Get("message.parts.#.functionResponse").Array() {
		failure, status := result.Get("response.error"), p.text("toolCallResult.status")
		tool := &event.ToolUse{Output: strings.Clone(cmp.Or(failure.String(), result.Get("response.output").String()))}
		if n := strings.LastIndex(tool.Output, "\nExit Code: "); n >= 0 && result.Get("name").Str == "run_shell_command" {
			if code, err := strconv.Atoi(between(tool.Output[n:], ": ", "\n")); err == nil {
				tool.ExitCode = &code
			}
		}
		cancelled := status == "cancelled" || strings.HasPrefix(failure.Str, "[Operation Cancelled]")
		outcome := event.Succeeded
		switch {
		case cancelled && strings.Contains(failure.Str, "did not allow"), p.text("toolCallResult.errorType") == "execution_denied":
			outcome = event.Denied
		case cancelled:
			outcome = event.Interrupted
		case failure.Exists(), status == "error", tool.ExitCode != nil && *tool.ExitCode != 0:
			outcome = event.Failed
		}
		id := strings.Clone(result.Get("id").Str)
		if p.text("toolCallResult.resultDisplay.type") == "task_execution" {
			p.endSubagent(p.text("toolCallResult.resultDisplay.subagentName")+"-"+id, p.text("toolCallResult.resultDisplay.status"))
		}
		p.add(event.Record{Kind: event.KindToolCall, ID: id, End: p.line.Get("timestamp").Time(), Outcome: outcome, Tool: tool})
		if cancelled && root {
			p.end(event.Interrupted, "")
		}
	}
}

// telemetry is the one source of usage, since it alone has response ids and side jobs.
func (p *parser) telemetry(e gjson.Result) {
	call := modelCall(e, p.text("uuid"), p.line.Get("timestamp").Time())
	own := call.Subagent == "" && call.Call.Purpose == ""
	switch e.Get(`event\.name`).Str {
	case "qwen-code.api_response":
		if own {
			if p.Response, p.Errors = call.ID, 0; p.Ended {
				p.goOn()
			}
		}
		call.Call.Branch = p.text("gitBranch")
		p.add(call)
	case "qwen-code.api_error":
		status, text := e.Get("status_code").Int(), strings.Clone(e.Get("error_message").Str)
		if own {
			p.Errors++
		}
		if own && (p.Errors >= maxAttempts || status != 429 && status < 500) {
			p.end(event.Failed, text)
		} else {
			p.add(event.Record{Kind: event.KindNote, ID: p.text("uuid"), Subagent: call.Subagent, Name: event.NoteError, Text: text})
		}
	}
}

func modelCall(e gjson.Result, lineID string, end time.Time) event.Record {
	id := responseid.Key(strings.Clone(e.Get("response_id").Str))
	provider := map[string]string{"gemini": "google", "vertex-ai": "google", "anthropic": "anthropic"}[e.Get("auth_type").Str]
	used := follow.TokenPaths{
		Input: "input_token_count", Output: "output_token_count", CacheRead: "cached_content_token_count", Reasoning: "thoughts_token_count",
	}.Read(e)
	if used != nil {
		if provider == "google" { // It counts thoughts apart.
			used.Output += used.Reasoning
		}
		used.Input, used.Reasoning = max(0, used.Input-used.CacheRead), min(used.Reasoning, used.Output)
	}
	call := &event.ModelCall{Provider: cmp.Or(provider, "openai"), Model: strings.Clone(e.Get("model").Str), Tokens: used, LocalID: id == ""}
	// subagent_id is no guide: it leaks into the root's reply to a background subagent.
	prompt := e.Get("prompt_id").Str
	subagent := strings.Clone(between(prompt, "#", "#"))
	if strings.HasPrefix(prompt, "compress-") {
		call.Purpose = "compaction"
	} else if strings.HasPrefix(subagent, "managed-") {
		call.Purpose, subagent = "memory", ""
	}
	start := end.Add(-time.Duration(max(0, e.Get("duration_ms").Int())) * time.Millisecond)
	return event.Record{Kind: event.KindModelCall, ID: cmp.Or(id, lineID), Subagent: subagent, Start: start, End: end, Call: call}
}
