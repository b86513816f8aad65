//go:build agents && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// place makes a file under the home folder, so that amp sees all of it or nothing.
func (c capped) place(name, content string) {
	c.m.write("unplaced", content)
	path := filepath.Join(c.m.home, name)
	c.m.check(os.MkdirAll(filepath.Dir(path), 0o700))
	c.m.check(os.Rename(filepath.Join(c.m.home, "unplaced"), path))
}

func (c capped) doctorTells(causes ...string) {
	c.m.Helper()
	findings := c.get("/api/doctor").Get("findings.#.message").Raw
	for _, cause := range causes {
		if !strings.Contains(findings, cause) {
			c.m.Errorf("doctor does not tell of %q: %s", cause, findings)
		}
	}
}

func (c capped) hasSessions(want string) {
	c.m.Helper()
	equal(c.m, "sessions", c.get("/api/history/sessions").Get("sessions.#.id").Raw, want)
}

func spanLine(trace, fields string) string {
	return `{"trace_id":"` + trace + `","span_id":"s","start_unix_nano":1790000000000000000` + fields + "}\n"
}

func TestLimitsOfTranscriptsCostOnlyTheLine(t *testing.T) {
	underCap(t, func(c capped) {
		v := c.m.inventor()
		claude, codex := v.open()
		hostile := `{"type":"user","message":{"content":[` + empties(2_000_001) + "]}}\n" +
			`{"type":"turn_context","payload":` + strings.Repeat(`{"a":`, 12_000_000) + "\n" + letters(64*mib+1) + "\n"
		for _, pattern := range []string{".claude/projects/*/*.jsonl", ".codex/sessions/*/*/*/*.jsonl"} {
			paths, err := filepath.Glob(filepath.Join(c.m.home, pattern))
			c.m.check(err)
			file, err := os.OpenFile(paths[0], os.O_APPEND|os.O_WRONLY, 0)
			c.m.check(err)
			_, err = file.WriteString(hostile)
			c.m.check(err)
			c.m.check(file.Close())
		}
		v.turn(claude)
		v.turn(codex)
		c.get("/api/history/sessions")
		equal(c.m, "tokens", c.get("/api/history/usage").Get("totals.totalTokens").Int(), v.tokens.Total())
		c.doctorTells("6 unreadable lines", "64 MB")
	})
}

func TestLimitsOfFollowedFilesCostOnlyTheFile(t *testing.T) {
	underCap(t, func(c capped) {
		c.place("spans/crowded.jsonl", spanLine("crowded", `,"events":[`+empties(2_000_001)+`]`)+spanLine("after", ""))
		c.place("spans/large.json", padded("{\n"+otlpOf(`"name":"a"`)[1:], 64*mib+1))
		c.place("spans/late.json", "{\n"+strings.Repeat(" ", 64*kib)+otlpOf(`"name":"a"`)[1:])
		c.place("logs/large.jsonl", padded(auditLine("large", "1", "{}"), 64*mib+1))
		c.hasSessions(`["after"]`)
		c.doctorTells("2000000", "64 MB", "64 MiB")

		for size, bad := range map[int]int64{16 * mib: 0, 16*mib + 1: 1} {
			line := auditLine("log", fmt.Sprint(bad), "{}")
			line = padded(strings.TrimSuffix(line, "}\n"), size-1) + "}\n"
			imported := c.post("/api/import/mcp", importOf(auditLine("log", "first", "{}")+line))
			equal(c.m, fmt.Sprint("bad lines with an event of ", size), imported.Get("bad_line_count").Int(), bad)
		}
	})
}
