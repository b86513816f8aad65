package opencode

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// told gives each record but those of sessions as a line.
func told(records []event.Record) string {
	var lines []string
	for _, r := range records {
		words := []string{string(r.Kind), r.Name, string(r.Outcome), r.Text}
		if r.Call != nil {
			words = append(words, r.Call.Purpose, "unknown")
			if t := r.Call.Tokens; t != nil {
				words[len(words)-1] = fmt.Sprintf("%d/%d/%d/%d", t.Input, t.CacheRead, t.CacheWrite, t.Output)
			}
		}
		if r.Kind != event.KindSession {
			lines = append(lines, strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
		}
	}
	return strings.Join(lines, "; ")
}

func TestMessagesGiveTheirRecords(t *testing.T) {
	const (
		done  = `"role":"assistant","time":{"created":10,"completed":20}`
		open  = `"role":"assistant","time":{"created":10}`
		used  = `,"tokens":{"input":1,"output":4,"reasoning":2,"cache":{"read":2,"write":3}}`
		zeros = `,"tokens":{"input":0,"output":0}`
		call  = "model_call 1/2/3/6"
	)
	tool := func(state string) string {
		return `{"type":"tool","tool":"bash","name":"shell","callID":"c","id":"c","state":{` + state + `}}`
	}
	failed := func(why string) []string { return []string{tool(`"status":"error","error":` + why)} }
	for name, c := range map[string]struct {
		kind, data string
		parts      []string
		want       string
	}{
		"attachment":      {"", `"role":"user"`, []string{`{"type":"text","text":"hi"}`, `{"type":"text","text":"file","synthetic":true}`}, "prompt hi"},
		"going on":        {"", `"role":"user"`, []string{`{"type":"text","text":"Continue","synthetic":true}`}, ""},
		"streaming":       {"", open, []string{`{"type":"text","text":"ha","time":{"start":11}}`, tool(`"status":"pending"`)}, ""},
		"summary":         {"", done + used + `,"summary":true,"finish":"stop"`, []string{`{"type":"text","text":"so far"}`}, "model_call compaction 1/2/3/6; note compaction"},
		"API error":       {"", done + zeros + `,"error":{"name":"APIError","data":{"message":"no"}}`, nil, "turn_end failed no"},
		"no usage":        {"", done + zeros + `,"finish":"stop"`, []string{`{"type":"step-finish"` + zeros + `}`}, "model_call unknown; turn_end succeeded"},
		"several steps":   {"", done + used, []string{`{"type":"step-finish","tokens":{"input":9,"output":0}}`, `{"type":"step-finish"` + used + `}`}, "model_call 9/0/0/0; " + call},
		"older reasoning": {"", done + `,"tokens":{"total":5,"input":1,"output":4,"reasoning":2}`, nil, "model_call 1/0/0/4"},
		"stop with tool":  {"", done + used + `,"finish":"stop"`, []string{tool(`"status":"completed"`)}, "tool_call bash succeeded; " + call},
		"killed command":  {"", open, []string{tool(`"status":"completed","metadata":{"exit":null}`)}, "tool_call bash failed"},
		"refused":         {"", done + used, failed(`"` + userRefused + `."`), "tool_call bash denied; " + call + "; turn_end denied"},
		"corrected":       {"", done + used, failed(`"` + userRefused + ` with the following feedback: no"`), "tool_call bash denied; " + call},
		"aborted":         {"", done + `,"error":{"name":"MessageAbortedError"}`, failed(`"Tool execution aborted"`), "tool_call bash interrupted; turn_end interrupted"},
		"user's command":  {"", done, []string{`{"type":"tool","tool":"bash","callID":"01ARZ3NDEKTSV4RRFFQ69G5FAV","state":{"status":"running"}}`}, ""},

		"2 task":       {"user", `"text":"You are a subagent spawned by another session.\ngo"`, nil, "prompt go"},
		"2 synthetic":  {"synthetic", `"text":"go"`, nil, ""},
		"2 inline":     {"assistant", done + used + `,"content":[{"type":"text","text":"hi"}]`, nil, "reply hi; " + call},
		"2 no usage":   {"assistant", done, nil, "model_call unknown"},
		"2 API error":  {"assistant", done + `,"error":{"type":"provider.auth"}`, nil, ""},
		"2 retry":      {"assistant", open + `,"retry":{"attempt":1,"error":{"message":"busy"}}`, nil, "note error busy"},
		"2 refused":    {"assistant", open, failed(`{"type":"permission.rejected"}`), "tool_call shell denied"},
		"2 declined":   {"assistant", done + `,"error":{"type":"aborted"}`, failed(`{"type":"aborted","message":"The user declined this tool call"}`), "tool_call shell denied; turn_end denied"},
		"2 aborted":    {"assistant", open, failed(`{"type":"aborted","message":"Tool execution interrupted"}`), "tool_call shell interrupted"},
		"2 compaction": {"compaction", `"status":"completed"` + used, nil, "model_call compaction 1/2/3/6; note compaction"},
		"2 no summary": {"compaction", `"status":"failed"` + used, nil, "model_call compaction 1/2/3/6"},
		"2 failed":     {"idle", `"outcome":"failed","error":{"message":"no"}`, nil, "turn_end failed no"},
	} {
		s := session{generation: second, id: "s", root: "s"}
		if c.kind == "" {
			s.generation = first
		}
		m := message{id: "m", kind: c.kind, created: 10, data: "{" + c.data + "}"}
		for n, data := range c.parts {
			m.parts = append(m.parts, part{fmt.Sprint(n), data})
		}
		p := newParser(s)
		if p.parse(m); told(p.records) != c.want || len(p.skipped) > 0 {
			t.Errorf("%s: got %q, skipping %v, want %q", name, told(p.records), p.skipped, c.want)
		}
	}
}
