package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// logOf reads events written as a kind and the rest of their JSON. Their ids count from e1.
func logOf(t testing.TB, lines ...string) canonical.Log {
	t.Helper()
	var log canonical.Log
	for i, line := range lines {
		kind, rest, _ := strings.Cut(line, " ")
		e := canonical.Event{ID: fmt.Sprint("e", i+1), Kind: kind}
		if err := json.Unmarshal([]byte("{"+rest+"}"), &e); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		log.Events = append(log.Events, e)
	}
	return log
}

func wantEdges(t *testing.T, g Graph, want ...string) {
	t.Helper()
	var got []string
	for _, e := range g.Edges {
		got = append(got, e.ID)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("edges:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestGraphsOfTheContractsSamples(t *testing.T) {
	for name, want := range map[string]Summary{
		"low-risk":        {Nodes: 5, Edges: 4, Prompts: 2, Files: 1, Outputs: 2, SourceEvents: 5, Confidence: "high"},
		"telemetry":       {Nodes: 4, Edges: 3, Prompts: 2, Endpoints: 1, Outputs: 1, SourceEvents: 4, Confidence: "medium"},
		"control-surface": {Nodes: 6, Edges: 5, Prompts: 2, Files: 1, MemoryStores: 1, Workers: 1, Outputs: 1, SourceEvents: 5, Confidence: "high"},
		"transparency":    {Nodes: 6, Edges: 5, Prompts: 3, Endpoints: 1, MemoryStores: 1, Outputs: 1, SourceEvents: 6, Confidence: "high"},
	} {
		content, err := os.ReadFile("../../../../shared/contracts/samples/audit/canonical/" + name + ".jsonl")
		if errors.Is(err, fs.ErrNotExist) {
			t.Skip("no samples")
		}
		events, _, err := canonical.Parse(content)
		if got := Analyze(canonical.Log{Events: events}).Summary; err != nil || got != want {
			t.Errorf("%s: %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestToolCallsArePlacedByWhatTheyName(t *testing.T) {
	for payload, want := range map[string][]string{
		`"category":"file","action":"Read","target":"{\"file_path\":\"/a b.go\"}"`: {"reads:file:/a b.go"},
		`"category":"tool","action":"read_file","target":"src/a.ts"`:               {"reads:file:src/a.ts"},
		`"action":"writeFile","target":"{\"path\":\"x\",\"text\":\"http://a.b\"}"`: {"writes:file:x"},
		`"action":"save_memory","target":"likes tea"`:                              {"writes:memory_store:unknown"},
		`"action":"get","target":"https://Example.com:8443/a.json"`:                {"sends:endpoint:example.com"},
		`"action":"Bash","target":"curl http://u:p@a.test/x; curl 'http://[::1]'"`: {"sends:endpoint:a.test", "sends:endpoint:::1"},
		`"action":"Bash","target":"go test ./..."`:                                 nil,
		`"action":"spreadsheet","target":"a.xlsx"`:                                 nil,
	} {
		t.Run(payload, func(t *testing.T) {
			for i := range want {
				want[i] = "prompt:e1:" + want[i]
			}
			wantEdges(t, Analyze(logOf(t, "intent ", `tool_call "payload":{`+payload+`}`)), want...)
		})
	}
}

func TestGraphOfAWatchedSession(t *testing.T) {
	g := Analyze(logOf(t,
		`intent "scope":{"intent_id":"a"}`,
		`file_op "scope":{"file":"x.go"},"payload":{"action":"Edit","details":{"call_id":"c"}}`,
		`intent "scope":{"intent_id":"b"}`,
		`tool_call "actor":{"type":"tool"},"payload":{"details":{"call_id":"c","failed":true,"output":"http://b.test"}}`,
		`background_activity "scope":{"intent_id":"a","agent_id":"s"},"payload":{"worker_type":"subagent","action":"spawn"}`,
		`network_egress "basis":"observed","payload":{"endpoint":"a.test","bytes_out":7,"bytes_in":9}`,
		`network_egress "basis":"observed","payload":{"endpoint":"a.test","bytes_out":100,"blocked":true}`,
		`credential_sent "basis":"observed","payload":{"endpoint":"a.test","credential_kind":"api_key"}`,
		`tool_call "basis":"transcript","payload":{"action":"WebFetch","target":"https://a.test/"}`,
		`token_usage_checkpoint "payload":{"hidden":true,"purpose":"title"}`,
		`token_usage_checkpoint "payload":{}`,
		`prompt_transform "scope":{"intent_id":"b"},"payload":{"transform_type":"summary_rewrite"}`,
		`capability_in_use "scope":{"intent_id":"b"},"payload":{"type":"mcp_server","name":"used"}`,
		`capability_in_use "basis":"forensic","payload":{"type":"mcp_server","name":"idle","configured":true}`,
		`network_egress "basis":"forensic","payload":{"endpoint":"c.test"}`,
	))
	wantEdges(t, g,
		"prompt:e1:writes:file:x.go", "prompt:e1:transforms:prompt:e3", "prompt:e1:spawns:background_worker:subagent:s",
		"prompt:e3:sends:endpoint:a.test", "prompt:e3:spawns:background_worker:hidden_model_call:title",
		"prompt:e3:transforms:prompt:e12", "prompt:e12:spawns:background_worker:mcp_server:used", "prompt:e1:sends:endpoint:c.test")
	for id, want := range map[string]Support{
		"file:x.go": {[]string{"e2", "e4"}, Metadata{Bases: []string{"self_reported"}, Failed: 1}},
		"endpoint:a.test": {[]string{"e6", "e7", "e8", "e9"}, Metadata{
			Bases: []string{"observed", "transcript"}, CredentialKinds: []string{"api_key"}, Requests: 1, Blocked: 1, Named: 1, BytesOut: 7, BytesIn: 9,
		}},
		"background_worker:mcp_server:idle": {[]string{"e14"}, Metadata{Bases: []string{"forensic"}}},
	} {
		i := slices.IndexFunc(g.Nodes, func(n *Node) bool { return n.ID == id })
		if i < 0 {
			t.Errorf("no node %s", id)
		} else if got := g.Nodes[i].Support; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, want %+v", id, got, want)
		}
	}
}

func TestASubagentWorksUnderItsOwnPromptWhileItsParentGoesOn(t *testing.T) {
	const main, sub = `"scope":{"intent_id":"a","agent_id":"main"}`, `"scope":{"intent_id":"a","agent_id":"s","parent_agent_id":"main"}`
	wantEdges(t, Analyze(logOf(t,
		"intent "+main,
		"intent "+sub,
		"file_op "+main+`,"payload":{"target":"a","action":"get_patched","details":{"access":"write","files":["a","b"]}}`,
		"file_op "+sub+`,"payload":{"target":"c"}`,
		"background_activity "+sub+`,"payload":{"worker_type":"subagent","action":"stop"}`,
	)), "prompt:e1:transforms:prompt:e2", "prompt:e1:writes:file:a", "prompt:e1:writes:file:b", "prompt:e2:writes:file:c",
		"prompt:e1:spawns:background_worker:subagent:s")
}

func TestAnEmptyGraphHasListsAndNoNulls(t *testing.T) {
	if text, err := json.Marshal(Analyze(canonical.Log{})); err != nil || strings.Contains(string(text), "null") {
		t.Errorf("%s, %v", text, err)
	}
}

func randomLog(t testing.TB, seed uint64, events int) canonical.Log {
	r := rand.New(rand.NewPCG(seed, 0))
	kinds := strings.Fields(`session_start intent prompt_transform tool_call tool_call file_op diff_summary artifact_created verification
		session_end network_egress credential_sent remote_code_load memory_op background_activity capability_in_use decision`)
	values := []string{`null`, `1`, `true`, `""`, `"read"`, `"sync"`, `"a/b.go"`, `"https://a.test"`, `{"call_id":"c"}`, `"` + strings.Repeat(`é\n`, 99) + `"`}
	lines := make([]string, events)
	for i := range lines {
		var payload []string
		for name := range strings.FieldsSeq("title action target file path endpoint uri op details remote_sync") {
			payload = append(payload, fmt.Sprintf("%q:%s", name, values[r.IntN(len(values))]))
		}
		lines[i] = fmt.Sprintf(`%s "actor":{"type":%q},"scope":{"intent_id":"i%d"},"payload":{%s}`,
			kinds[r.IntN(len(kinds))], []string{"agent", "tool"}[r.IntN(2)], r.IntN(4), strings.Join(payload, ","))
	}
	return logOf(t, lines...)
}

func TestEveryNodeAndEdgeLeadsToEventsAndBack(t *testing.T) {
	for seed := range uint64(50) {
		log := randomLog(t, seed, 60)
		g := Analyze(log)
		index, nodes := map[string][]string{}, map[string]bool{}
		enter := func(id, label string, s Support) {
			if len(s.EventIDs) == 0 || len(s.Metadata.Bases) == 0 || utf8.RuneCountInString(label) > maxLabel || strings.Contains(label, "\n") {
				t.Fatalf("seed %d: %s is %q, %+v", seed, id, label, s)
			}
			for _, e := range s.EventIDs {
				index[e] = append(index[e], id)
				slices.Sort(index[e])
			}
		}
		for _, n := range g.Nodes {
			nodes[n.ID] = true
			enter(n.ID, n.Label, n.Support)
		}
		for _, e := range g.Edges {
			if enter(e.ID, e.Label, e.Support); !nodes[e.From] || !nodes[e.To] || e.From == e.To {
				t.Fatalf("seed %d: edge %s does not join two nodes", seed, e.ID)
			}
		}
		if !reflect.DeepEqual(index, g.Index) || !reflect.DeepEqual(g, Analyze(log)) {
			t.Fatalf("seed %d: the index is not that of the graph, or a second graph differs", seed)
		}
	}
}

func BenchmarkAnalyze(b *testing.B) {
	for _, events := range []int{2_000, 20_000} {
		log := randomLog(b, 1, events)
		b.Run(fmt.Sprint("graph/", events), func(b *testing.B) {
			for b.Loop() {
				Analyze(log)
			}
		})
		b.Run(fmt.Sprint("baseline-encode-log/", events), func(b *testing.B) {
			for b.Loop() {
				if _, err := json.Marshal(log); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAnImportedEventIsNeverObserved(t *testing.T) {
	log := logOf(t, `network_egress "basis":"observed","payload":{"endpoint":"a.test"}`, `network_egress "basis":"sworn","payload":{"endpoint":"a.test"}`)
	log.Events[0].Imported = true
	if got := Analyze(log).Nodes[0].Metadata.Bases; !slices.Equal(got, []string{"self_reported"}) {
		t.Errorf("bases = %v", got)
	}
}
