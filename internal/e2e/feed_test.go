//go:build agents && linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// A feed is a WebSocket client of amp that keeps all it is sent.
type feed struct {
	m *machine
	// daemon is nil where the test did not start amp itself.
	daemon *process

	mu     sync.Mutex
	events []event.Event
	err    error
}

// startAmp runs amp with no arguments, and connects as any client would.
func (m *machine) startAmp() *feed {
	m.Helper()
	daemon := m.start(*ampPath)
	f := m.connect()
	f.daemon = daemon
	return f
}

// connect waits for amp to listen.
func (m *machine) connect() *feed {
	m.Helper()
	var conn *websocket.Conn
	m.until("amp to listen", func() bool {
		var err error
		conn, _, err = websocket.Dial(m.Context(), "ws://localhost:9527", nil)
		return err == nil
	})
	conn.SetReadLimit(-1)
	f := &feed{m: m}
	go f.read(conn)
	m.evidence = append(m.evidence, f.describe)
	m.until("the init event", func() bool { return len(f.all()) > 0 })
	return f
}

func (f *feed) read(conn *websocket.Conn) {
	for f.err == nil {
		var e event.Event
		err := wsjson.Read(context.Background(), conn, &e)
		f.mu.Lock()
		if f.err = err; err == nil {
			f.events = append(f.events, e)
		}
		f.mu.Unlock()
	}
}

func (f *feed) all() []event.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events)
}

func (f *feed) describe() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var text strings.Builder
	for _, e := range f.events {
		data, _ := json.Marshal(e.Data)
		fmt.Fprintf(&text, "%s %s %s %.400s\n", e.Timestamp.Time().Format("04:05.000"), e.InstanceID, e.Type, data)
	}
	return fmt.Sprintf("events (connection error: %v):\n%s", f.err, &text)
}

// announced lists the instances of the first snapshot, then those discovered.
func (f *feed) announced() []event.Instance {
	var instances []event.Instance
	for _, e := range f.all() {
		switch data := e.Data.(type) {
		case event.Snapshot:
			instances = append(instances, data.Instances...)
		case event.InstanceDiscovered:
			instances = append(instances, data.Instance)
		}
	}
	return instances
}

// announcedOnly fails if amp has told of more or fewer instances than n.
func (f *feed) announcedOnly(n int) {
	f.m.Helper()
	if got := len(f.announced()); got != n {
		f.m.Errorf("amp announced %d instances, want %d", got, n)
	}
}

// find waits for the instance of a that has process pid, or for a daemon's only thread.
func (f *feed) find(a agent, pid int) *instance {
	f.m.Helper()
	id := fmt.Sprintf("%s-%d", a.typ, pid)
	i := &instance{feed: f}
	f.m.until("the discovery of "+id, func() bool {
		for _, i.first = range f.announced() {
			if i.first.ID == id || a.inDaemon && i.first.ID == a.typ+"-"+i.first.SessionID {
				return true
			}
		}
		return false
	})
	return i
}

// only waits for the first instance, where the agent's process is a child of amp run.
func (f *feed) only() *instance {
	f.m.Helper()
	f.m.until("an instance", func() bool { return len(f.announced()) > 0 })
	return &instance{feed: f, first: f.announced()[0]}
}

// An instance is one agent's part of a feed.
type instance struct {
	*feed
	// first is the instance as it was announced.
	first event.Instance
	// passed counts the states that reaches has gone by.
	passed int
}

// sent lists the instance's events of one type.
func sent[P event.Payload](i *instance) []P {
	var payloads []P
	for _, e := range i.all() {
		if payload, ok := e.Data.(P); ok && e.InstanceID == i.first.ID {
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

// reaches waits for a state that comes after the one last reached.
func (i *instance) reaches(state event.State, reason event.Reason) event.StateChange {
	i.m.Helper()
	var found event.StateChange
	i.m.until(fmt.Sprintf("%s to be %s (reason %q)", i.first.ID, state, reason), func() bool {
		opening := event.StateChange{NewState: i.first.State, Reason: i.first.Reason, Guessed: i.first.Guessed}
		states := append([]event.StateChange{opening}, sent[event.StateChange](i)...)[i.passed:]
		at := slices.IndexFunc(states, func(c event.StateChange) bool { return c.NewState == state && c.Reason == reason })
		if at >= 0 {
			found, i.passed = states[at], i.passed+at+1
		}
		return at >= 0
	})
	return found
}

// exits waits for the instance's last event, and returns its totals.
func (i *instance) exits() event.Stats {
	i.m.Helper()
	i.reaches(event.Stopped, "")
	i.m.until("the loss of "+i.first.ID, func() bool { return len(sent[event.InstanceLost](i)) > 0 })
	return sent[event.InstanceLost](i)[0].Stats
}

// now asks the REST API for the instance.
func (i *instance) now() event.Instance {
	i.m.Helper()
	return get[event.Instance](i.m, "/api/instances/"+i.first.ID)
}

func get[T any](m *machine, path string) T {
	m.Helper()
	response, err := http.Get("http://localhost:9527" + path)
	m.check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		m.Fatalf("GET %s: %s", response.Request.URL, response.Status)
	}
	var answer T
	m.check(json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

// exitsHavingUsed waits for the exit, and holds both the token_usage events and
// the final totals to all that the provider billed and amp can see.
func (i *instance) exitsHavingUsed(calls scripted.Ledger) {
	i.m.Helper()
	i.totalsEqual(i.exits(), calls)
	i.usageEventsEqual(calls)
}

func (i *instance) totalsEqual(stats event.Stats, calls scripted.Ledger) {
	i.m.Helper()
	calls = i.m.visible(calls)
	if len(calls) == 0 {
		i.m.Fatal("the provider billed nothing to compare with")
	}
	equal(i.m, "total usage", tokensOf(stats.Usage), tokensOf(calls.Total().Usage()))
	equal(i.m, "requests", stats.RequestCount, int64(len(calls)))
}

func (i *instance) usageEventsEqual(calls scripted.Ledger) {
	i.m.Helper()
	var sum event.Tokens
	for _, usage := range sent[event.TokenUsage](i) {
		sum = sum.Plus(tokensOf(usage.Usage))
	}
	equal(i.m, "sum of token_usage events", sum, tokensOf(i.m.visible(calls).Total().Usage()))
}

func tokensOf(u event.Usage) event.Tokens {
	return event.Tokens{Input: u.InputTokens, CacheRead: u.CacheReadTokens, CacheWrite: u.CacheWriteTokens, Output: u.OutputTokens, Reasoning: u.ReasoningTokens}
}

func (i *instance) completions() int { return len(sent[event.Completion](i)) }

// said lists the messages as "role: text".
func (i *instance) said() string {
	var lines []string
	for _, message := range sent[event.Message](i) {
		lines = append(lines, fmt.Sprintf("%s: %s", message.Role, message.ContentPreview))
	}
	return strings.Join(lines, " | ")
}

// toolStatuses lists how the tool calls ended, and checks that each had begun.
func (i *instance) toolStatuses() string {
	i.m.Helper()
	var statuses []string
	for _, result := range sent[event.ToolResult](i) {
		if !slices.ContainsFunc(sent[event.ToolCall](i), func(c event.ToolCall) bool { return c.ID == result.ID }) {
			i.m.Errorf("tool_result %s has no tool_call", result.ID)
		}
		statuses = append(statuses, string(result.Status))
	}
	return strings.Join(statuses, " ")
}

func equal[T comparable](m *machine, what string, got, want T) {
	m.Helper()
	if got != want {
		m.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
