package pi

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// A parser reads one session file.
type parser struct {
	Session, Origin string
	// Created divides a fork's own entries from its copies, which keep their times.
	Created time.Time
	// Provider and Model are those in use, which also write the summaries.
	Provider, Model string
	// Failed is set after an error, which pi may follow with another try.
	Failed bool
	// Retries counts the errors in a row that pi answers with another try.
	Retries int

	// unretried is the end of the turn, should the try that is due not come.
	unretried *event.Record
	at        time.Time
	records   []event.Record
}

func newParser(path string) tail.Parser { return &parser{Session: sessionOf(path)} }

func sessionOf(path string) string {
	return strings.TrimSuffix(path[strings.LastIndexAny(path, `_/\`)+1:], ".jsonl")
}

func field(r gjson.Result, path string) string { return strings.Clone(r.Get(path).Str) }

func words(message gjson.Result) string {
	return strings.Clone(hookformat.PartsText(message.Get("content")))
}

func (p *parser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	if !gjson.ValidBytes(line) {
		return records, errors.New("the line is not JSON")
	}
	entry := gjson.ParseBytes(line)
	p.at, p.records = entry.Get("timestamp").Time(), records
	id, m := cmp.Or(field(entry, "id"), field(entry, "timestamp")), entry.Get("message")
	switch cmp.Or(m.Get("role").Str, entry.Get("type").Str) {
	case "session":
		p.Session, p.Origin, p.Created = id, sessionOf(field(entry, "parentSession")), p.at
		p.add(event.Record{Kind: event.KindSession, Info: &event.SessionInfo{Project: field(entry, "cwd"), ForkedFrom: p.Origin}})
	case "model_change", "session_info":
		p.Provider, p.Model = cmp.Or(field(entry, "provider"), p.Provider), cmp.Or(field(entry, "modelId"), p.Model)
		p.add(event.Record{Kind: event.KindSession, Info: &event.SessionInfo{Model: field(entry, "modelId"), Title: field(entry, "name")}})
	case "compaction":
		p.add(event.Record{Kind: event.KindNote, ID: id, Name: event.NoteCompaction})
	case "user":
		p.Failed, p.Retries, p.unretried = false, 0, nil
		p.add(event.Record{Kind: event.KindPrompt, ID: id, Text: words(m)})
	case "assistant":
		p.assistant(id, m)
	case "toolResult":
		p.result(m)
	}
	p.sideCall(id, entry)
	return p.records, nil
}

// sideCall reads the usage that later releases put on an entry that is no
// message, such as a compaction or the summary of a branch.
func (p *parser) sideCall(id string, entry gjson.Result) {
	used := tokensOf(entry.Get("usage"))
	if used == nil {
		return
	}
	p.add(event.Record{Kind: event.KindModelCall, ID: "pi:" + id + ":" + field(entry, "timestamp"), Start: p.at, End: p.at, Call: &event.ModelCall{
		Provider: cmp.Or(field(entry, "provider"), p.Provider), Model: cmp.Or(field(entry, "model"), p.Model),
		Purpose: cmp.Or(field(entry, "kind"), field(entry, "type")), Tokens: used, LocalID: true,
	}})
}

func (p *parser) copying() bool { return p.Origin != "" && p.at.Before(p.Created) }

func (p *parser) add(r event.Record) {
	r.Session, r.Source = event.Session{Agent: Type, ID: p.Session}, event.SourceFile
	if p.copying() {
		if r.Kind != event.KindModelCall {
			return // Only a model call finds its maker, through any number of forks.
		}
		r.Copied, r.Session.ID = true, p.Origin
	}
	if r.End.IsZero() {
		r.Start = p.at
	}
	p.records = append(p.records, r)
}

func (p *parser) assistant(id string, m gjson.Result) {
	stop := m.Get("stopReason").Str
	outcome := map[string]event.Outcome{"aborted": event.Interrupted, "error": event.Failed}[stop]
	if p.Failed {
		p.add(event.Record{Kind: event.KindStatus, Status: &event.Status{State: event.Thinking}})
	}
	p.Failed = outcome == event.Failed
	response := responseid.Key(field(m, "responseId"))
	call := &event.ModelCall{
		Provider: field(m, "provider"), Model: cmp.Or(field(m, "responseModel"), field(m, "model")),
		Tokens: tokensOf(m.Get("usage")), LocalID: response == "",
	}
	p.Provider, p.Model = call.Provider, call.Model
	response = cmp.Or(response, "pi:"+id+":"+m.Get("timestamp").Raw)
	if outcome == "" || call.Tokens != nil {
		p.add(event.Record{Kind: event.KindModelCall, ID: response, Start: p.at, End: p.at, Call: call})
	}
	if text := words(m); text != "" {
		p.add(event.Record{Kind: event.KindReply, ID: id, Parent: response, Text: text})
	}
	failure := field(m, "errorMessage")
	if p.Failed && p.Retries < maxRetries && isPassing(failure) {
		p.Retries++
		p.add(event.Record{Kind: event.KindNote, ID: id, Name: event.NoteError, Text: failure})
		if !p.copying() {
			p.unretried = &event.Record{Kind: event.KindTurnEnd, ID: id, Start: p.at, Outcome: event.Failed, Text: failure}
		}
		return
	}
	p.Retries, p.unretried = 0, nil
	calls := m.Get(`content.#(type=="toolCall")#`).Array()
	if outcome != "" || len(calls) == 0 { // The calls of a broken reply never run.
		p.add(event.Record{Kind: event.KindTurnEnd, ID: id, Outcome: cmp.Or(outcome, event.Succeeded), Text: failure})
		return
	}
	for _, c := range calls {
		input := strings.Clone(c.Get("arguments").Raw)
		p.add(event.Record{
			Kind: event.KindToolCall, ID: field(c, "id"), Parent: response, Name: field(c, "name"),
			Tool: &event.ToolUse{Input: input, Summary: toolinput.Summary(input)},
		})
	}
}

// tokensOf also reads the two parts that only later releases tell.
func tokensOf(usage gjson.Result) *event.Tokens {
	used := follow.TokenPaths{Input: "input", Output: "output", CacheRead: "cacheRead", CacheWrite: "cacheWrite", Reasoning: "reasoning"}.Read(usage)
	if used != nil {
		used.CacheWrite1h = min(max(0, usage.Get("cacheWrite1h").Int()), used.CacheWrite)
	}
	return used
}

func (p *parser) result(m gjson.Result) {
	tool, outcome := &event.ToolUse{Output: words(m)}, event.Succeeded
	if m.Get("isError").Bool() {
		outcome = event.Failed
		last := tool.Output[strings.LastIndexByte(tool.Output, '\n')+1:]
		number, exited := strings.CutPrefix(last, "Command exited with code ")
		if code, err := strconv.Atoi(number); exited && err == nil {
			tool.ExitCode = &code
		} else if last == "Command aborted" {
			outcome = event.Interrupted
		}
	}
	p.add(event.Record{Kind: event.KindToolCall, ID: field(m, "toolCallId"), End: p.at, Outcome: outcome, Tool: tool})
}
