//go:build agents && linux

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// A pretender is an agent that the suite does not install: a process that looks
// like it, and a transcript of one turn. Paths are under the home. In them and
// in the files, pretend fills in variables such as $ID.
type pretender struct {
	typ string
	// script is run by Node, which takes title as its name if there is one.
	script, title string
	// marker is a file that it makes at its start, to tie its process to a session.
	marker, markerText string
	path, transcript   string
	used               event.Tokens
}

var pretenders = []pretender{{
	typ: "cursor", script: ".local/share/cursor-agent/versions/2026.11.19/index.js",
	path: ".cursor/projects/$SLUG/agent-transcripts/$ID/$ID.jsonl",
	transcript: `{"role":"user","message":{"content":[{"type":"text","text":"<user_query>\nWork as cursor\n</user_query>"}]}}
{"role":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}
{"type":"turn_ended","status":"success"}
`,
}, {
	typ: "qwen-code", script: "lib/node_modules/@qwen-code/qwen-code/cli.js",
	marker: ".qwen/sessions/$PID.json", markerText: `{"pid":$PID,"sessionId":"$ID","cwd":"$CWD","startedAt":$MILLIS}`,
	path: ".qwen/projects/-$SLUG/chats/$ID.jsonl",
	transcript: `{"uuid":"u1","sessionId":"$ID","timestamp":"$NOW","cwd":"$CWD","type":"user","provenance":"real_user","message":{"role":"user","parts":[{"text":"Work as qwen-code"}]}}
{"uuid":"u2","parentUuid":"u1","sessionId":"$ID","timestamp":"$NOW","cwd":"$CWD","type":"system","subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.api_response","event.timestamp":"$NOW","response_id":"qwen-1","model":"qwen3-coder-plus","input_token_count":310,"output_token_count":31,"total_token_count":341,"prompt_id":"$ID########0","auth_type":"openai"}}}
{"uuid":"u3","parentUuid":"u2","sessionId":"$ID","timestamp":"$NOW","cwd":"$CWD","type":"assistant","model":"qwen3-coder-plus","message":{"role":"model","parts":[{"text":"Done."}]},"usageMetadata":{"promptTokenCount":310,"candidatesTokenCount":31,"totalTokenCount":341}}
`,
	used: event.Tokens{Input: 310, Output: 31},
}, {
	typ: "copilot-cli", script: "lib/node_modules/@github/copilot/index.js", title: "copilot",
	marker: ".copilot/session-state/$ID/inuse.$PID.lock", path: ".copilot/session-state/$ID/events.jsonl",
	transcript: `{"type":"session.start","id":"e1","timestamp":"$NOW","data":{"sessionId":"$ID","startTime":"$NOW","context":{"cwd":"$CWD"}}}
{"type":"user.message","id":"e2","timestamp":"$NOW","data":{"content":"Work as copilot-cli"}}
{"type":"assistant.turn_start","id":"e3","timestamp":"$NOW","data":{"turnId":"0"}}
{"type":"session.usage_record","id":"e4","timestamp":"$NOW","data":{"usage":{"model":"gpt-4.1","inputTokens":420,"outputTokens":42,"apiCallId":"copilot-1"}}}
{"type":"assistant.message","id":"e5","timestamp":"$NOW","data":{"messageId":"m1","content":"Done.","toolRequests":[],"apiCallId":"copilot-1"}}
{"type":"assistant.turn_end","id":"e6","timestamp":"$NOW","data":{"turnId":"0"}}
`,
	used: event.Tokens{Input: 420, Output: 42},
}, {
	typ: "pi", script: "lib/node_modules/@mariozechner/pi-coding-agent/dist/cli.js", title: "pi",
	path: ".pi/agent/sessions/--$SLUG--/${NOW}_$ID.jsonl",
	transcript: `{"type":"session","version":3,"id":"$ID","timestamp":"$NOW","cwd":"$CWD"}
{"type":"message","id":"p1","timestamp":"$NOW","message":{"role":"user","content":[{"type":"text","text":"Work as pi"}]}}
{"type":"message","id":"p2","parentId":"p1","timestamp":"$NOW","message":{"role":"assistant","content":[{"type":"text","text":"Done."}],"model":"small","usage":{"input":530,"output":53},"stopReason":"stop","responseId":"pi-1"}}
`,
	used: event.Tokens{Input: 530, Output: 53},
}}

// pretend starts p, and writes its turn once amp has found it.
func (f *feed) pretend(p pretender) {
	m := f.m
	m.Helper()
	program := "setInterval(() => {}, 60_000)\n"
	if p.title != "" {
		program += fmt.Sprintf("process.title = %q\n", p.title)
	}
	m.write(p.script, program)
	pid := m.start("node", filepath.Join(m.home, p.script)).pid()
	fill := func(text string) string {
		values := map[string]string{
			"ID": fmt.Sprintf("00000000-0000-4000-8000-%012d", pid), "PID": strconv.Itoa(pid),
			"NOW": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), "MILLIS": fmt.Sprint(time.Now().UnixMilli()),
			"CWD": m.project, "SLUG": regexp.MustCompile("[^A-Za-z0-9]").ReplaceAllString(m.project[1:], "-"),
		}
		return os.Expand(text, func(name string) string { return values[name] })
	}
	m.check(os.MkdirAll(filepath.Join(m.home, filepath.Dir(fill(p.path))), 0o700))
	if p.marker != "" {
		m.write(fill(p.marker), fill(p.markerText))
	}
	f.find(agent{typ: p.typ}, pid)
	m.write(fill(p.path), fill(p.transcript))
}

func TestAllNineAgentsShowWithNoConfiguration(t *testing.T) {
	isolated(t, func(m *machine) {
		m.setUpFurtherAgents()
		amp := m.startAmp()
		used := map[string]event.Tokens{}
		never := make(chan struct{})
		// They share a folder, and each stays in its second model call.
		for _, a := range []agent{claudePrint, codexExec, geminiPrint, kimiPrint, openCode2Run} {
			prompt := "Work as " + a.typ
			m.provider.Script(prompt, scripted.Run("ls"), scripted.Reply("Too late.").HeldUntil(never))
			m.run(a, prompt)
			m.until("two calls of "+a.name, func() bool {
				calls := m.callsFor(prompt)
				return len(calls) > 1 && len(calls.Recorded()) > 0
			})
			used[a.typ] = tokensOf(a.recorded(m.callsFor(prompt)).Total().Usage())
		}
		for _, p := range pretenders {
			amp.pretend(p)
			used[p.typ] = p.used
		}
		types := slices.Sorted(maps.Keys(used))
		equal(m, "types of agent", len(types), 9)

		var listed []string
		for _, in := range ask[[]event.Instance](m, "ls") {
			listed = append(listed, in.Type)
			i := amp.find(agent{typ: in.Type}, in.PID)
			m.until("the prompt of "+in.ID, func() bool { return strings.Contains(i.said(), "Work as "+in.Type) })
			m.until("the usage of "+in.ID, func() bool { return tokensOf(i.now().Stats.Usage) == used[in.Type] })
		}
		slices.Sort(listed)
		equal(m, "amp ls", fmt.Sprint(listed), fmt.Sprint(types))

		type row struct {
			Key string
			event.Usage
		}
		var rows []row
		m.evidence = append(m.evidence, func() string { return fmt.Sprintf("amp usage: %+v", rows) })
		m.until("every agent in amp usage", func() bool {
			rows = ask[struct{ Rows []row }](m, "usage", "--by", "agent").Rows
			return len(rows) >= len(types)
		})
		reported := map[string]event.Tokens{}
		for _, r := range rows {
			reported[r.Key] = tokensOf(r.Usage)
		}
		equal(m, "amp usage", fmt.Sprint(reported), fmt.Sprint(used))
		amp.announcedOnly(len(types))
	})
}
