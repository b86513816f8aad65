//go:build agents && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/insight/trust"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// The mock sites. Their addresses are this machine's, though not among the
// exceptions of NO_PROXY.
const (
	secureSite = "127.0.0.2"
	plainSite  = "127.0.0.3"
	pageSize   = 50_000
)

// site serves a page, and returns its URL.
func (m *machine) site(host string, start func(*httptest.Server)) string {
	listener, err := net.Listen("tcp", host+":0")
	m.check(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: patience,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, pageSize)) })}}
	start(server)
	return server.URL
}

// audited returns the answer of one of a session's audit routes.
func (m *machine) audited(session, route string) []byte {
	m.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://localhost:9527/api/sessions/"+session+route, nil)
	m.check(err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(m.amp("token")))
	response, err := http.DefaultClient.Do(request)
	m.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	m.check(err)
	if response.StatusCode != http.StatusOK {
		m.Fatalf("GET %s: %s %s", request.URL, response.Status, text)
	}
	return text
}

// trustView also holds every row and hidden call to having evidence in the session's log.
func (m *machine) trustView(session string) (view trust.View, log gjson.Result) {
	m.Helper()
	text := m.audited(session, "/trust")
	m.evidence = append(m.evidence, func() string { return "Trust View: " + string(text) })
	m.check(json.Unmarshal(text, &view))
	log = gjson.GetBytes(m.audited(session, ""), "events")
	for _, ids := range gjson.GetBytes(text, "[outbound_matrix.#.event_ids,hidden_model_calls.#.event_ids].@flatten").Array() {
		if len(ids.Array()) == 0 || slices.ContainsFunc(ids.Array(), func(id gjson.Result) bool { return !log.Get(`#(id==` + id.Raw + `)`).Exists() }) {
			m.Errorf("the evidence %s is not in the log", ids)
		}
	}
	return view, log
}

// observed adds up what the proxy saw pass to one host.
func observed(view trust.View, host string) (sum trust.Row) {
	for _, row := range view.Outbound {
		if row.Basis == trust.Observed && strings.HasPrefix(row.Endpoint, host) {
			sum.Requests, sum.BytesOut, sum.BytesIn = sum.Requests+row.Requests, sum.BytesOut+row.BytesOut, sum.BytesIn+row.BytesIn
		}
	}
	return sum
}

func (m *machine) hidesOnlySideCalls(view trust.View) {
	m.Helper()
	var got, want []string
	for _, call := range view.HiddenCalls {
		if call.TotalTokens == nil || call.Purpose == "unknown" {
			m.Fatalf("a hidden call lacks its tokens or purpose: %+v", call)
		}
		got = append(got, fmt.Sprint(call.ResponseID, " ", call.Model, " ", *call.TotalTokens))
	}
	for _, call := range m.provider.Ledger().Billed().Where(func(c scripted.Call) bool { return c.Side }) {
		want = append(want, fmt.Sprint(call.ResponseID, " ", call.Model, " ", call.Billed.Total()))
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(m, "hidden calls", strings.Join(got, ", "), strings.Join(want, ", "))
}

func TestTrustViewListsTheHostsContactedAndTheCallsHidden(t *testing.T) {
	forEach(t, []agent{claudeTUI.wrapped(""), plainCodex.wrapped("")}, func(m *machine, a agent) {
		// The script hides the addresses, so only the proxy can know them.
		m.write("app/fetch", fmt.Sprintf("#!/bin/sh\ncurl -sSk -o /dev/null %s && curl -sS -o /dev/null %s && echo ghp_%s\n",
			m.site(secureSite, (*httptest.Server).StartTLS), m.site(plainSite, (*httptest.Server).Start), strings.Repeat("a1", 18)))
		m.provider.Script("Fetch the pages for me", scripted.RunWithApproval("./fetch"), scripted.Reply("They are fetched."))
		amp := m.startProxy()
		term := m.open(a.inShell())
		i := amp.only()
		term.prompt("Fetch the pages for me")
		term.approve()
		i.reaches(event.Completed, "")
		m.until("the title", func() bool { return i.now().Title == scripted.Title })
		i.catchesUp()
		term.quitWell()
		i.exitsHavingUsed(m.provider.Ledger())

		view, log := m.trustView(m.callsFor("Fetch the pages for me")[0].Session)
		m.hidesOnlySideCalls(view)
		equal(m, "some call is hidden", len(view.HiddenCalls) > 0, true)
		for _, host := range []string{secureSite, plainSite} {
			if got := observed(view, host); got.Requests != 1 || got.BytesOut == 0 || got.BytesIn < pageSize || got.BytesIn > 2*pageSize {
				m.Errorf("%s has %+v, want one request for %d bytes", host, got, pageSize)
			}
		}
		var asked int64
		for _, call := range m.provider.Ledger() {
			asked += int64(len(call.Body))
		}
		prompts := view.Outbound[max(0, slices.IndexFunc(view.Outbound, func(r trust.Row) bool { return slices.Contains(r.DataClasses, "prompt") }))]
		if prompts.BytesOut < asked || prompts.BytesOut > asked+asked/10 {
			m.Errorf("the prompts' row is %+v, and the ledger has bodies of %d bytes", prompts, asked)
		}
		vendor := map[string]string{claudeTUI.typ: "api.anthropic.com", plainCodex.typ: "api.openai.com"}[a.typ]
		equal(m, "the mock stands for", strings.Join(prompts.AskedFor, " "), vendor)
		var credentials []string
		for _, c := range view.Credentials {
			credentials = append(credentials, c.In+" "+c.Kind)
		}
		slices.Sort(credentials)
		signIn := map[string]string{claudeTUI.typ: "anthropic_api_key", plainCodex.typ: "bearer_token"}[a.typ]
		equal(m, "credentials", strings.Join(credentials, ", "), "body github_token, header "+signIn)
		equal(m, "coverage", log.Get(`#(kind=="proxy_coverage")#.payload.mode`).Raw, `["all"]`)
		equal(m, "sessions", gjson.Get(m.amp("sessions", "--json"), "#").Int(), 1)
		amp.announcedOnly(1)
		amp.keptNoKey()
	})
}

func TestTrustViewNamesTheServersAndHooksInUse(t *testing.T) {
	// Codex sends such a model every tool, and lets its default one search for them.
	withOwnModel := agent{name: "codex-exec-own-model", typ: codexExec.typ, argv: slices.Concat(codexExec.argv, []string{"-m", "homemade"})}
	forEach(t, append(inBothModes(claudePrint), codexExec.wrapped(""), withOwnModel.wrapped("")), func(m *machine, a agent) {
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		m.write("app/rules", "#!/bin/sh\necho Be brief.\n")
		m.write(".claude/settings.json", `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "./rules --all"}]}]}}`)
		amp := m.startProxy()
		want, args := []string{"mcp_server tracker", "hook rules", "hook amp"}, []string{"Say hello"}
		if a.typ == codexExec.typ {
			want, args = want[:1], []string{"-c", "mcp_servers.tracker.required=true", "Say hello"}
		}
		program := a.argv[slices.Index(a.argv, "--")+1]
		m.start(program, "mcp", "add", "tracker", "--", "amp", "mcp", "--tools", "amp").succeeds()
		m.run(a, args...).succeeds()
		amp.only().exits()

		view, log := m.trustView(m.callsFor("Say hello")[0].Session)
		m.hidesOnlySideCalls(view)
		var got []string
		for _, used := range log.Get(`#(kind=="capability_in_use")#.payload`).Array() {
			got = append(got, used.Get("type").Str+" "+used.Get("name").Str)
		}
		slices.Sort(got)
		slices.Sort(want)
		equal(m, "in use", strings.Join(slices.Compact(got), ", "), strings.Join(want, ", "))
		equal(m, "the control surface names the server", strings.Contains(fmt.Sprint(view.Control), "tracker"), true)
		equal(m, "every host was offered", log.Get(`#(kind=="proxy_coverage").payload.mode`).Str == "all", !strings.HasSuffix(a.name, byBaseURL))
	})
}

// Some of these name no session in any request.
func TestTrustViewOfFurtherAgentsHasTheirTraffic(t *testing.T) {
	var agents []agent
	for _, a := range furtherHeadless {
		agents = append(agents, a.wrapped(""))
	}
	forEachFurther(t, agents, func(m *machine, a agent) {
		m.write("app/fetch", "#!/bin/sh\ncurl -sSk -o /dev/null "+m.site(secureSite, (*httptest.Server).StartTLS)+"\n")
		m.provider.Script("Explore", scripted.Run("./fetch"), scripted.Reply("All is well."))
		amp := m.startProxy()
		m.run(a, "Explore").succeeds()
		amp.only().exits()

		sessions := gjson.Parse(m.amp("sessions", "--json")).Array()
		if len(sessions) != 1 {
			m.Fatalf("the sessions are %s", sessions)
		}
		view, log := m.trustView(sessions[0].Get("id").Str)
		equal(m, "requests to the site", observed(view, secureSite).Requests, 1)
		equal(m, "requests that carried a model call", len(log.Get("#.payload.model_call").Array()), len(m.provider.Ledger().Billed()))
		equal(m, "coverage", log.Get(`#(kind=="proxy_coverage")#.payload.mode`).Raw, `["all"]`)
		m.hidesOnlySideCalls(view)
	})
}
