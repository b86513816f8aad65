//go:build agents && linux

package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// A terminal is an interactive agent in a tmux pane.
type terminal struct {
	m     *machine
	agent agent
	pane  string
	pid   int
}

// open starts a in a new pane, and waits until it takes input.
func (m *machine) open(a agent) *terminal {
	m.Helper()
	m.write(".tmux.conf", "set -g remain-on-exit on\nset -s escape-time 0\n")
	args := []string{"new-session", "-d", "-x", "140", "-y", "50", "-c", m.project, "-P", "-F", "#{pane_id} #{pane_pid}", "env"}
	pane, pid, _ := strings.Cut(m.tmux(append(args, a.argv...)...), " ")
	t := &terminal{m: m, agent: a, pane: pane}
	var err error
	t.pid, err = strconv.Atoi(pid)
	m.check(err)
	m.evidence = append(m.evidence, func() string { return "screen of " + a.name + ", pid " + pid + ":\n" + t.screen() })
	if a.asksTrust != "" {
		t.answer(a.asksTrust, "Enter")
	}
	t.shows(a.ready)
	return t
}

func (m *machine) tmux(args ...string) string {
	m.Helper()
	out, err := exec.Command("tmux", args...).CombinedOutput()
	if err != nil {
		m.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (t *terminal) screen() string { return t.m.tmux("capture-pane", "-p", "-t", t.pane) }

func (t *terminal) showing(text string) bool { return strings.Contains(t.screen(), text) }

func (t *terminal) shows(text string) {
	t.m.Helper()
	t.m.until(strconv.Quote(text)+" on the screen", func() bool { return t.showing(text) })
}

// press sends key until it has had its effect: agents drop a key that
// comes during start-up, right after other keys, or as a dialog opens.
func (t *terminal) press(key, effect string, done func() bool) {
	t.m.Helper()
	var pressed time.Time
	t.m.until(key+" to "+effect, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > 2*time.Second {
			t.m.tmux("send-keys", "-t", t.pane, key)
			pressed = time.Now()
		}
		return false
	})
}

// enter pastes text and submits it. Typed keys would be taken for a paste, and
// the Enter after them for part of it.
func (t *terminal) enter(text string, taken func() bool) {
	t.m.Helper()
	t.m.tmux("set-buffer", text, ";", "paste-buffer", "-p", "-t", t.pane)
	t.shows(text)
	t.press("Enter", "submit "+text, taken)
}

// prompt submits a prompt that has a script, and returns once the model is asked.
func (t *terminal) prompt(text string) {
	t.m.Helper()
	t.enter(text, func() bool { return len(t.m.callsFor(text)) > 0 })
}

// answer waits for a dialog that shows text, and closes it with key.
func (t *terminal) answer(text, key string) {
	t.m.Helper()
	t.shows(text)
	t.press(key, "close the dialog", func() bool { return !t.showing(text) })
}

func (t *terminal) approve() { t.answer(t.agent.asksPermission, "Enter") }

func (t *terminal) deny() { t.answer(t.agent.asksPermission, "Escape") }

// interrupt presses Esc only once, because twice means something else.
func (t *terminal) interrupt() {
	t.m.Helper()
	const working = "to interrupt"
	t.shows(working)
	t.m.tmux("send-keys", "-t", t.pane, "Escape")
	t.m.until("the turn to stop", func() bool { return !t.showing(working) })
}

// startOver begins a new session, which wipes text of the old one off the screen.
func (t *terminal) startOver(old string) {
	t.m.Helper()
	t.shows(old)
	t.enter(t.agent.newSession, func() bool { return !t.showing(old) })
	t.shows(t.agent.ready)
}

func (t *terminal) quit() {
	t.m.Helper()
	exited := func() bool { return t.m.tmux("display-message", "-p", "-t", t.pane, "#{pane_dead}") == "1" }
	if t.agent.exitKey != "" {
		t.press(t.agent.exitKey, "exit", exited)
		return
	}
	t.enter("/exit", exited)
}

// inShell has a shell start a and tell its exit code, which tmux at times misses.
func (a agent) inShell() agent {
	a.argv = append([]string{"sh", "-c", `"$@"; echo "exit code $?"`, "sh"}, a.argv...)
	return a
}

// quitWell is for an agent that was started inShell.
func (t *terminal) quitWell() {
	t.m.Helper()
	t.quit()
	t.shows("exit code 0")
}
