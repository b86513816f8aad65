//go:build agents && linux && amd64

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// buildSkewed links amp with testdata/skew, beside the suite's own amp.
func buildSkewed(t *testing.T) {
	replace := map[string]string{}
	for _, name := range []string{"skew.go", "skew_amd64.s"} {
		replace[filepath.Join("../../cmd/amp", name)] = filepath.Join("testdata/skew", name)
	}
	text, _ := json.Marshal(map[string]any{"Replace": replace})
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-overlay", overlay, "-ldflags=-s", "-o", builtAmp+"-skewed", "../../cmd/amp").CombinedOutput(); err != nil {
		t.Fatalf("build amp with a wrong clock: %v\n%s", err, out)
	}
}

// clockIsOffBy waits until amp tells a time that is so far from the true one.
func (m *machine) clockIsOffBy(skew time.Duration) {
	m.until("amp's clock to be off by "+skew.String(), func() bool {
		told := get[struct{ Timestamp event.Millis }](m, "/health").Timestamp.Time()
		return (time.Until(told) - skew).Abs() < time.Minute
	})
}

// takeTurn has both live agents work, and holds the feed to that turn alone.
func (f *feed) takeTurn(v *inventor, work func()) {
	m := f.m
	m.Helper()
	m.until("both live agents", func() bool { return len(f.announced()) == 2 })
	seen, want := len(f.all()), v.tokens
	work()
	var got event.Tokens
	m.until("both turns to complete", func() bool {
		completions := 0
		got = want
		for _, e := range f.all()[seen:] {
			switch data := e.Data.(type) {
			case event.Completion:
				completions++
			case event.TokenUsage:
				got = got.Plus(tokensOf(data.Usage))
			}
		}
		return completions == 2
	})
	equal(m, "tokens on the feed", got, v.tokens)
}

// The clock is wrong at first and is then set right, since the times of files
// and of real agents are always the true ones.
func TestClockJumpLosesNoEventAndNoCall(t *testing.T) {
	if *ampPath == "" {
		t.Parallel()
		buildSkewed(t)
	}
	for name, skew := range map[string]time.Duration{"back": 72 * time.Hour, "forward": -72 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(m *machine) {
				m.Setenv("SKEW", skew.String())
				if skew > 0 {
					// This prunes up to a time that has yet to come.
					m.Setenv("AMP_HISTORY_RETENTION", "48h")
				}
				v := m.inventor()
				v.sims.Skew = skew
				work := v.live()
				daemon := m.start(*ampPath + "-skewed")
				amp := m.connect()
				amp.daemon = daemon
				m.clockIsOffBy(skew)
				amp.takeTurn(v, work)
				m.historyHas("before the jump", v.requests, v.tokens)

				v.sims.Skew = 0
				m.check(daemon.cmd.Process.Signal(syscall.SIGUSR1))
				m.clockIsOffBy(0)
				amp.takeTurn(v, work)
				m.historyHas("after the jump", v.requests, v.tokens)
				amp.stop()

				amp = m.startAmp()
				amp.takeTurn(v, work)
				equal(m, "calls published after a restart", len(sent[event.TokenUsage](amp.only())), 2)
			})
		})
	}
	t.Run("back-before-an-agent-starts", func(t *testing.T) {
		isolated(t, func(m *machine) {
			m.Setenv("SKEW", "3h")
			m.provider.Script("Say hello", scripted.Reply("Hello there."))
			daemon := m.start(*ampPath + "-skewed")
			amp := m.connect()
			m.clockIsOffBy(3 * time.Hour)
			m.check(daemon.cmd.Process.Signal(syscall.SIGUSR1))
			m.clockIsOffBy(0)

			m.run(claudePrint, "Say hello").succeeds()
			amp.only().exitsHavingUsed(m.provider.Ledger())
			equal(m, "completions", amp.only().completions(), 1)
		})
	})
}
