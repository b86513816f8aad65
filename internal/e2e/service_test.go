//go:build agents && linux

package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

const (
	unitFile     = ".config/systemd/user/agent-monitor-proxy.service"
	serviceSetup = ".local/share/agent-monitor-proxy/service.json"
)

func (m *machine) useStandInSystemctl() {
	script, err := os.ReadFile("testdata/systemctl")
	m.check(err)
	m.write("stand-in/systemctl", string(script))
	m.Setenv("PATH", filepath.Join(m.home, "stand-in")+":"+os.Getenv("PATH"))
}

func (m *machine) textOf(name string) string {
	text, _ := os.ReadFile(filepath.Join(m.home, name))
	return string(text)
}

func (m *machine) hasFile(name string) bool {
	_, err := os.Stat(filepath.Join(m.home, name))
	return err == nil
}

// daemonPID starts a daemon if there is none.
func (m *machine) daemonPID() int { return ask[struct{ PID int }](m, "start").PID }

func (m *machine) servicePID() int {
	pid, _ := strconv.Atoi(strings.TrimSpace(m.textOf("systemd/pid")))
	return pid
}

// refusesWith runs amp, which must fail and say each of reasons.
func (m *machine) refusesWith(args string, reasons ...string) {
	m.Helper()
	p := m.start(append([]string{"amp"}, strings.Fields(args)...)...)
	equal(m, "exit status of amp "+args, p.exitCode(), 1)
	for _, reason := range reasons {
		equal(m, "amp "+args+" says "+reason, strings.Contains(p.stderr(), reason), true)
	}
}

func TestServiceIsAtPeaceWithStartAndStop(t *testing.T) {
	isolated(t, func(m *machine) {
		m.useStandInSystemctl()
		m.refusesWith("service install", "No medium found", "amp start")
		equal(m, "a failed install left a file", m.hasFile(unitFile) || m.hasFile(serviceSetup), false)

		m.write("systemd/journal", "")
		moved := filepath.Join(m.home, "work claude")
		m.check(os.MkdirAll(filepath.Join(m.home, ".claude"), 0o700))
		m.check(os.Rename(filepath.Join(m.home, ".claude"), moved))
		m.Setenv("CLAUDE_CONFIG_DIR", moved)
		m.Setenv("MASTER_API_KEY", "a-made-up-master-key")
		before := m.daemonPID()
		m.amp("service", "install")
		first := m.daemonPID()
		equal(m, "the service has taken over", first == m.servicePID() && first != before, true)
		equal(m, "it starts at login", m.hasFile("systemd/enabled"), true)
		equal(m, "the unit has a key", strings.Contains(m.textOf(unitFile), "made-up"), false)
		info, err := os.Stat(filepath.Join(m.home, serviceSetup))
		m.check(err)
		equal(m, "mode of service.json", info.Mode(), 0o600)
		equal(m, "the daemon has the key", strings.Contains(m.textOf(".local/share/agent-monitor-proxy/last-settings.json"), "made-up"), true)
		m.seesARun(m.connect())

		m.check(syscall.Kill(first, syscall.SIGQUIT))
		m.until("a restart after the crash", func() bool { return m.servicePID() > first })
		m.connect()
		equal(m, "daemon after a crash", m.daemonPID(), m.servicePID())
		equal(m, "the crash is kept", strings.Contains(m.textOf(".local/share/agent-monitor-proxy/crash.log"), "goroutine"), true)

		m.stopService()
		equal(m, "daemon after stop and start", m.daemonPID(), m.servicePID())
		m.stopService()

		// Other settings get a daemon of their own, which the service leaves alone.
		other := m.start("amp", "start", "--port", "9600")
		other.succeeds()
		equal(m, "start warned", strings.Contains(other.stderr(), "starts outside it"), true)
		outside := m.daemonPID()
		m.start("systemctl", "start", "--user").succeeds()
		m.until("the service to give way", func() bool { return !m.hasFile("systemd/active") })
		equal(m, "daemon beside the service", m.daemonPID(), outside)

		m.amp("service", "install", "--port", "9601")
		equal(m, "the second install's port", strings.Contains(m.amp("status"), ":9601"), true)
		m.amp("service", "uninstall")
		equal(m, "exit status of amp status", m.start("amp", "status").exitCode(), 3)
		equal(m, "something is left", m.hasFile(unitFile) || m.hasFile(serviceSetup) || m.hasFile("systemd/enabled"), false)
		equal(m, "a second uninstall", m.amp("service", "uninstall"), "No service is installed.\n")
	})
}

func (m *machine) stopService() {
	m.Helper()
	m.amp("stop")
	m.until("the service to stay stopped", func() bool { return !m.hasFile("systemd/active") })
}

func TestServiceSparesAgentsThatDependOnItAndTellsWhyItCannotStart(t *testing.T) {
	isolated(t, func(m *machine) {
		m.useStandInSystemctl()
		m.write("systemd/journal", "")
		m.refusesWith("service install --port "+m.providerURL[strings.LastIndexByte(m.providerURL, ':')+1:], "could not start", "amp service uninstall")

		m.provider.Script("Ponder it", scripted.Reply("Too late.").HeldUntil(make(chan struct{})))
		m.expectTraffic("")
		m.amp("service", "install")
		m.run(claudePrint.wrapped(""), "Ponder it")
		m.untilAsked("Ponder it")
		m.refusesWith("service install", "--force")
		m.refusesWith("service uninstall", "--force")
		equal(m, "the call was cut", m.callsFor("Ponder it")[0].Left, false)
		m.amp("service", "uninstall", "--force")
		equal(m, "exit status of amp status", m.start("amp", "status").exitCode(), 3)
	})
}
