package demo

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A scribe writes down one past session as records.
type scribe struct {
	cast
	random  *rand.Rand
	session event.Session
	records []event.Record
	now     time.Time
	// proxied adds what the proxy would have seen of each model call.
	proxied bool
	thread
}

// A thread is the conversation of the main agent or of one subagent.
type thread struct {
	subagent string
	context  int64
}

func newScribe(random *rand.Rand, c cast, start time.Time) *scribe {
	id := fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x",
		random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Int64N(1<<48))
	return &scribe{cast: c, random: random, session: event.Session{Agent: c.agent, ID: id}, now: start.Truncate(time.Millisecond)}
}

// add completes r as the next fact, which takes about so many seconds, and returns its id.
func (s *scribe) add(r event.Record, seconds float64) string {
	if r.ID == "" && r.Kind != event.KindSession {
		r.ID = s.session.ID[:8] + "-" + strconv.Itoa(len(s.records))
	}
	r.Session, r.Subagent, r.Start = s.session, s.subagent, s.now
	if seconds > 0 {
		s.now = s.now.Add(time.Duration(seconds*(700+600*s.random.Float64())) * time.Millisecond)
		r.End = s.now
	}
	switch {
	case s.agent == event.Traced:
		r.Source = event.SourceReport
		if seconds > 0 {
			r.Span = &event.Span{ID: r.ID, Parent: r.Parent, Name: r.Name}
		}
	case r.Source == 0:
		r.Source = event.SourceFile
	}
	s.now = s.now.Add(20 * time.Millisecond)
	s.records = append(s.records, r)
	return r.ID
}

func (s *scribe) describe(e episode) {
	info := &event.SessionInfo{Title: e.title, Project: projectFolder(e.project), Branch: e.branch, Model: s.model}
	if s.agent == event.Traced {
		info.Identity = e.project
	}
	s.add(event.Record{Kind: event.KindSession, Info: info}, 0)
}

func (s *scribe) prompt(text string) {
	if s.context > 0 {
		s.now = s.now.Add(25 * time.Second) // The user reads and types.
	}
	s.add(event.Record{Kind: event.KindPrompt, Text: text}, 0)
}

// think is the next model call of the conversation, which finds the earlier ones in the cache.
func (s *scribe) think() string {
	used := event.Tokens{Input: 400 + s.random.Int64N(7000), CacheRead: s.context, Output: 150 + s.random.Int64N(1600)}
	used.Reasoning = used.Output / 3
	if s.context == 0 {
		used.Input += 14000 // the system prompt and tools
	}
	if s.provider == "anthropic" { // the one that bills for writing to its cache
		used.Input, used.CacheWrite = 12, used.Input
	}
	s.context = used.Total()
	call := event.ModelCall{Model: s.model, Tokens: &used}
	if s.subagent != "" {
		call.Model = s.helperModel
	}
	return s.call(call, event.SourceFile)
}

// sideJob is a model call that only the proxy sees.
func (s *scribe) sideJob(purpose string, input int64) {
	s.call(event.ModelCall{Model: s.helperModel, Purpose: purpose, Tokens: &event.Tokens{Input: input, Output: input / 40}}, 0)
}

func (s *scribe) call(call event.ModelCall, source event.Source) string {
	call.Provider = s.provider
	if s.proxied {
		source |= event.SourceProxy
		call.FirstToken = time.Duration(400+s.random.IntN(600)) * time.Millisecond
	}
	id := s.add(event.Record{Kind: event.KindModelCall, Call: &call, Outcome: event.Succeeded, Source: source}, 4)
	if s.proxied {
		s.connect(id, "api."+s.provider+".com", "/v1/messages", 4*call.Tokens.Prompt(), 6*call.Tokens.Output)
	}
	return id
}

// connect is one exchange through the proxy, which carried the model call parent if there is one.
func (s *scribe) connect(parent, host, path string, sent, received int64) {
	attrs := map[string]string{
		"host": host, "port": "443", "transport": "https", "method": "POST", "path": path, "status": "200",
		"bytesOut": strconv.FormatInt(sent, 10), "bytesIn": strconv.FormatInt(received, 10),
	}
	if parent != "" {
		attrs["provider"] = s.provider
	}
	s.add(event.Record{Kind: event.KindNote, Name: event.NoteConnection, Parent: parent, Attrs: attrs, Source: event.SourceProxy}, 0.1)
}

// witness adds notes that the proxy made.
func (s *scribe) witness(notes ...event.Record) {
	for _, note := range notes {
		note.Source = event.SourceProxy
		s.add(note, 0)
	}
}

// guardNote is something that the guard found or did.
func (s *scribe) guardNote(name, text string, attrs map[string]string) {
	s.add(event.Record{Kind: event.KindNote, Name: name, Text: text, Attrs: attrs, Source: event.SourceGuard}, 0)
}

// use calls a tool, with names and values in turn. The first value sums the call up.
func (s *scribe) use(tool string, seconds float64, outcome event.Outcome, output string, arguments ...string) string {
	named := map[string]string{}
	for i := 0; i < len(arguments); i += 2 {
		named[arguments[i]] = arguments[i+1]
	}
	input, _ := json.Marshal(named) // Strings always encode.
	return s.add(event.Record{
		Kind: event.KindToolCall, Parent: s.think(), Name: tool, Outcome: outcome,
		Tool: &event.ToolUse{Input: string(input), Summary: arguments[1], Output: output},
	}, seconds)
}

func (s *scribe) read(path, text string) {
	s.use("Read", 0.05, event.Succeeded, text, "file_path", path)
}

func (s *scribe) search(pattern, found string) {
	s.use("Grep", 0.3, event.Succeeded, found, "pattern", pattern)
}

func (s *scribe) edit(path, old, changed string) {
	s.use("Edit", 0.1, event.Succeeded, "Updated "+path, "file_path", path, "old_string", old, "new_string", changed)
}

func (s *scribe) shell(command string, outcome event.Outcome, output string) {
	s.use("Bash", 7, outcome, output, "command", command)
}

// delegate has a subagent do work, for as long as the tool call that starts it lasts.
func (s *scribe) delegate(role, task string, work func()) {
	call := s.use("Task", 0, event.Succeeded, "", "description", task, "subagent_type", role)
	place, parent := len(s.records)-1, s.thread
	s.thread = thread{subagent: "agent-" + call}
	s.add(event.Record{Kind: event.KindSession, Parent: call, Info: &event.SessionInfo{Title: task, Role: role, ParentSubagent: parent.subagent}}, 0)
	s.prompt(task)
	work()
	s.thread, s.records[place].End = parent, s.now
}

func (s *scribe) reply(text string) {
	s.add(event.Record{Kind: event.KindReply, Parent: s.think(), Text: text}, 0)
	s.end(event.Succeeded, "")
}

func (s *scribe) end(outcome event.Outcome, why string) {
	s.add(event.Record{Kind: event.KindTurnEnd, Outcome: outcome, Text: why}, 0)
}
