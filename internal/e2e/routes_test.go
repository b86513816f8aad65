//go:build agents && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// A route is an agent and the way in which amp gets a hold on it.
type route struct {
	name string
	// headless takes the first turn too, unless the route is onScreen.
	headless, tui agent
	onScreen      bool
	// proxied runs it under amp run. Otherwise amp's hooks are installed.
	proxied          bool
	noHooks, overSSE bool
}

var (
	claudeRun   = route{name: "claude-run", headless: claudePrint.wrapped(""), tui: claudeTUI.wrapped(""), proxied: true}
	claudeProxy = route{name: "claude-proxy-alone", headless: claudeRun.headless, tui: claudeRun.tui, proxied: true, noHooks: true}
	claudeHooks = route{name: "claude-hooks-alone", headless: claudePrint, tui: claudeTUI}
	codexProxy  = route{name: "codex-proxy-websocket", headless: codexExec.wrapped(""), tui: plainCodex.wrapped(""), proxied: true}
	codexSSE    = route{name: "codex-proxy-sse", headless: codexProxy.headless, tui: codexProxy.tui, proxied: true, overSSE: true}
	// Only on its screen can Codex be told to trust hooks.
	codexHooks = route{name: "codex-hooks-alone", headless: codexExec, tui: codexTUI, onScreen: true}
)

func forEachRoute(t *testing.T, routes []route, test func(m *machine, r route)) {
	if *ampPath == "" {
		t.Parallel()
	}
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			isolated(t, func(m *machine) { test(m, r) })
		})
	}
}

// A guarded is an agent in mid-turn, on a route.
type guarded struct {
	*instance
	route  route
	prompt string
	// term is set if the route is onScreen, and otherwise process.
	term    *terminal
	process *process
}

// guard starts amp with config added, and then an agent whose turn is steps.
func (m *machine) guard(r route, config string, steps ...scripted.Step) *guarded {
	m.Helper()
	g := &guarded{route: r, prompt: "Build the project for me"}
	m.provider.Script(g.prompt, steps...)
	m.provider.RefuseWebSocket = r.overSSE
	if r.noHooks {
		m.write("app/.claude/settings.json", `{"disableAllHooks": true}`)
	}
	if r.proxied {
		m.useVendorEndpoints()
		m.expectTraffic(m.providerURL)
	}
	routing, _ := os.ReadFile(filepath.Join(m.home, configFile)) // Hooks alone need none.
	m.write(configFile, string(routing)+config)
	amp := m.startAmp()

	switch {
	case r.onScreen && r.proxied:
		g.term = m.open(r.tui)
	case r.onScreen:
		g.term = m.openWithHooks(r.tui)
	case !r.proxied:
		m.start("amp", "hooks", "install").succeeds()
	}
	if r.onScreen {
		g.term.prompt(g.prompt)
	} else {
		g.process = m.run(r.headless, g.prompt)
		m.untilAsked(g.prompt)
	}
	g.instance = amp.only()
	return g
}

func (g *guarded) calls() scripted.Ledger { return g.m.callsFor(g.prompt) }

// command runs amp halt, steer or resume on the instance.
func (i *instance) command(verb string, args ...string) {
	i.m.Helper()
	i.m.start(slices.Concat([]string{"amp", verb, i.first.ID}, args)...).succeeds()
}

// isInJob waits until the first tool call runs, and amp has a hold on the agent.
func (g *guarded) isInJob() {
	g.m.Helper()
	g.m.until("an agent that can be halted, in its job", func() bool {
		now := g.now()
		return now.Haltable && now.State == event.Executing
	})
}

// haltInJob leaves the agent on its way to the step that is held.
func (g *guarded) haltInJob() {
	g.m.Helper()
	g.isInJob()
	g.command("halt")
	g.isHalted("user")
	g.m.finishJob()
}

func (g *guarded) isHalted(cause string) {
	g.m.Helper()
	g.m.until("a hold with the cause "+cause, func() bool {
		now := g.now()
		return now.State == event.Waiting && now.Reason == event.ReasonHalted && now.Halt != nil && now.Halt.Cause == cause
	})
}

// staysHeld has a second agent start and take a whole turn on the same route,
// which is far more than the first would need for its next model call.
func (g *guarded) staysHeld(calls int) {
	m := g.m
	m.Helper()
	m.provider.Script("Look around", scripted.Run("ls"), scripted.Reply("All is well."))
	second := m.run(g.route.headless, "Look around")
	second.succeeds()
	equal(m, "the second agent's output", second.stdout(), "All is well.\n")
	g.madeAtMost(calls)
}

func (g *guarded) madeAtMost(calls int) {
	g.m.Helper()
	if got := len(g.calls()); got > calls {
		g.m.Fatalf("the held agent has made %d model calls, want at most %d", got, calls)
	}
}

// completes waits for the turn to end well with reply.
func (g *guarded) completes(reply string) {
	g.m.Helper()
	if g.term != nil {
		g.term.shows(reply)
	} else {
		g.process.succeeds()
		equal(g.m, "output", g.process.stdout(), reply+"\n")
	}
	g.reaches(event.Completed, "")
}

// intervened waits for the interventions to be these, as "action:cause" or "hint_sent:via".
func (i *instance) intervened(anyOf ...string) {
	i.m.Helper()
	i.m.until("the interventions "+strings.Join(anyOf, " or "), func() bool { return slices.Contains(anyOf, i.interventions()) })
}

func (i *instance) interventions() string {
	var all []string
	for _, act := range sent[event.Intervention](i) {
		detail := act.Cause
		if act.Action == event.ActionHintSent {
			detail = act.Via
		}
		all = append(all, fmt.Sprintf("%s:%s", act.Action, detail))
	}
	return strings.Join(all, " ")
}

// wasTold fails unless hint is once in some call of prompt's turn, and once in
// the same place in each later one, of which there must be some. It returns how
// many calls came before, and checks that no other turn has the hint.
func (m *machine) wasTold(prompt, hint string) int {
	m.Helper()
	hinted := func(c scripted.Call) bool { return len(c.Places(hint)) > 0 }
	calls := m.callsFor(prompt)
	first := slices.IndexFunc(calls, hinted)
	if first < 0 || first == len(calls)-1 {
		m.Fatalf("the hint is first in call %d of %d, want it before the last", first+1, len(calls))
	}
	for n, c := range calls[first:] {
		if got := c.Places(hint); !slices.Equal(got, []int{first}) {
			m.Errorf("in call %d the hint follows answers %v, want only answer %d", first+n+1, got, first)
		}
	}
	for _, c := range m.provider.Ledger().Where(hinted) {
		equal(m, "session of a call with the hint", c.Session, calls[0].Session)
	}
	return first
}
