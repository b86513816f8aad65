//go:build agents && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

func TestTwoClaudeCodesRecordAtOnceWithoutMixing(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			isolated(t, func(m *machine) {
				m.startAmp()
				m.Setenv("AL_AUTO_REPO", "shop") // The daemon was started without it.
				if transport == "stdio" {
					m.start("claude", "mcp", "add", "amp", "--", "amp", "mcp").succeeds()
				} else {
					m.start("claude", "mcp", "add", "--transport", "http", "amp", "http://localhost:9527/mcp?tools=record,gateway",
						"--header", "Authorization: Bearer "+strings.TrimSpace(m.amp("token"))).succeeds()
				}
				type object = map[string]any
				bothBegun, names, runs := make(chan struct{}), []string{"cart", "search"}, []*process(nil)
				for _, name := range names {
					m.provider.Script("Mend the "+name,
						scripted.Use("mcp__amp__gateway_act", object{"op": "intent", "intent": object{"title": name}}),
						scripted.Use("mcp__amp__gateway_act", object{"op": "file", "action": "edit", "target": name + ".go"}).HeldUntil(bothBegun),
						scripted.Use("mcp__amp__record_assumption", object{"statement": name, "validated": true}),
						scripted.Use("mcp__amp__gateway_end_run", object{"outcome": "completed", "summary": name}))
					runs = append(runs, m.run(claudePrint, "--allowedTools=mcp__amp", "Mend the "+name))
				}
				var recorded []gjson.Result
				m.until("both have begun", func() bool {
					recorded = gjson.Get(m.amp("sessions", "--json"), `#(agent=="recorded")#.id`).Array()
					return len(recorded) == len(names)
				})
				close(bothBegun)
				for _, run := range runs {
					run.succeeds()
				}
				for _, id := range recorded {
					log := gjson.Parse(m.amp("export", "--session", id.Str))
					name := log.Get("events.1.payload.title").Str
					equal(m, "the log", log.Get("[events.#.kind,events.2.scope.file,events.3.payload.statement,events.4.payload.summary]|@ugly").Raw,
						fmt.Sprintf(`[["session_start","intent","file_op","assumption","session_end"],"%s.go",%[1]q,%[1]q]`, name))
					equal(m, "the client's AL_AUTO_REPO is used", log.Get("repo").Str == "shop", transport == "stdio")
				}
			})
		})
	}
}
