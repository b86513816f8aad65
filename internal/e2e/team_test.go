//go:build agents && linux

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

const teamToken = "a-made-up-token-of-the-hub"

// A node is one amp of a team, with a data folder and a port of its own.
type node struct {
	m      *machine
	name   string
	port   int
	key    string
	daemon *process
}

func (m *machine) node(name string, port int, server, settings string) *node {
	m.write(name+".yaml", fmt.Sprintf("server: {port: %d, token: %s%s}\nproxy: {enabled: false}\n%s", port, teamToken, server, settings))
	n := &node{m: m, name: name, port: port, key: teamToken}
	n.start()
	return n
}

func (m *machine) replica(name string, port int, database string) *node {
	return m.node(name, port, ", behindProxy: true", fmt.Sprintf("discovery: {enabled: false}\nhistory: {url: %q}\n"+
		"adapters: {claude-code: {enabled: false}, codex: {enabled: false}}\n", database))
}

// laptop is blind to one of the machine's two agents, which is then the other laptop's.
func (m *machine) laptop(name string, port int, blindTo, key string, hub ...*node) *node {
	var urls []string
	for _, replica := range hub {
		urls = append(urls, strconv.Quote(replica.url()))
	}
	return m.node(name, port, "", fmt.Sprintf("adapters: {%s: {enabled: false}}\nforward: {url: [%s], key: %s, host: %s}\n",
		blindTo, strings.Join(urls, ", "), key, name))
}

func (n *node) url() string { return fmt.Sprintf("http://127.0.0.1:%d", n.port) }

func (n *node) start() {
	dir := filepath.Join(n.m.home, n.name)
	n.daemon = n.m.start(*ampPath, "--config", dir+".yaml", "--data-dir", dir)
}

func (n *node) end(signal syscall.Signal) {
	n.m.check(n.daemon.cmd.Process.Signal(signal))
	n.daemon.exitCode()
}

func (n *node) request(method, path, body string, headers ...string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(n.m.Context(), method, n.url()+path, strings.NewReader(body))
	n.m.check(err)
	r.Header.Set("Authorization", "Bearer "+n.key)
	r.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return http.DefaultClient.Do(r)
}

// call waits for an answer that does not ask to try again.
func (n *node) call(method, path, body string) (status int, answer string) {
	n.m.Helper()
	n.m.until(n.name+" to answer "+path, func() bool {
		response, err := n.request(method, path, body)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		status, answer = response.StatusCode, string(text)
		return err == nil && status != http.StatusServiceUnavailable
	})
	return status, answer
}

func answerOf[T any](n *node, method, path, body string) (answer T) {
	n.m.Helper()
	status, text := n.call(method, path, body)
	if status/100 != 2 {
		n.m.Fatalf("%s answered %s with %d: %s", n.name, path, status, text)
	}
	n.m.check(json.Unmarshal([]byte(text), &answer))
	return answer
}

func (n *node) newProject(name string) (key string) {
	return answerOf[struct {
		Key string `json:"apiKey"`
	}](n, http.MethodPost, "/v1/projects", fmt.Sprintf(`{"name": %q}`, name)).Key
}

func (n *node) byHost() map[string]event.Instance {
	found := map[string]event.Instance{}
	for _, i := range answerOf[[]event.Instance](n, http.MethodGet, "/api/instances", "") {
		if _, twice := found[i.Host]; twice {
			n.m.Fatalf("%s shows two instances of %q", n.name, i.Host)
		}
		found[i.Host] = i
	}
	return found
}

func (n *node) follow() *feed {
	n.byHost()
	conn, _, err := websocket.Dial(n.m.Context(), n.url(), &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + n.key}}})
	n.m.check(err)
	conn.SetReadLimit(-1)
	f := &feed{m: n.m}
	go f.read(conn)
	n.m.evidence = append(n.m.evidence, f.describe)
	return f
}

// agrees waits until the node's live totals and its history are both the whole bill.
func (n *node) agrees(when string, v *inventor) {
	n.m.Helper()
	want, got := fmt.Sprint(v.tokens.Total(), v.requests, v.tokens.Total(), v.requests), ""
	n.m.evidence = append(n.m.evidence, func() string { return fmt.Sprintf("%s %s had %s, want %s", when, n.name, got, want) })
	n.m.until(n.name+" to have the bill "+when, func() bool {
		var tokens, requests int64
		for _, i := range n.byHost() {
			if (i.State == event.Completed || i.State == event.Idle) && !i.Stale {
				tokens, requests = tokens+i.Stats.TotalTokens, requests+i.Stats.RequestCount
			}
		}
		stored := answerOf[struct{ Totals totals }](n, http.MethodGet, "/api/history/usage", "").Totals
		got = fmt.Sprint(tokens, requests, stored.TotalTokens, stored.Requests)
		return got == want
	})
}

// addsUpTo waits until a feed's usage is the whole bill, and wants no gap, repeat or text in it.
func (f *feed) addsUpTo(v *inventor) {
	f.m.Helper()
	f.m.until("the feed's usage to add up", func() bool {
		var sum int64
		for _, e := range f.all() {
			switch data := e.Data.(type) {
			case event.InstanceDiscovered:
				sum += data.Stats.TotalTokens
			case event.TokenUsage:
				sum += data.TotalTokens
			case event.InstanceLost: // A laptop that is slow to restart announces its agent anew.
				sum -= data.Stats.TotalTokens
			}
		}
		return sum == v.tokens.Total()
	})
	events := f.all()
	for n, e := range events {
		equal(f.m, "seq", e.Seq, events[0].Seq+uint64(n))
	}
	text, err := json.Marshal(events)
	f.m.check(err)
	equal(f.m, "the feed has conversation text", strings.Contains(string(text), needle), false)
}

func (n *node) firstEventAfter(seq uint64) (e event.Event) {
	response, err := n.request(http.MethodGet, "/api/events", "", "Last-Event-ID", fmt.Sprint(seq))
	n.m.check(err)
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		n.m.check(err)
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			n.m.check(json.Unmarshal([]byte(data), &e))
			return e
		}
	}
}

func TestTeamLosesNothingToAKilledReplicaOrARestartedDatabase(t *testing.T) {
	if postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(postgres) == 0 {
		t.Skip(pgtest.ErrNotInstalled)
	}
	isolated(t, func(m *machine) {
		m.Setenv("TMPDIR", "/tmp") // PostgreSQL runs as a user who cannot enter the home folder.
		postgres := pgtest.New(m.T)
		m.Setenv("TMPDIR", filepath.Join(m.home, "tmp"))
		database := postgres.Database(m.T)
		one, two := m.replica("one", 9601, database), m.replica("two", 9602, database)
		key := one.newProject("team")
		ofOne, ofTwo := one.follow(), two.follow()

		v := m.inventor()
		work := v.live()
		alice := m.laptop("alice", 9611, "codex", key, one, two)
		m.laptop("bob", 9612, "claude-code", key, two, one)
		one.agrees("at first", v)
		two.agrees("at first", v)
		equal(m, "hosts", fmt.Sprint(slices.Sorted(maps.Keys(one.byHost()))), "[alice bob]")
		equal(m, "alice's id on each replica", one.byHost()["alice"].ID, two.byHost()["alice"].ID)
		ofOne.follows(work)
		ofOne.addsUpTo(v)
		ofOne.announcedOnly(2)

		for turn := range 10 {
			if work(); turn == 4 {
				one.end(syscall.SIGKILL)
			}
		}
		two.agrees("without the other replica", v)
		seen := ofOne.all()
		equal(m, "first event after a change of replica", two.firstEventAfter(seen[len(seen)-1].Seq).Type, event.TypeInit)

		work()
		postgres.Stop()
		work()
		m.until("alice to meet the outage", func() bool {
			_, findings := alice.call(http.MethodGet, "/api/doctor", "")
			return strings.Contains(findings, "answered 503")
		})
		alice.end(syscall.SIGKILL)
		work()
		alice.start()
		one.start()
		postgres.Restart(m.T)
		work()
		one.agrees("after the outage", v)
		two.agrees("after the outage", v)
		ofTwo.addsUpTo(v)
	})
}

func TestTeamHubOnSQLiteOnlyWatchesAndKeepsProjectsApart(t *testing.T) {
	isolated(t, func(m *machine) {
		hub := m.replica("hub", 9601, "")
		shop, lab := hub.newProject("shop"), hub.newProject("lab")
		all := hub.follow()
		v := m.inventor()
		work := v.live()
		alice := m.laptop("alice", 9611, "codex", shop, hub)
		m.laptop("bob", 9612, "claude-code", lab, hub)
		hub.agrees("at first", v)
		all.follows(work)
		hub.agrees("after a turn", v)
		all.addsUpTo(v)

		shown := hub.byHost()["alice"]
		for _, action := range []string{"halt", "steer", "resume"} {
			status, answer := hub.call(http.MethodPost, "/api/instances/"+shown.ID+"/"+action, `{"hint": "Stop."}`)
			equal(m, action, fmt.Sprint(status, strings.Contains(answer, "runs on alice")), "409 true")
		}
		member := *hub
		member.key = shop
		equal(m, "hosts of a project", fmt.Sprint(slices.Collect(maps.Keys(member.byHost()))), "[alice]")
		equal(m, "its listed hosts", len(answerOf[[]any](&member, http.MethodGet, "/api/hosts", "")), 1)
		equal(m, "its summary", answerOf[event.Summary](&member, http.MethodGet, "/api/summary", "").TotalTokens, shown.Stats.TotalTokens)

		hub.end(syscall.SIGKILL)
		work()
		hub.start()
		hub.agrees("after a restart", v)

		alice.end(syscall.SIGTERM)
		m.until("alice to be stale", func() bool { return hub.byHost()["alice"].Stale })
		equal(m, "bob is stale", hub.byHost()["bob"].Stale, false)
	})
}

func TestTeamHubTellsARealAgentsWholeRun(t *testing.T) {
	forEach(t, []agent{claudePrint, codexExec}, func(m *machine, a agent) {
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Run("ls missing"), scripted.Reply("All is well."))
		hub := m.replica("hub", 9601, "")
		m.Setenv("AMP_FORWARD_KEY", hub.newProject("team"))
		m.Setenv("AMP_FORWARD_URL", hub.url())
		m.Setenv("AMP_FORWARD_TEXT", "preview")
		all := hub.follow()
		m.startAmp()
		m.until("the laptop to report", func() bool { return len(answerOf[[]any](hub, http.MethodGet, "/api/hosts", "")) == 1 })

		m.run(a, "Look around").succeeds()
		i := all.only()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "messages", i.said(), "user: Look around | assistant: All is well.")
		equal(m, "tool results", i.toolStatuses(), "success error")
		equal(m, "completions", i.completions(), 1)
		all.announcedOnly(1)
	})
}
