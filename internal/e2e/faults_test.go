//go:build agents && linux

package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

var junk = strings.Repeat("\x00junk\xff\n", 700)

func TestDamagedDataFilesCostOnlyThemselves(t *testing.T) {
	isolated(t, func(m *machine) {
		v := m.inventor()
		m.expectTraffic(m.providerURL)
		v.remember()
		work := v.live()
		m.startAmp().stop()
		for _, name := range []string{
			"ca/ca-key.pem", "ca/ca.pem", "ca/ca.lock", "guard.json", "prices.json", "token", "token.lock", "last-settings.json",
			"daemon.json", "daemon.lock", "daemon.stopped", "history.lock", "history.db-wal", "history.db-shm", "runs/amp-old/run.json",
		} {
			m.write(filepath.Join(dataDir, name), junk)
		}

		amp := m.startAmp()
		amp.follows(work)
		m.historyHas("with damaged files", v.requests, v.tokens)
		for _, name := range []string{"ca/ca-key.pem.damaged", "guard.json.damaged", "prices.json"} {
			equal(m, "doctor names "+name, m.doctorSays(name), true)
			equal(m, name+" is kept", string(m.read(filepath.Join(m.home, dataDir, name))) == junk, true)
		}
		m.useVendorEndpoints()
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		p := m.run(claudePrint.wrapped(byProxy), "Say hello")
		p.succeeds()
		m.until("history to have its calls", func() bool { return m.usage().Requests >= v.requests+len(m.provider.Ledger().Billed()) })
		equal(m, "output under the new CA", p.stdout()+p.warnings(), "Hello there.\n")

		m.write(filepath.Join(dataDir, "daemon.json"), junk)
		equal(m, "requests, once the daemon has mended its note", m.usage().Requests, v.requests+len(m.provider.Ledger().Billed()))
		m.amp("stop")
		amp.daemon.succeeds()
	})
}

func TestUnreadableFoldersAreNamedAndReadOnceTheyOpen(t *testing.T) {
	var bound []string
	if os.Getuid() == 0 {
		bound = []string{"setpriv", "--bounding-set=-dac_override,-dac_read_search"}
	}
	isolatedUnder(t, bound, func(m *machine) {
		data := m.useData("data")
		m.check(os.Mkdir(data, 0))
		refused := m.start("amp")
		if code, said := refused.exitCode(), refused.stderr(); code == 0 || !strings.Contains(said, data) || !strings.Contains(said, "permission denied") {
			m.Errorf("amp exited with %d and said %q, want a failure that names the data folder", code, said)
		}
		m.check(os.Chmod(data, 0o700))

		v := m.inventor()
		v.past(1, 2)
		work := v.live()
		folders := []string{".claude/projects", ".codex/sessions"}
		setMode := func(mode os.FileMode) {
			for _, name := range folders {
				m.check(os.Chmod(filepath.Join(m.home, name), mode))
			}
		}
		setMode(0)
		amp := m.startAmp()
		for _, name := range folders {
			m.until("doctor to name "+name, func() bool { return m.doctorSays(name) })
		}
		partial := m.start("amp", "usage")
		partial.exitCode()
		equal(m, "amp usage warns that it is not whole: "+partial.stderr(), partial.stderr() != "", true)

		setMode(0o700)
		amp.follows(work)
		m.historyHas("once they open", v.requests, v.tokens)
		setMode(0)
		m.historyHas("when they close again", v.requests, v.tokens)
		setMode(0o700)
	})
}

func TestExhaustedWatchesFallBackToPolling(t *testing.T) {
	for _, limit := range []string{"max_inotify_watches", "max_inotify_instances"} {
		t.Run(limit, func(t *testing.T) {
			// Each user namespace has these limits for itself, so the machine's stay as they are.
			without := []string{"unshare", "--map-root-user", "sh", "-c", "echo 0 > /proc/sys/user/" + limit + ` && exec "$@"`, "sh"}
			if *ampPath == "" {
				if out, err := exec.Command(without[0], append(without[1:], "true")...).CombinedOutput(); err != nil {
					t.Skipf("no user namespace with limits of its own: %s", out)
				}
			}
			isolatedUnder(t, without, func(m *machine) {
				amp := m.startAmp()
				v := m.inventor()
				amp.follows(v.live())
				m.historyHas("by polling", v.requests, v.tokens)
				equal(m, "doctor says why", m.doctorSays("only polled"), true)
			})
		})
	}
}

func TestFirstStartOnAFullDiskSaysSoAndLeavesNoTrap(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can mount a small disk under .ci/isolate")
	}
	isolated(t, func(m *machine) {
		disk := m.useData("data")
		m.check(os.Mkdir(disk, 0o700))
		m.check(syscall.Mount("small", disk, "tmpfs", 0, "size=8m,mode=700"))
		filler := filepath.Join(disk, "filler")
		m.fillDisk(filler)
		refused := m.start("amp")
		if code, said := refused.exitCode(), refused.stderr(); code == 0 || !strings.Contains(said, "no space left") {
			m.Errorf("amp exited with %d and said %q, want a failure that says why", code, said)
		}
		m.check(os.Remove(filler))
		v := m.inventor()
		work := v.live()
		amp := m.startAmp()
		amp.follows(work)
		m.historyHas("with room", v.requests, v.tokens)

		m.fillDisk(filler)
		m.amp("stop")
		amp.daemon.succeeds()
	})
}

func TestSIGTERMInMidStreamBreaksTheStreamAndKeepsWhatWasSeen(t *testing.T) {
	isolated(t, func(m *machine) {
		never := make(chan struct{})
		m.provider.Script("Ponder it", scripted.Reply("Half of it.").StalledUntil(never))
		amp := m.startProxy()
		body := `{"model":"claude-sonnet-4-5","stream":true,"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"Ponder it"}]}`
		reply, err := http.Post("http://localhost:9528/anthropic/v1/messages", "application/json", strings.NewReader(body))
		m.check(err)
		defer reply.Body.Close()
		stream := bufio.NewReader(reply.Body)
		for line := []byte(nil); !bytes.Contains(line, []byte("content_block_stop")); {
			line, err = stream.ReadBytes('\n')
			m.check(err)
		}
		amp.only().reaches(event.Thinking, "")

		amp.stop()
		if rest, err := io.ReadAll(stream); err == nil {
			m.Errorf("the cut stream ended as a whole one does, after %q", rest)
		}
		m.until("the provider to see the call cut", func() bool { return m.callsFor("Ponder it")[0].Left })
		m.until("the feed to say that amp is going away", func() bool {
			amp.mu.Lock()
			defer amp.mu.Unlock()
			return websocket.CloseStatus(amp.err) == websocket.StatusGoingAway
		})
		kept := m.usage()
		equal(m, "requests", kept.Requests, 1)
		equal(m, "its input is kept", kept.InputTokens > 0, true)
		equal(m, "its prompt is kept", m.sessionTotals().Prompts, 1)
	})
}
