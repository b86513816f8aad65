//go:build agents && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// kills is for each of the two tests.
const kills = 50

// written is the bytes that a process has written, or -1 once it has ended.
// Kills are placed by it and not by the clock, so that they land in the work
// on a machine of any speed.
func (p *process) written() int64 {
	select {
	case <-p.done:
		return -1
	default:
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.pid()))
	var read, written int64
	_, _ = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &written)
	return written
}

// killAfter sends SIGKILL once p has written so many bytes, and reports whether
// that ended it. It returns the last count that it saw.
func (p *process) killAfter(bytes int64) (killed bool, last int64) {
	p.m.Helper()
	for deadline := time.Now().Add(patience); last < bytes; time.Sleep(100 * time.Microsecond) {
		now := p.written()
		if now < 0 {
			break
		}
		last = max(last, now)
		if time.Now().After(deadline) {
			p.m.Fatalf("%q wrote only %d of %d bytes", p.cmd.Args, last, bytes)
		}
	}
	_ = p.cmd.Process.Kill() // It may have ended.
	code := p.exitCode()
	if code > 0 {
		p.m.Fatalf("%q exited with %d", p.cmd.Args, code)
	}
	return code < 0, last
}

// answers is all that history says, as lines by command. Hits and records are
// sorted, since equals may come in the order of their arrival.
func (m *machine) answers() map[string][]string {
	m.Helper()
	var hits []string
	for _, hit := range ask[[]json.RawMessage](m, "search", needle, "--limit", "0") {
		hits = append(hits, string(hit))
	}
	return map[string][]string{
		"usage":    strings.Split(m.amp("usage", "--by", "session", "--json"), "\n"),
		"sessions": strings.Split(m.amp("sessions", "--limit", "0", "--json"), "\n"),
		"search":   slices.Sorted(slices.Values(hits)),
		"export":   slices.Sorted(strings.Lines(m.amp("export", "--records"))),
	}
}

// undisturbed imports the transcripts into a data folder of its own.
func (v *inventor) undisturbed() (answers map[string][]string, written int64) {
	m := v.m
	m.useData("undisturbed")
	_, written = m.start("amp", "search", needle).killAfter(1 << 62)
	m.historyHas("undisturbed", v.requests, v.tokens)
	answers = m.answers()
	// A turn has two calls, and the needle three times.
	equal(m, "undisturbed hits", len(answers["search"]), v.requests/2*3)
	return answers, written
}

func (m *machine) answersEqual(want map[string][]string) {
	m.Helper()
	for command, got := range m.answers() {
		equal(m, "lines of amp "+command, len(got), len(want[command]))
		for n := range min(len(got), len(want[command])) {
			if got[n] != want[command][n] {
				m.Fatalf("amp %s differs from an undisturbed run's:\n got %s\nwant %s", command, got[n], want[command][n])
			}
		}
	}
}

func TestKilledImportsEndAsAnUndisturbedOne(t *testing.T) {
	isolated(t, func(m *machine) {
		v := m.inventor()
		v.past(15, 25)
		want, work := v.undisturbed()

		// Each import is killed again and again until one run gets to the end.
		landed := 0
		for imports := 0; landed < kills; imports++ {
			if imports == kills {
				m.Fatalf("only %d kills landed in %d imports", landed, imports)
			}
			m.useData(fmt.Sprint("killed-", imports))
			for landed < kills {
				p := m.start("amp", "search", needle)
				if killed, _ := p.killAfter(1 + v.random.Int64N(work/3)); !killed || p.stdout() != "" {
					break
				}
				landed++
			}
			m.answersEqual(want)
			m.Logf("import %d of %d bytes: %d kills so far", imports, work, landed)
		}
	})
}

func TestKilledTailingEndsAsAnUndisturbedRun(t *testing.T) {
	isolated(t, func(m *machine) {
		v := m.inventor()
		v.past(2, 10)
		work := v.live()
		m.useData("killed")
		m.Setenv("AMP_SERVER_AUTH", "none")

		for range kills {
			kept := len(m.evidence)
			amp := m.startAmp()
			amp.follows(work)
			// The agents go on, and a search makes the daemon store their work at once.
			stop, stopped := make(chan struct{}), make(chan struct{})
			go func() {
				defer close(stopped)
				for {
					work()
					if response, err := http.Get("http://localhost:9527/api/history/search?limit=1&q=" + needle); err == nil {
						_ = response.Body.Close()
					}
					select {
					case <-stop:
						return
					default:
					}
				}
			}()
			killed, _ := amp.daemon.killAfter(amp.daemon.written() + 1 + v.random.Int64N(1<<20))
			close(stop)
			<-stopped
			if !killed {
				m.Fatal("the daemon ended by itself")
			}
			m.evidence = m.evidence[:kept]
		}

		want, _ := v.undisturbed()
		m.useData("killed")
		m.startAmp()
		m.answersEqual(want)
	})
}
