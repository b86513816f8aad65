//go:build agents && linux

package e2e

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

// remember leaves sessions in history, and nowhere else.
func (v *inventor) remember() {
	v.past(3, 20)
	v.m.amp("search", needle)
	v.m.remove(".claude", ".codex")
}

func (m *machine) doctorSays(why string) bool {
	m.Helper()
	return slices.ContainsFunc(ask[struct{ Findings []adapter.Finding }](m, "doctor").Findings, func(f adapter.Finding) bool {
		return f.Problem && strings.Contains(f.Message, why)
	})
}

func (m *machine) usageFails(why string) {
	m.Helper()
	p := m.start("amp", "usage", "--json")
	if code := p.exitCode(); code == 0 || !strings.Contains(p.stderr(), why) {
		m.Errorf("amp usage exited with %d and said %q, want a failure that says %q", code, p.stderr(), why)
	}
}

func (m *machine) read(path string) []byte {
	m.Helper()
	content, err := os.ReadFile(path)
	m.check(err)
	return content
}

func TestUnreadableHistoryIsLeftAloneWhileTheFeedGoesOn(t *testing.T) {
	const page = 4096
	overwrite := func(from int) func(*machine, string) {
		return func(m *machine, path string) {
			content := m.read(path)
			copy(content[from:], bytes.Repeat([]byte("junk"), len(content)/4))
			m.check(os.WriteFile(path, content, 0o600))
		}
	}
	for _, fault := range []struct {
		name, why string
		cause     func(m *machine, path string)
	}{
		{"no-database", "damaged", overwrite(0)},
		{"damaged-tables", "damaged", overwrite(8 * page)},
		{"cut-short", "damaged", func(m *machine, path string) { m.check(os.Truncate(path, 8*page)) }},
		{"newer-schema", "newer version", func(m *machine, path string) {
			db, err := sql.Open("sqlite", path)
			m.check(err)
			_, err = db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
			m.check(errors.Join(err, db.Close()))
		}},
	} {
		t.Run(fault.name, func(t *testing.T) {
			isolated(t, func(m *machine) {
				path := filepath.Join(m.useData("data"), "history.db")
				v := m.inventor()
				v.remember()
				sound := m.read(path)
				fault.cause(m, path)
				spoiled := m.read(path)

				m.usageFails(fault.why)
				equal(m, "doctor says why with no daemon", m.doctorSays(fault.why), true)
				work := v.live()
				amp := m.startAmp()
				amp.follows(work)
				m.until("doctor to say why", func() bool { return m.doctorSays(fault.why) })
				m.usageFails(fault.why)
				amp.follows(work)
				amp.stop()
				equal(m, "the file is unchanged", bytes.Equal(m.read(path), spoiled), true)

				m.check(os.WriteFile(path, sound, 0o600))
				m.historyHas("with a sound copy put back", v.requests, v.tokens)
			})
		})
	}
}

// fillDisk writes a file until there is no room.
func (m *machine) fillDisk(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	m.check(err)
	defer file.Close()
	for block := make([]byte, 4096); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		m.Fatal(err)
	}
}

func TestFullDiskLosesNothingWhileTheFeedGoesOn(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can mount a small disk under .ci/isolate")
	}
	for _, when := range []string{"while-running", "before-the-start"} {
		t.Run(when, func(t *testing.T) {
			isolated(t, func(m *machine) {
				disk := m.useData("data")
				m.check(os.Mkdir(disk, 0o700))
				m.check(syscall.Mount("small", disk, "tmpfs", 0, "size=8m,mode=700"))
				filler := filepath.Join(disk, "filler")
				v := m.inventor()
				v.remember()
				work := v.live()

				amp := m.startAmp()
				amp.follows(work)
				m.historyHas("with room", v.requests, v.tokens)
				if when == "before-the-start" {
					amp.stop()
					m.fillDisk(filler)
					amp = m.startAmp()
				}
				m.until("doctor to say that the disk is full", func() bool {
					m.fillDisk(filler)
					amp.follows(work)
					return m.doctorSays("full")
				})
				amp.follows(work)

				m.check(os.Remove(filler))
				m.until("the daemon's note for commands", func() bool { _, running := datadir.Dir(disk).Running(); return running })
				m.historyHas("with room again", v.requests, v.tokens)
				m.until("doctor to say no more of it", func() bool { return !m.doctorSays("full") })
			})
		})
	}
}
