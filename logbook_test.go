package amp_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

func TestWatchedSessionIsAnAuditLogAsSoonAsItsFileHasIt(t *testing.T) {
	cfg, machine := testConfig(), sim.NewMachine(t.TempDir())
	cfg.DataDir, cfg.Server.Auth = t.TempDir(), "none"
	agent := must(claudesim.Start(machine, "/work/app"))(t)
	reader := keyHolder{t, run(t, cfg, machine), "X-None", ""}
	check(t, agent.Prompt("tidy up"), agent.Reply("done", event.Tokens{Input: 3, Output: 4}))

	listed := reader.expect(http.StatusOK, "GET /api/sessions", "").Get("sessions.0")
	log := "/api/sessions/" + listed.Get("key").Str
	reader.reads(log, "[goal,repo]", `["tidy up"]`)
	reader.reads(log+"/export", "[repo,normalized.intent_count]", `["/work/app",1]`)
	reader.reads(log+"/snapshot", "[goal,outcome,started_at,ended_at]", listed.Get("[goal,outcome,started_at,ended_at]").Raw)
}

func TestAuditRoutesRefuseAsTheContractSays(t *testing.T) {
	owner := runForOwner(t, testConfig())
	nobody := owner.with("X-None", "")
	nobody.reads("/api/health", "[ok,local_only,sessions_dir]", `[true,true,""]`)
	nobody.expect(http.StatusUnauthorized, "GET /api/sessions", "")
	owner.reads("/api/sessions", "sessions", "[]")
	for request, want := range map[string]string{
		"GET /api/sessions/none":        "404 Session not found.",
		"GET /api/sessions/none/export": "404 Session not found.",
		"DELETE /api/sessions/none":     "405 Method not allowed",
		"POST /api/health":              "405 Method not allowed",
		"GET /api/sessions?limit=0":     "400 limit",
		"GET /api/sessions?cursor=x":    "400 cursor",
	} {
		status, _ := strconv.Atoi(want[:3])
		if got := owner.expect(status, request, "").Get("error").Str; !strings.Contains(got, want[4:]) {
			t.Errorf("%s: %q, want %s", request, got, want)
		}
	}
}

func TestSampleLogsInTheFolderAreServedAsTheyWereWritten(t *testing.T) {
	const samples = "../shared/contracts/samples/audit/canonical"
	cfg := testConfig()
	cfg.Audit.SessionsDir = t.TempDir()
	if err := os.CopyFS(cfg.Audit.SessionsDir, os.DirFS(samples)); err != nil {
		t.Skip(err)
	}
	owner := runForOwner(t, cfg)
	owner.reads("/api/sessions", "sessions.#", "4")
	for _, listed := range owner.expect(http.StatusOK, "GET /api/sessions", "").Get("sessions").Array() {
		path := listed.Get("absolute_path").Str
		lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path))(t))), "\n")
		const tidy = `|@pretty:{"sortKeys":true}`
		written := gjson.Get("["+strings.Join(lines, ",")+"]", "@this"+tidy).Raw
		owner.reads("/api/sessions/"+filepath.Base(path), "events"+tidy, written)
		if count := listed.Get("event_count").Int(); count != int64(len(lines)) {
			t.Errorf("%s is listed with %d events, and has %d", path, count, len(lines))
		}
	}
}

func TestAuditPortIsOneMoreListener(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	cfg := testConfig()
	cfg.Audit.Listener.Port = taken.Addr().(*net.TCPAddr).Port
	err := must(amp.New(cfg, amp.WithHost(sim.NewMachine(t.TempDir()).Host())))(t).Run(patient(t))
	if err == nil || !strings.Contains(err.Error(), "AL_DASHBOARD_PORT") {
		t.Fatalf("Run = %v", err)
	}
	check(t, taken.Close())

	m := runForOwner(t, cfg).monitor
	response, err := http.Get("http://" + taken.Addr().String() + "/api/health")
	check(t, err)
	check(t, response.Body.Close())
	if response.StatusCode != http.StatusOK || m.Addr() == taken.Addr().String() {
		t.Errorf("status %d, and amp's own address is %s", response.StatusCode, m.Addr())
	}
}
