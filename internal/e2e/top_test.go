//go:build agents && linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

func (m *machine) openTop(env string) *terminal {
	m.Helper()
	// A pane that ends scrolls its first line away.
	argv := []string{"sh", "-c", "echo; " + env + " amp top"}
	return m.open(agent{name: "amp top", argv: argv, ready: "waiting"}.inShell())
}

func (t *terminal) keys(keys ...string) {
	t.m.Helper()
	t.m.tmux(append([]string{"send-keys", "-t", t.pane}, keys...)...)
}

func (t *terminal) property(name string) string {
	return t.m.tmux("display-message", "-p", "-t", t.pane, "#{"+name+"}")
}

func (t *terminal) hasColour() bool {
	return regexp.MustCompile(`\x1b\[([\d;]*;)?[349][0-8][;m]`).MatchString(t.m.tmux("capture-pane", "-p", "-e", "-t", t.pane))
}

func TestTopShowsALoopsEvidenceAndItsHintReachesTheModel(t *testing.T) {
	isolated(t, func(m *machine) {
		g := m.guard(claudeProxy, "guard:\n  onLoop: halt\n", scripted.Run(failing).UntilTold(hint), scripted.Run(job), scripted.Run("ls"), scripted.Reply(built))
		g.isHalted("loop")
		top, colourless := m.openTop(""), m.openTop("NO_COLOR=yes")
		top.shows("waiting (halted)")
		colourless.shows("waiting (halted)")
		equal(m, "colour", top.hasColour(), true)
		equal(m, "colour under NO_COLOR", colourless.hasColour(), false)
		m.until("the count in the title", func() bool { return top.property("pane_title") == "(1) amp top" })

		top.keys("s")
		top.shows("Hint:")
		top.shows("No such file")
		top.keys(hint, "Enter")
		top.shows("is released")
		colourless.shows("none waiting")

		m.until("the job", func() bool { return strings.Contains(g.now().Activity, job) })
		m.tmux("resize-window", "-t", top.pane, "-x", "40", "-y", "10")
		top.keys("H")
		g.isHalted("user")
		top.shows("halted by its user")
		top.shows("until you steer")
		top.keys("Escape")
		top.shows("? help")
		m.finishJob()
		top.keys("r")
		g.completes(built)
		m.wasTold(g.prompt, hint)
		g.intervened("halt:loop steer:user hint_sent:proxy halt:user resume:user")

		top.keys("q")
		top.shows("exit code 0")
		equal(m, "the alternate screen is left on", top.property("alternate_on"), "0")
	})
}

func TestTopKeepsEscapesInertFocusesAndOutlastsARestart(t *testing.T) {
	isolated(t, func(m *machine) {
		m.provider.Script("Say hello", scripted.Reply("Hi \x1b]2;taken\a\x1b[2J 日本語"))
		amp := m.startAmp()
		top := m.openTop("")
		top.shows("No agents are running")

		claude := m.open(claudeTUI)
		claude.prompt("Say hello")
		top.shows("completed")
		top.shows(`Hi \x1b]2;taken\a\x1b[2J 日本語`)
		equal(m, "title", top.property("pane_title"), "amp top")

		m.tmux("new-window", "-t", claude.property("session_id"), "cat")
		equal(m, "the agent's window shows", claude.property("window_active"), "0")
		top.keys("f")
		top.shows("in tmux pane")
		equal(m, "the agent's window shows after f", claude.property("window_active"), "1")

		top.keys("H")
		top.shows("Cannot halt")

		m.check(amp.daemon.cmd.Process.Kill())
		amp.daemon.exitCode()
		top.shows("Reconnecting")
		m.startAmp()
		m.until("top to reconnect", func() bool { return !top.showing("Reconnecting") })
		top.shows("completed")
		claude.quit()
		top.shows("No agents are running")
	})
}

// Some terminal libraries ask tmux about colours as soon as they are linked in.
func TestOtherCommandsAskTheTerminalNothing(t *testing.T) {
	isolated(t, func(m *machine) {
		m.write("bin/tmux", "#!/bin/sh\necho \"$@\" >>\"$HOME/asked\"\n")
		script := `read -r _; COLORTERM= PATH="$HOME/bin:$PATH" amp version; echo finished`
		shell := m.open(agent{name: "amp version", argv: []string{"sh", "-c", script}})
		m.tmux("pipe-pane", "-t", shell.pane, `cat >"$HOME/written"`)
		shell.keys("Enter")
		var written []byte
		m.until("the command to end", func() bool {
			written, _ = os.ReadFile(filepath.Join(m.home, "written")) // It may not be there yet.
			return strings.Contains(string(written), "finished")
		})
		if !regexp.MustCompile(`^\s*amp [^\x1b]*$`).Match(written) {
			m.Errorf("amp version wrote %q", written)
		}
		asked, _ := os.ReadFile(filepath.Join(m.home, "asked")) // It should not be there.
		equal(m, "what tmux was asked", string(asked), "")
	})
}
