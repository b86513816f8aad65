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
