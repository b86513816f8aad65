//go:build agents && linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestLimitsOfTimeCloseSilentConnections(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		const head = "Host: localhost\r\n"
		var waits sync.WaitGroup
		for _, silent := range []struct {
			port  int
			sent  string
			limit time.Duration
		}{
			{9527, "GET /health HTTP/1.1\r\n" + head, 10 * time.Second},
			{9527, "POST /api/hooks/other HTTP/1.1\r\n" + head + "Content-Length: 9\r\n\r\n{", 30 * time.Second},
			{9527, "GET /health HTTP/1.1\r\n" + head + "\r\n", 2 * time.Minute},
			{9528, "GET /health HTTP/1.1\r\n" + head, 30 * time.Second},
		} {
			began := time.Now()
			conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", silent.port))
			c.m.check(err)
			c.m.check(conn.SetDeadline(began.Add(silent.limit + 15*time.Second)))
			_, err = io.WriteString(conn, silent.sent)
			c.m.check(err)
			waits.Go(func() {
				defer conn.Close()
				if _, err := io.Copy(io.Discard, conn); err != nil || time.Since(began) < silent.limit {
					c.m.Errorf("%q to %d ended after %s with %v, want %s", silent.sent, silent.port, time.Since(began), err, silent.limit)
				}
			})
		}
		waits.Wait()
	})
}

func TestLimitsOfConnectingGiveUpOnAnUpstream(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		// Linux leaves a connection unanswered while the listener's backlog is full.
		const upstream = "127.0.0.1:9600"
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		c.m.check(err)
		defer syscall.Close(socket)
		c.m.check(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 9600}))
		c.m.check(syscall.Listen(socket, 0))
		filler, err := net.Dial("tcp", upstream)
		c.m.check(err)
		defer filler.Close()

		began := time.Now()
		conn, err := net.Dial("tcp", "127.0.0.1:9528")
		c.m.check(err)
		defer conn.Close()
		c.m.check(conn.SetDeadline(began.Add(45 * time.Second)))
		_, err = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", upstream)
		c.m.check(err)
		status := make([]byte, len("HTTP/1.1 502"))
		if _, err := io.ReadFull(conn, status); string(status) != "HTTP/1.1 502" || time.Since(began) < 30*time.Second {
			c.m.Errorf("%q after %s: %v", status, time.Since(began), err)
		}
	})
}

func TestLimitsOfLongSessionsRefuseMore(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		log := func(session string, events int) string {
			return importOf(numbered(events, auditLine(session, "#", "{}"), ""))
		}
		c.refuses("/api/import/mcp", log("vast", 500_001), http.StatusBadRequest, "500000")
		c.refuses("/api/import/mcp", log("long", 200_001), http.StatusBadRequest, "200000")

		for batch := range 4 {
			c.post("/v1/ingest", `{"spans":[`+numbered(50_000, fmt.Sprintf(`{"traceId":"t","spanId":"%d-#","type":"system"}`, batch), ",")+`]}`)
		}
		c.post("/v1/ingest", batchOf(`"name":"one more"`))
		c.refuses("/api/sessions/t/snapshot", "", http.StatusUnprocessableEntity, "200000")
	})
}

func TestLimitsOfTreesLeaveOutLaterSpans(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		// A node takes about 620 bytes, so 32 MiB are reached between 53,000 and 56,000.
		for batch, step := range []struct {
			spans     int
			truncated bool
		}{{26_500, false}, {26_500, false}, {3000, true}} {
			span := fmt.Sprintf(`{"traceId":"t","spanId":"%d-#","type":"system","name":"%s"}`, batch, words(500))
			c.post("/v1/ingest", `{"spans":[`+numbered(step.spans, span, ",")+`]}`)
			equal(c.m, "the tree is truncated", c.query("span_tree", `{"trace_id":"t"}`).Get("truncated").Bool(), step.truncated)
		}
	})
}

func TestLimitsOfScoresLeaveOutOlderSessions(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		for i, sessions := range []int{1, 999, 1} {
			head := fmt.Sprintf(`{"traceId":"%d-#","startedAt":"2026-01-0%dT00:00:00Z",`, i, i+1)
			spans := head + fmt.Sprintf(`"spanId":"call","type":"tool","toolName":"tool%d"},`, i) + head + `"spanId":"end","type":"system","name":"trace.success"}`
			c.post("/v1/ingest", `{"spans":[`+numbered(sessions, spans, ",")+`]}`)
			equal(c.m, "the first session is used", c.get("/v1/analytics/rl-insights").Get(`#(toolName=="tool0")`).Exists(), i < 2)
		}
	})
}

func TestLimitsOfFingerprintsLeaveOutFartherSessions(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		recorded := func(session, hour, prompt string) string {
			head := `{"session_id":"` + session + `","ts":"2026-01-01T` + hour + `:00:00Z",`
			return head + `"id":"1","seq":1,"kind":"session_start","payload":{"goal":"g","user_prompt":"` + prompt + `"}}` + "\n" +
				head + `"id":"2","seq":2,"kind":"tool_call","payload":{"category":"tool","action":"shell","target":"ls"}}` + "\n"
		}
		strategy := func(prompt string) string {
			log := `{"type":"event_msg","timestamp":"2026-01-01T12:00:00Z","payload":{"type":"user_message","message":"` + prompt + `"}}`
			return c.post("/api/ingest", `{"adapter":"codex_jsonl","raw":`+jsonText(log)+`}`).Get("merge_strategy").Str
		}
		const last, past = "Make the login form check its fields", "Move all settings into one file today"
		for i := range 199 {
			c.post("/api/import/mcp", importOf(recorded(fmt.Sprint("near", i), "11", "Tidy up")))
		}
		c.post("/api/import/mcp", importOf(recorded("last", "10", last)))
		c.post("/api/import/mcp", importOf(recorded("past", "09", past)))
		equal(c.m, "like the 200th", strategy(last), "fingerprint_match")
		equal(c.m, "like the 201st", strategy(past), "new_session")
	})
}

func TestLimitsOfWordySessionsRefuseTheLog(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		for i := range 257 {
			c.post("/api/hooks/other", fmt.Sprintf(`{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"%d %s"}`, i, words(mib)))
			c.get("/api/history/sessions")
		}
		c.refuses("/api/sessions/s/snapshot", "", http.StatusUnprocessableEntity, "256 MiB")
	})
}

func TestLimitsOfFoldersAreToldOf(t *testing.T) {
	slow(t)
	underCap(t, func(c capped) {
		dir := filepath.Join(c.m.home, "unplaced")
		c.m.check(os.Mkdir(dir, 0o700))
		for i := range 100_001 {
			c.m.check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600))
		}
		c.m.remove("logs")
		c.m.check(os.Rename(dir, filepath.Join(c.m.home, "logs")))
		c.hasSessions("[]")
		c.doctorTells("100000 files")
	})
}
