package mcp_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/api/mcp"
)

const initializeMessage = `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}}`

const everyGroup = "traces,amp,report,record,gateway"

func newBridge(t *testing.T, find func() *daemon) *mcp.Bridge {
	bridge, err := mcp.NewBridge("test", everyGroup, func(context.Context) (mcp.Daemon, error) {
		d := find()
		return mcp.Daemon{URL: d.url, Key: d.token}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return bridge
}

func bridgeTo(t *testing.T, find func() *daemon) agent {
	near, far := net.Pipe()
	bridge := newBridge(t, find)
	go func() { _ = bridge.Serve(t.Context(), far, far) }()
	return dial(t, &sdk.IOTransport{Reader: near, Writer: near})
}

func TestBridgeTakesACallToTheDaemonThatReplacedTheLast(t *testing.T) {
	dir := t.TempDir()
	sameData := func(cfg *amp.Config) { cfg.DataDir = dir }
	found := make(chan *daemon, 3)
	a := bridgeTo(t, func() *daemon { return <-found })
	old := startDaemon(t, sameData)
	found <- old
	id := a.begin("t")
	old.stop()

	d := startDaemon(t, sameData)
	found <- old
	found <- d
	a.call("report_result", object{"sessionId": id, "status": "success"})
	d.hasStatus(id, "success")

	// A call that must not be made twice is tried again too, since it reached nobody.
	found <- old
	found <- d
	a.gets("record_session_start", object{"goal": "g"}, "seq", "1")
}

func TestBridgeListsToolsWithoutADaemonAndSaysWhyCallsFail(t *testing.T) {
	d := startDaemon(t)
	direct := len(d.connect(d.token, "?tools="+everyGroup).tools())
	d.token = "al_wrong"
	a := bridgeTo(t, func() *daemon { return d })
	a.isRefused("list_instances", nil, "AGENTLENS_API_KEY")
	d.stop()
	a.isRefused("list_instances", nil, "amp did not answer at "+d.url)
	if offered := len(a.tools()); offered != direct {
		t.Errorf("the bridge offers %d tools, and the daemon %d", offered, direct)
	}
}

func TestPipedLinesAreAllAnsweredAndABadOneCostsOnlyItself(t *testing.T) {
	d := startDaemon(t)
	lines := []string{
		"\ufeff" + initializeMessage,
		"", `{"jsonrpc": "2.0", "method": "notifications/initialized"}  `,
		`{"jsonrpc": "2.0", "id":`, `[]`, `"` + strings.Repeat("x", 5<<20) + `"`,
		`{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "report_progress", "arguments": {"traceId": "t", "spanId": "s", "type": "llm", "inputTokens": 9.0, "name": "` + strings.Repeat("<", 1<<20) + `"}}}`,
		`{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "list_instances"}}`,
	}
	var out strings.Builder
	d.check(newBridge(t, func() *daemon { return d }).Serve(t.Context(), strings.NewReader(strings.Join(lines, "\r\n")), &out))

	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, fmt.Sprint(gjson.Get(line, "[id,error.code,result.isError]")))
	}
	if slices.Sort(got); strings.Join(got, " ") != "[1] [2] [3] [null,-32600] [null,-32600] [null,-32700]" {
		t.Errorf("answers: %v\n%s", got, &out)
	}
	d.connect(d.token, "").gets("usage_report", nil, "totals.inputTokens", "9")
}

func TestPipedCallSeesTheReportsBeforeIt(t *testing.T) {
	const traces = 20
	d := startDaemon(t)
	var in, out strings.Builder
	fmt.Fprintln(&in, initializeMessage)
	for trace := range traces {
		for step, params := range []string{
			`"report_progress", "arguments": {"traceId": "t", "spanId": "s", "type": "llm", "inputTokens": 1}`,
			`"report_result", "arguments": {"sessionId": "t", "status": "success"}`,
			`"usage_report", "arguments": {"session": "t"}`,
		} {
			params = strings.Replace(params, `"t"`, fmt.Sprintf(`"t%02d"`, trace), 1)
			fmt.Fprintf(&in, `{"jsonrpc": "2.0", "id": "%d.%d", "method": "tools/call", "params": {"name": %s}}`+"\n", trace, step, params)
		}
	}
	d.check(newBridge(t, func() *daemon { return d }).Serve(t.Context(), strings.NewReader(in.String()), &out))
	if answers := out.String(); strings.Count(answers, "Ended trace") != traces || strings.Contains(answers, "isError") {
		t.Errorf("a call overtook a report:\n%s", answers)
	}
}
