//go:build agents && linux

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// patience bounds every wait.
const patience = 90 * time.Second

// job is a command that both agents run unasked, and that lasts until finishJob.
const job = "./job"

// A machine is one test's world: a home, a project in it, a provider, and both
// agents set up to use that provider.
type machine struct {
	*testing.T
	home, project string
	provider      *scripted.Provider
	providerURL   string
	// visible picks the calls that amp can know of: at first those in the agents' files.
	visible func(scripted.Ledger) scripted.Ledger
	// evidence is printed if the test fails.
	evidence []func() string
}

func newMachine(t *testing.T) *machine {
	home := os.Getenv("HOME")
	m := &machine{T: t, home: home, project: filepath.Join(home, "app"), provider: scripted.New(), visible: scripted.Ledger.Recorded}
	// The server is never closed: held calls would block that, and the process ends with the test.
	m.providerURL = httptest.NewServer(m.provider).URL
	m.Setenv("PATH", filepath.Dir(*ampPath)+":"+os.Getenv("PATH"))
	m.Setenv("AMP_PRICES_REFRESH", "off")
	m.write("app/job", "#!/bin/sh\nuntil [ -e job.done ]; do sleep 0.05; done\necho job finished\n")
	m.setUpClaude(m.providerURL)
	m.setUpCodex(m.providerURL)
	m.evidence = append(m.evidence, m.describeLedger)
	t.Cleanup(func() {
		if t.Failed() {
			for _, describe := range m.evidence {
				t.Log(describe())
			}
		}
	})
	return m
}

func (m *machine) finishJob() { m.write("app/job.done", "") }

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// write makes a file under the home folder.
func (m *machine) write(name, content string) {
	path := filepath.Join(m.home, name)
	m.check(os.MkdirAll(filepath.Dir(path), 0o700))
	m.check(os.WriteFile(path, []byte(content), 0o700))
}

// until waits for done to be true.
func (m *machine) until(what string, done func() bool) {
	m.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.Fatalf("gave up waiting for %s", what)
		}
	}
}

// untilAsked waits for a model call that the script of prompt answers.
func (m *machine) untilAsked(prompt string) {
	m.Helper()
	m.until("a model call for "+prompt, func() bool { return len(m.callsFor(prompt)) > 0 })
}

func (m *machine) callsFor(prompt string) scripted.Ledger {
	return m.provider.Ledger().Where(func(c scripted.Call) bool { return c.Prompt == prompt })
}

// A process runs in the project, with no terminal.
type process struct {
	m    *machine
	cmd  *exec.Cmd
	done chan struct{}
	// stdout and stderr return what it has written so far.
	stdout, stderr func() string
}

func (m *machine) start(argv ...string) *process {
	m.Helper()
	p := &process{m: m, cmd: exec.Command(argv[0], argv[1:]...), done: make(chan struct{})}
	p.cmd.Dir = m.project
	p.cmd.Stdout, p.stdout = m.outputFile()
	p.cmd.Stderr, p.stderr = m.outputFile()
	m.check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // exitCode tells the outcome.
		close(p.done)
	}()
	m.evidence = append(m.evidence, func() string {
		return fmt.Sprintf("output of %q, pid %d:\n%s%s", argv, p.pid(), p.stdout(), p.stderr())
	})
	return p
}

// outputFile is no pipe, which a process's descendants would hold open.
func (m *machine) outputFile() (file *os.File, content func() string) {
	file, err := os.CreateTemp("", "output")
	m.check(err)
	m.Cleanup(func() { _ = file.Close() })
	return file, func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

func (p *process) pid() int { return p.cmd.Process.Pid }

func (p *process) exitCode() int {
	p.m.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.m.Fatalf("gave up waiting for %q to exit", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) succeeds() {
	p.m.Helper()
	if code := p.exitCode(); code != 0 {
		p.m.Fatalf("%q exited with %d", p.cmd.Args, code)
	}
}

func (m *machine) describeLedger() string {
	var text strings.Builder
	for _, c := range m.provider.Ledger() {
		fmt.Fprintf(&text, "%s session=%s subagent=%t side=%t prompt=%q left=%t %+v\n", c.ResponseID, c.Session, c.Subagent, c.Side, c.Prompt, c.Left, c.Billed)
	}
	return "ledger:\n" + text.String()
}
