//go:build agents && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// recordAtOnce has two Claude Codes each open a session with first, and record the
// rest once both have. It checks the two logs, and returns them.
func (m *machine) recordAtOnce(first func(task string) scripted.Step, passesSessionID bool) (logs []gjson.Result) {
	bothBegun, tasks, runs := make(chan struct{}), []string{"cart", "search"}, []*process(nil)
	wait := scripted.Run("ls").HeldUntil(bothBegun)
	for _, task := range tasks {
		m.provider.Script("Mend the "+task, first(task), wait)
		runs = append(runs, m.run(claudePrint, "--allowedTools=mcp__amp", "Mend the "+task))
	}
	var recorded []gjson.Result
	m.until("both sessions", func() bool {
		recorded = gjson.Get(m.amp("sessions", "--json"), `#(agent=="recorded")#.id`).Array()
		return len(recorded) == len(tasks)
	})
	export := func(id gjson.Result) gjson.Result { return gjson.Parse(m.amp("export", "--session", id.Str)) }
	for _, id := range recorded {
		use := func(tool string, arguments map[string]any) scripted.Step {
			if passesSessionID {
				arguments["session_id"] = id.Str
			}
			return scripted.Use("mcp__amp__"+tool, arguments)
		}
		task := export(id).Get("events.1.payload.title").Str
		m.provider.Script("Mend the "+task, first(task), wait,
			use("gateway_act", map[string]any{"op": "file", "action": "edit", "target": task + ".go"}),
			use("record_assumption", map[string]any{"statement": task, "validated": true}),
			use("gateway_end_run", map[string]any{"outcome": "completed", "summary": task}))
	}
	close(bothBegun)
	for _, run := range runs {
		run.succeeds()
	}
	for _, id := range recorded {
		log := export(id)
		equal(m, "the log", log.Get("[events.#.kind,events.2.scope.file,events.3.payload.statement,events.4.payload.summary]|@ugly").Raw,
			fmt.Sprintf(`[["session_start","intent","file_op","assumption","session_end"],"%s.go",%[1]q,%[1]q]`, log.Get("events.1.payload.title").Str))
		logs = append(logs, log)
	}
	return logs
}

func TestTwoClaudeCodesRecordAtOnceOverStdio(t *testing.T) {
	isolated(t, func(m *machine) {
		m.startAmp()
		m.Setenv("AL_AUTO_REPO", "shop") // The daemon was started without it.
		m.start("claude", "mcp", "add", "amp", "--", "amp", "mcp", "--tools", "record,gateway").succeeds()
		for _, log := range m.recordAtOnce(func(task string) scripted.Step {
			return scripted.Use("mcp__amp__gateway_act", map[string]any{"op": "intent", "intent": map[string]any{"title": task}})
		}, false) {
			equal(m, "the repo", log.Get("repo").Str, "shop")
		}
	})
}

// Over HTTP Claude Code has no session of MCP's, and so no name.
func TestTwoClaudeCodesRecordAtOnceOverHTTP(t *testing.T) {
	isolated(t, func(m *machine) {
		m.startAmp()
		m.start("claude", "mcp", "add", "--transport", "http", "amp", "http://localhost:9527/mcp?tools=record,gateway",
			"--header", "Authorization: Bearer "+strings.TrimSpace(m.amp("token"))).succeeds()
		m.recordAtOnce(func(task string) scripted.Step {
			return scripted.Use("mcp__amp__gateway_begin_run", map[string]any{"goal": "Mend it", "intent_title": task})
		}, true)
	})
}
