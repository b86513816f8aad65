package rawlog

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	codexHeader = regexp.MustCompile(`"type"\s*:\s*"session_meta"`)
	claudeName  = regexp.MustCompile(`(?i)claude|anthropic`)
)

func isCodex(content string) bool {
	return IsJSON(content) && codexHeader.MatchString(head(content, 3000))
}

// A codexReader reads logs in the shape of a rollout that Codex itself did not write.
type codexReader struct {
	log   *Log
	model string
	total usage
	// unpaired counts the events of each message, less its response items. A message is often in both.
	unpaired map[message]int
}

type message struct {
	kind kind
	text string
}

func readCodex(l *Log, content string) {
	r := codexReader{log: l, unpaired: map[message]int{}}
	l.objects(content, func(kind string, at time.Time, p gjson.Result) {
		switch kind {
		case "session_meta":
			if l.SessionID == "" {
				l.SessionID, l.start, l.goal, l.prompt = p.Get("id").Str, at, p.Get("user_goal").Str, p.Get("user_prompt").Str
			}
		case "turn_context":
			r.model = cmp.Or(p.Get("model").Str, r.model)
		case "event_msg":
			r.event(at, p)
		case "response_item":
			r.responseItem(at, p)
		}
	})
}

func (r *codexReader) event(at time.Time, p gjson.Result) {
	switch p.Get("type").Str {
	case "user_message":
		r.once(+1, prompt, at, p.Get("message").Str)
	case "agent_message":
		r.once(+1, reply, at, p.Get("message").Str)
	case "agent_reasoning":
		r.once(+1, reasoning, at, p.Get("text").Str)
	case "token_count":
		used, total := usageOfObject(p.Get("info.last_token_usage")), usageOfObject(p.Get("info.total_token_usage"))
		if total.Total > 0 && total == r.total {
			return // Codex repeats its last count.
		}
		used = cmp.Or(used, total.minus(r.total))
		if r.total, used.Model = cmp.Or(total, r.total), r.model; used.Total > 0 {
			r.log.add(item{kind: tokens, at: at, usage: used})
		}
	}
}

func (r *codexReader) responseItem(at time.Time, p gjson.Result) {
	id := p.Get("call_id").Str
	switch p.Get("type").Str {
	case "function_call", "custom_tool_call":
		r.log.add(item{kind: call, at: at, callID: id, tool: p.Get("name").Str, text: cmp.Or(p.Get("arguments").String(), p.Get("input").String())})
	case "web_search_call":
		r.log.add(item{kind: call, at: at, callID: id, tool: "web_search", search: true, text: cmp.Or(p.Get("action.query").Str, p.Get("action").String())})
	case "function_call_output", "custom_tool_call_output":
		r.log.add(item{kind: result, at: at, callID: id, text: textOf(p.Get("output"))})
	case "reasoning":
		for _, part := range p.Get("summary").Array() {
			r.once(-1, reasoning, at, cmp.Or(part.Str, part.Get("text").Str))
		}
	case "message":
		text := textOf(p.Get("content"))
		injected := strings.HasPrefix(text, "<environment_context>") || strings.HasPrefix(text, "<user_instructions>")
		if kind := speaker(p.Get("role").Str); kind != nothing && !injected {
			r.once(-1, kind, at, text)
		}
	}
}

// once adds a message, unless the other type of record has told it already.
func (r *codexReader) once(side int, kind kind, at time.Time, text string) {
	m := message{kind, strings.TrimSpace(text)}
	if r.unpaired[m]*side >= 0 {
		r.log.add(item{kind: kind, at: at, text: text})
	}
	r.unpaired[m] += side
}

func speaker(role string) kind {
	switch role {
	case "user", "human":
		return prompt
	case "assistant":
		return reply
	}
	return nothing
}

func isClaudeLines(content string) bool {
	var seen, named int
	for _, line := range Lines(content) {
		if claudeName.MatchString(gjson.Get(line, "[type,source,provider,model,payload.provider,payload.model]").Raw) {
			named++
		}
		if seen++; seen == headLines {
			break
		}
	}
	return named >= 2
}

func readClaudeLines(l *Log, content string) {
	l.objects(content, func(kind string, at time.Time, p gjson.Result) {
		switch kind {
		case "claude_session_meta":
			if l.SessionID == "" {
				l.SessionID, l.start, l.goal, l.prompt = p.Get("session_id").Str, at, p.Get("goal").Str, p.Get("user_prompt").Str
			}
		case "claude_message":
			if kind := speaker(p.Get("role").Str); kind != nothing {
				l.add(item{kind: kind, at: at, text: textOf(p.Get("text"))})
			}
		case "claude_reasoning", "claude_thinking":
			l.add(item{kind: reasoning, at: at, text: textOf(p.Get("text"))})
		case "claude_tool_use":
			l.add(item{kind: call, at: at, callID: p.Get("call_id").Str, tool: p.Get("name").Str, text: p.Get("input").String()})
		case "claude_tool_result":
			l.add(item{kind: result, at: at, callID: p.Get("call_id").Str, tool: p.Get("name").Str, text: textOf(p.Get("output"))})
		case "claude_token_usage":
			if used := usageOfObject(p.Get("usage")); used.Total > 0 {
				used.Model = cmp.Or(p.Get("model").Str, p.Get("usage.model").Str)
				l.add(item{kind: tokens, at: at, usage: used})
			}
		}
	})
}
