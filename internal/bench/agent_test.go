//go:build bench && linux

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/discovery"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

var agentTypes = []struct {
	name  string
	start func(b *testing.B, home string) *agent
}{{"claude-code", startClaudeCode}, {"codex", startCodex}}

var (
	tokens     = event.Tokens{Input: 12, CacheRead: 30_000, Output: 200}
	toolOutput = strings.Repeat("ok  \texample.com/shop/cart\t0.012s\n", 30)
)

// An agent is a real process with the name, files and locks of one. A simulator
// drafts its lines in a private folder, and flush puts them where amp looks. So
// making a line is no part of any measure.
type agent struct {
	sim.Agent
	b                 *testing.B
	home, drafts      string
	draft, transcript *os.File
	// publishStatus copies what the agent says outside its transcript.
	publishStatus func()
	steps         int
}

// startAgents starts the types in turn. Each agent has had its first prompt.
func startAgents(b *testing.B, home string, n int) []*agent {
	agents := make([]*agent, n)
	for i := range agents {
		agents[i] = agentTypes[i%len(agentTypes)].start(b, home)
	}
	return agents
}

func newAgent(b *testing.B, home string, start func(*sim.Machine, string) (sim.Agent, error), transcripts string) *agent {
	a := &agent{b: b, home: home, drafts: b.TempDir(), publishStatus: func() {}}
	var err error
	a.Agent, err = start(sim.NewMachine(a.drafts), a.drafts)
	must(b, err)
	a.step()
	path := a.drafted(transcripts)
	a.draft, err = os.Open(path)
	must(b, err)
	b.Cleanup(func() { _ = a.draft.Close() })
	a.transcript = a.create(path)
	return a
}

func startClaudeCode(b *testing.B, home string) *agent {
	a := newAgent(b, home, claudesim.Start, ".claude/projects/*/*.jsonl")
	host, err := discovery.SystemHost()
	must(b, err)
	process, _ := host.Processes.Find(a.spawn([]string{"claude"}))
	draft, published := a.drafted(".claude/sessions/*.json"), ""
	path := filepath.Join(home, ".claude", "sessions", strconv.Itoa(process.PID)+".json")
	must(b, os.MkdirAll(filepath.Dir(path), 0o700))
	a.publishStatus = func() {
		text, err := os.ReadFile(draft)
		must(b, err)
		if string(text) == published {
			return
		}
		published = string(text)
		var fields map[string]any
		must(b, json.Unmarshal(text, &fields))
		fields["pid"], fields["procStart"] = process.PID, strconv.FormatUint(process.StartTicks, 10)
		text, err = json.Marshal(fields)
		must(b, err)
		must(b, os.WriteFile(path, text, 0o600))
	}
	a.flush()
	return a
}

func startCodex(b *testing.B, home string) *agent {
	a := newAgent(b, home, codexsim.Start, ".codex/sessions/*/*/*/*.jsonl")
	lock := a.create(a.drafted(".codex/thread-writer-locks/*.lock"))
	must(b, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	a.spawn([]string{"codex", "--no-daemon"}, lock, a.transcript)
	a.flush()
	return a
}

func (a *agent) drafted(pattern string) string {
	paths, err := filepath.Glob(filepath.Join(a.drafts, pattern))
	if len(paths) != 1 {
		a.b.Fatalf("drafts of %s: %q, %v", pattern, paths, err)
	}
	return paths[0]
}

// create opens the real counterpart of a draft.
func (a *agent) create(draft string) *os.File {
	path := a.home + strings.TrimPrefix(draft, a.drafts)
	must(a.b, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(a.b, err)
	a.b.Cleanup(func() { _ = file.Close() })
	return file
}

// spawn starts this binary under the agent's name, holding files open.
func (a *agent) spawn(args []string, held ...*os.File) int {
	self, err := os.Executable()
	must(a.b, err)
	program := filepath.Join(a.drafts, args[0])
	must(a.b, os.Symlink(self, program))
	return launch(a.b, &exec.Cmd{Path: program, Args: args, Dir: a.drafts, Env: []string{standInVariable + "=1"}, ExtraFiles: held})
}

// stepsPerTurn is a prompt, three tool calls with their results, and a reply.
const stepsPerTurn = 8

// step drafts the next step of a turn, and returns the type of the event that
// it calls for. A tool's command ends with the time, in Unix microseconds.
func (a *agent) step() event.Type {
	defer func() { a.steps++ }()
	switch n := a.steps % stepsPerTurn; {
	case n == 0:
		must(a.b, a.Prompt(fmt.Sprintf("Find out why test %d fails, and mend it.", a.steps)))
	case n == stepsPerTurn-1:
		must(a.b, a.Reply("The total was rounded twice. It is mended, and the tests pass.", tokens))
	case n%2 == 1:
		must(a.b, a.CallTool(fmt.Sprintf("go test -shuffle %d", time.Now().UnixMicro()), tokens))
		return event.TypeToolCall
	default:
		must(a.b, a.FinishTool(toolOutput, 0))
		return event.TypeToolResult
	}
	return event.TypeMessage
}

// take returns the lines that have been drafted since it last did.
func (a *agent) take() []byte {
	lines, err := io.ReadAll(a.draft)
	must(a.b, err)
	return lines
}

func (a *agent) flush() {
	_, err := a.transcript.Write(a.take())
	must(a.b, err)
	a.publishStatus()
}

// play takes steps and flushes them.
func (a *agent) play(steps int) {
	for range steps {
		a.step()
	}
	a.flush()
}
