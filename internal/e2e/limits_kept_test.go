//go:build agents && linux

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// cutTo wants a text that was longer than limit to be that long, or to lack only a last space.
func (c capped) cutTo(what string, text gjson.Result, limit int) {
	c.m.Helper()
	if got := utf8.RuneCountInString(text.Str); got > limit || got < limit-1 {
		c.m.Errorf("%s has %d characters, want %d", what, got, limit)
	}
}

func (c capped) counts(what string, list gjson.Result, want int) {
	c.m.Helper()
	equal(c.m, what, len(list.Array()), want)
}

// tool calls one of MCP's tools.
func (c capped) tool(name, arguments string) (text string, failed bool) {
	c.m.Helper()
	result := c.post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`","arguments":`+arguments+`}}`).Get("result")
	return result.Get("content.0.text").Str, result.Get("isError").Bool()
}

func (c capped) query(name, arguments string) gjson.Result {
	c.m.Helper()
	text, failed := c.tool(name, arguments)
	if failed {
		c.m.Fatalf("%s failed: %.300s", name, text)
	}
	return gjson.Parse(text)
}

func (c capped) queryFails(name, arguments, cause string) {
	c.m.Helper()
	if text, failed := c.tool(name, arguments); !failed || !strings.Contains(text, cause) {
		c.m.Errorf("%s answered %.200s, want an error with %q", name, text, cause)
	}
}

func TestLimitsOfInstancesLeaveTheirTotals(t *testing.T) {
	underCap(t, func(c capped) {
		hook := func(session, name, fields string) {
			c.post("/api/hooks/other", `{"session_id":"`+session+`","hook_event_name":"`+name+`",`+fields+`}`)
		}
		for i := range 201 {
			hook("long", "PostToolUse", fmt.Sprintf(`"tool_name":"Read","tool_use_id":"%d","tool_input":{"file_path":"%d"}`, i, i))
			if i < 101 {
				hook("long", "UserPromptSubmit", fmt.Sprintf(`"prompt":"%d %s"`, i, words(201)))
				hook("long", "SubagentStart", fmt.Sprintf(`"agent_id":"%d"`, i))
				hook("long", "SubagentStop", fmt.Sprintf(`"agent_id":"%d"`, i))
			}
		}
		long := c.get("/api/instances/other-long")
		c.counts("messages", long.Get("session.messages"), 100)
		c.counts("tool calls", long.Get("session.toolCalls"), 200)
		c.counts("subagents", long.Get("subagents"), 100)
		c.cutTo("a message", long.Get("session.messages.0.contentPreview"), 200)
		equal(c.m, "totals", long.Get("stats.[messageCount,toolCallCount]").Raw, "[101,201]")

		hook("path", "SessionStart", `"cwd":"/`+words(4096)+`"`)
		c.cutTo("a path", c.get("/api/instances/other-path").Get("projectPath"), 4096)

		for i := range 500 - 1 {
			hook(fmt.Sprint(i), "SessionStart", `"source":"startup"`)
		}
		c.refuses("/api/instances/other-long", "", http.StatusNotFound, "")
		c.post("/v1/ingest", `{"spans":[`+numbered(201, `{"traceId":"t#","spanId":"s","type":"llm"}`, ",")+`]}`)
		all := c.get("/api/instances")
		c.counts("hooked instances", all.Get(`#(type=="other")#`), 500)
		c.counts("traces", all.Get(`#(type=="trace")#`), 200)
		c.counts("stored traces", c.get("/api/history/sessions?agent=trace&limit=1000").Get("sessions"), 201)
		c.counts("list_instances", c.query("list_instances", `{"limit":100}`).Get("instances"), 100)
		c.queryFails("list_instances", `{"limit":101}`, "100")
		c.counts("list_runs", c.query("list_runs", `{"limit":101}`), 100)
		c.counts("usage_report", c.query("usage_report", `{"by":"session","limit":200}`).Get("rows"), 200)
		c.queryFails("usage_report", `{"limit":201}`, "200")
	})
}

func TestLimitsOfStoredTextCutIt(t *testing.T) {
	underCap(t, func(c capped) {
		c.post("/api/hooks/other", `{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"`+words(mib+1)+`"}`)
		c.post("/api/hooks/other", `{"session_id":"s","hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"`+
			words(65_537)+`"},"tool_output":"`+words(2001)+`"}`)
		records := c.get("/api/history/sessions/s/records").Get("records")
		c.cutTo("a prompt", records.Get(`#(kind=="prompt").text`), mib)
		c.cutTo("a tool's input", records.Get(`#(kind=="tool_call").tool.input`), 65_536)
		c.cutTo("a tool's output", records.Get(`#(kind=="tool_call").tool.output`), 2000)
		c.cutTo("a preview in its trace", c.get("/v1/analytics/sessions/s/trace").Get("@dig:text|0"), 200)
		derived := c.get("/api/sessions/s").Get("events")
		c.cutTo("a derived title", derived.Get(`#(kind=="intent").payload.title`), 120)
		c.cutTo("a derived text", derived.Get(`#(kind=="intent").payload.description`), 3000)
		c.cutTo("derived arguments", derived.Get(`#(kind=="tool_call").payload.target`), 1600)

		raw := c.post("/api/ingest", rawOf("User: "+words(3001)+"\nCommand: ls"+"\nResult: "+words(3501)+strings.Repeat("\nTokens: none", 101)))
		c.counts("bad lines that are named", raw.Get("bad_lines"), 100)
		equal(c.m, "bad lines", raw.Get("bad_line_count").Int(), 101)
		ingested := c.get("/api/sessions/" + raw.Get("session_id").Str).Get("events")
		c.cutTo("an ingested message", ingested.Get(`#(kind=="intent").payload.description`), 3000)
		c.cutTo("an ingested result", ingested.Get(`#.payload.details.output|0`), 3500)
		raw = c.post("/api/ingest", `{"adapter":"codex_jsonl","raw":`+
			jsonText(`{"type":"response_item","payload":{"type":"function_call","name":"a","arguments":"`+words(1601)+`"}}`)+`}`)
		c.cutTo("ingested arguments", c.get("/api/sessions/"+raw.Get("session_id").Str).Get(`events.#(kind=="tool_call").payload.target`), 1600)

		c.post("/api/import/mcp", importOf(auditLine("log", "1", `{"at":`+nested(32)+`,"past":`+nested(33)+`}`)))
		payload := c.get("/api/sessions/log").Get("events.0.payload")
		equal(c.m, "32 levels", payload.Get("at").Raw, nested(32))
		equal(c.m, "33 levels", payload.Get("past").Raw, strings.Replace(nested(32), "7", "null", 1))
		attached := c.post(attachRoute, `{"kind":"env_snapshot","source_label":"`+words(201)+`","data":"A=1"}`)
		c.cutTo("a label", attached.Get("forensic.attachments.0.source_label"), 200)

		c.post("/api/gateway/begin", `{"goal":"`+words(2001)+`"}`)
		for i := range 501 {
			c.post("/api/gateway/act", fmt.Sprintf(`{"op":"file","action":"edit","target":"%d.go"}`, i))
		}
		ended := c.post("/api/gateway/end", `{"outcome":"completed"}`)
		c.cutTo("the goal at the end", ended.Get("@dig:goal|0"), 2000)
		c.counts("files at the end", ended.Get("@dig:files_touched|0"), 500)

		value := func(depth int) string {
			return strings.Repeat(`{"arrayValue":{"values":[`, depth) + `{"intValue":7}` + strings.Repeat(`]}}`, depth)
		}
		c.post("/v1/traces", otlpOf(`"attributes":[{"key":"at","value":`+value(32)+`},{"key":"past","value":`+value(33)+`}]`))
		sent := c.get("/api/history/sessions/5b8efff7/records")
		equal(c.m, "an attribute of 32 levels", sent.Get("@dig:at|0").Raw, nested(32))
		equal(c.m, "an attribute of 33 levels", sent.Get("@dig:past|0").Raw, strings.Replace(nested(33), "7", "null", 1))

		c.post("/v1/ingest", batchOf(`"inputTokens":1,"model":"`+words(501)+`"`))
		c.cutTo("a model", c.get("/api/history/usage?by=model&agent=trace").Get(`rows.#(key%"word*").key`), 500)
	})
}

func TestLimitsOfQueriesBoundTheirAnswers(t *testing.T) {
	underCap(t, func(c capped) {
		spans := func(n int, fields string) {
			c.post("/v1/ingest", `{"spans":[`+numbered(n, `{"durationMs":5,`+fields+`}`, ",")+`]}`)
		}
		spans(1001, `"traceId":"wide","spanId":"#","type":"tool","toolName":"tool#"`)
		spans(11, `"traceId":"run#","spanId":"s","type":"tool","toolName":"shared","status":"error","attributes":{"error":"`+words(501)+`"}`)
		c.post("/v1/ingest", `{"spans":[{"traceId":"wide","spanId":"end","type":"system","name":"trace.success"}]}`)
		c.counts("rows of tools", c.get("/v1/analytics/tools"), 1000)
		c.counts("rows of rl-insights", c.get("/v1/analytics/rl-insights"), 1000)
		c.counts("slowest_spans", c.query("slowest_spans", `{"k":201}`), 200)
		c.queryFails("search_history", `{"query":"tool","limit":101}`, "100")
		c.counts("tools_used", c.query("run_summary", `{"trace_id":"wide"}`).Get("tools_used"), 100)
		shared := c.query("tool_stats", `{"tool_name":"shared"}`).Get("0")
		c.counts("a tool's traces", shared.Get("traces"), 10)
		equal(c.m, "omitted traces", shared.Get("omitted_traces").Int(), 1)
		c.cutTo("an error", shared.Get("last_error"), 500)

		c.query("search_spans", `{"needle":"`+letters(400)+`"}`)
		c.queryFails("search_spans", `{"needle":"`+letters(401)+`"}`, "400")
		c.queryFails("compare_runs", `{"trace_ids":[`+numbered(51, `"run#"`, ",")+`]}`, "50")
		if text, _ := c.tool("run_summary", `{"`+words(3000)+`":1}`); utf8.RuneCountInString(text) > 2000 {
			c.m.Errorf("an error has %d characters", utf8.RuneCountInString(text))
		}
		spans(200, `"traceId":"wordy","spanId":"#","type":"tool","attributes":{`+
			`"a":"a`+words(500)+`","b":"b`+words(500)+`","c":"c`+words(500)+`"}`)
		c.queryFails("search_spans", `{"needle":"word","trace_id":"wordy","limit":200}`, "less")

		chain := numbered(26, `{"traceId":"deep","type":"system","spanId":"#","parentSpanId":"@"}`, ",")
		for parent := -1; strings.Contains(chain, "@"); parent++ {
			chain = strings.Replace(chain, "@", fmt.Sprint(parent), 1)
		}
		c.post("/v1/ingest", `{"spans":[`+chain+`]}`)
		deep := c.query("span_tree", `{"trace_id":"deep","span_id":"0"}`)
		c.counts("levels of a tree, with its top", deep.Get("@dig:span_id"), 1+24)
		equal(c.m, "omitted below them", deep.Get("@dig:omitted_children").Raw, "[1]")

		c.post("/v1/traces", otlpOf(`"name":"a","attributes":[`+numbered(25, `{"key":"tool.a#","value":{"intValue":1}}`, ",")+
			`],"events":[`+numbered(21, `{"name":"e#"}`, ",")+`]`))
		tree := c.query("span_tree", `{"trace_id":"5b8efff7"}`)
		equal(c.m, "attributes of a span", len(tree.Get("@dig:attributes|0").Map()), 24)
		c.counts("events of a span", tree.Get("@dig:events|@flatten"), 20)

		spans(10_000, `"traceId":"vast","spanId":"#","type":"tool","toolName":"other#"`)
		c.query("tool_stats", `{"trace_id":"vast"}`)
		spans(1, `"traceId":"vast","spanId":"last","type":"tool","toolName":"last"`)
		c.queryFails("tool_stats", `{"trace_id":"vast"}`, "10000")
	})
}
