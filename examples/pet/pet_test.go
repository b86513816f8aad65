package pet_test

import (
	_ "embed"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/demo/demotest"
)

//go:embed index.html
var html string

func port(stage *demotest.Stage) int { return int(netip.MustParseAddrPort(stage.Addr()).Port()) }

func open(t *testing.T, url string, stage *demotest.Stage) *demotest.Output {
	t.Helper()
	_, script, _ := strings.Cut(html, "<script>")
	script, _, _ = strings.Cut(script, "</script>")
	return demotest.Node(t, "testdata/browser.mjs", script, fmt.Sprintf("%s?port=%d", url, port(stage)))
}

func TestEachAgentHasAPetThatSaysWhenItNeedsYou(t *testing.T) {
	stage := demotest.Start(t, 0)
	shop := stage.Thinking("/src/<b>shop")
	stage.Ask(shop, "echo <i>hello")
	page := open(t, "http://localhost/", stage)
	page.Expect(t, "<b>shop needs you [waiting|Needs you!|")
	page.Expect(t, "echo <i>hello|<b>shop|claude-code]")

	stage.Thinking("/src/api")
	page.Expect(t, "|<b>shop|claude-code|thinking|Thinking…|api|claude-code]")
	stage.Must(shop.Approve())
	page.Expect(t, "Nobody needs you [executing|Working|")
	stage.Must(shop.Exit())
	page.Expect(t, "Nobody needs you [thinking|Thinking…|api|claude-code]")
}

func TestPageReconnects(t *testing.T) {
	stage := demotest.Start(t, 0)
	stage.Thinking("/src/before")
	page := open(t, "http://localhost/", stage)
	page.Expect(t, "|before|")

	stage.Stop()
	page.Expect(t, fmt.Sprintf("No amp at localhost:%d []", port(stage)))
	demotest.Start(t, port(stage)).Thinking("/src/after")
	page.Expect(t, "[thinking|Thinking…|after|claude-code]")
}

func TestPageOpenedAsAFileSaysHowToServeIt(t *testing.T) {
	stage := demotest.Start(t, 0)
	page := open(t, "file:///index.html", stage)
	page.Expect(t, "No agents yet") // Node.js sends no Origin, so the refusal is played by stopping amp
	stage.Stop()
	page.Expect(t, "python3 -m http.server --bind 127.0.0.1 8000")
}
