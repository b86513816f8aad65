package amp_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestAttachmentsCountInTheTrustViewAndLeaveTheSessionAsItWas(t *testing.T) {
	const attachments = `{"attachments": [
		{"kind": "env_snapshot", "source_label": "shell", "data": {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "ANTHROPIC_API_KEY": "opensesame"}},
		{"kind": "proxy_trace", "data": {"log": {"entries": [{"startedDateTime": "2020-01-01T00:00:00Z",
			"request": {"method": "POST", "url": "https://otel.test/v1/logs?opensesame", "bodySize": 12}}]}}}]}`
	for _, store := range []string{"full", "none"} {
		t.Run(store, func(t *testing.T) {
			cfg := testConfig()
			cfg.DataDir, cfg.Privacy.Store = t.TempDir(), store
			owner := runForOwner(t, cfg)
			id := owner.expect(http.StatusOK, "POST /api/gateway/begin", `{"goal": "Tidy up"}`).Get("session_id").Str
			owner.expect(http.StatusOK, "POST /api/gateway/end", fmt.Sprintf(`{"outcome": "completed", "session_id": %q}`, id))
			session := "/api/sessions/" + id
			const times = "sessions.0.[started_at,ended_at,outcome]"
			before := owner.expect(http.StatusOK, "GET /api/sessions", "").Get(times).Raw

			owner.with("X-None", "").expect(http.StatusUnauthorized, "POST "+session+"/forensic", attachments)
			owner.newProject("other", "notify").expect(http.StatusNotFound, "POST "+session+"/forensic", attachments)
			owner.expect(http.StatusBadRequest, "POST "+session+"/forensic", `{"kind": "proxy_trace", "data": {}}`)
			owner.expect(http.StatusMethodNotAllowed, "PUT "+session+"/forensic", attachments)
			owner.reads(session+"/forensic", "attachments", "[]")

			for range 2 {
				answer := owner.expect(http.StatusOK, "POST "+session+"/forensic", attachments)
				if got := answer.Get("forensic.attachments.#.signal_kinds").Raw; got != `[["policy_change"],["network_egress"]]` {
					t.Errorf("signals are %s", got)
				}
			}
			owner.reads(session+"/forensic/analyze", `trust.safety_modes.#(mode_id="no_telemetry").[status,evidence_sources]`, `["fail",["forensic"]]`)
			owner.reads(session+"/evidence-graph", `nodes.#(id="endpoint:otel.test").metadata`, `{"bases":["forensic"],"requests":1,"bytes_out":12}`)
			owner.reads("/api/sessions", times, before)

			files := must(filepath.Glob(filepath.Join(cfg.DataDir, "*.db*")))(t)
			var stored []byte
			for _, file := range files {
				stored = append(stored, must(os.ReadFile(file))(t)...)
			}
			if !bytes.Contains(stored, []byte("otel.test")) || bytes.Contains(stored, []byte("opensesame")) {
				t.Errorf("%q lack the host, or have the secret", files)
			}
		})
	}
}
