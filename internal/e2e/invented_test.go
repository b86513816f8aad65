//go:build agents && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/discovery"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

// needle is in every invented prompt, command and reply.
const needle = "rounding"

// An inventor writes transcripts of both agents, and keeps their bill.
type inventor struct {
	m        *machine
	sims     *sim.Machine
	random   *rand.Rand
	requests int
	tokens   event.Tokens
}

func (m *machine) inventor() *inventor {
	return &inventor{m: m, sims: sim.NewMachine(m.home), random: rand.New(rand.NewPCG(4, 9527))}
}

func (v *inventor) bill() event.Tokens {
	used := event.Tokens{Input: 1 + v.random.Int64N(500), CacheRead: v.random.Int64N(90_000), Output: 1 + v.random.Int64N(900)}
	v.requests++
	v.tokens = v.tokens.Plus(used)
	return used
}

func (v *inventor) turn(a sim.Agent) {
	v.m.check(a.Prompt(fmt.Sprintf("Mend the %s in test %d.", needle, v.requests)))
	v.m.check(a.CallTool(fmt.Sprintf("go test ./%s -shuffle %d", needle, v.requests), v.bill()))
	v.m.check(a.FinishTool(strings.Repeat("ok  \texample.com/shop/cart\t0.012s\n", 30), v.random.IntN(2)))
	v.m.check(a.Reply(fmt.Sprintf("The %s was done twice in line %d.", needle, v.requests), v.bill()))
}

// open starts a Claude Code and a Codex, each with a first turn.
func (v *inventor) open() (claude, codex sim.Agent) {
	claude, err := claudesim.Start(v.sims, v.m.project)
	v.m.check(err)
	codex, err = codexsim.Start(v.sims, v.m.project)
	v.m.check(err)
	v.turn(claude)
	v.turn(codex)
	return claude, codex
}

// past writes a number of finished sessions for each agent.
func (v *inventor) past(sessions, turns int) {
	for range sessions {
		claude, codex := v.open()
		for _, a := range []sim.Agent{claude, codex} {
			for range turns - 1 {
				v.turn(a)
			}
			v.m.check(a.Exit())
		}
	}
}

// live starts a session of each agent with a real process, so that amp tails it.
// It returns a function that adds a turn to both.
func (v *inventor) live() (work func()) {
	m := v.m
	claude, codex := v.open()

	pidFile := func(pid int) string { return filepath.Join(m.home, ".claude/sessions", strconv.Itoa(pid)+".json") }
	pid := m.standIn("claude")
	host, err := discovery.SystemHost()
	m.check(err)
	process, _ := host.Processes.Find(pid)
	text, err := json.Marshal(map[string]any{
		"pid": pid, "procStart": strconv.FormatUint(process.StartTicks, 10), "startedAt": process.StartedAt.Add(v.sims.Skew).UnixMilli(),
		"sessionId": claude.SessionID(), "cwd": m.project, "kind": "interactive",
	})
	m.check(err)
	m.check(os.WriteFile(pidFile(pid), text, 0o600))

	paths, err := v.sims.OpenFiles(codex.PID())
	m.check(err)
	var held []*os.File
	for _, path := range paths {
		file, err := os.Open(path)
		m.check(err)
		defer file.Close()
		m.check(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		m.check(os.Chtimes(path, v.sims.Now(), v.sims.Now()))
		held = append(held, file)
	}
	m.standIn("codex", held...)

	return func() {
		v.turn(claude)
		v.turn(codex)
	}
}

// standIn starts cat under an agent's name, holding files open until the test ends.
func (m *machine) standIn(name string, held ...*os.File) (pid int) {
	cat, err := exec.LookPath("cat")
	m.check(err)
	program := filepath.Join(m.TempDir(), name)
	m.check(os.Symlink(cat, program))
	cmd := &exec.Cmd{Path: program, Args: []string{name}, Dir: m.project, ExtraFiles: held}
	input, err := cmd.StdinPipe()
	m.check(err)
	m.check(cmd.Start())
	m.Cleanup(func() { _ = input.Close() })
	return cmd.Process.Pid
}

// follows has both live agents work until the feed tells of new calls by each.
func (f *feed) follows(work func()) {
	f.m.Helper()
	f.m.until("both live agents", func() bool { return len(f.announced()) == 2 })
	seen := len(f.all())
	work()
	f.m.until("a live call of each agent", func() bool {
		callers := map[string]bool{}
		for _, e := range f.all()[seen:] {
			if e.Type == event.TypeTokenUsage {
				callers[e.InstanceID] = true
			}
		}
		return len(callers) == 2
	})
}
