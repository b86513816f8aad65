package amp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func writeSpanFile(t *testing.T, path, trace string, at time.Time) {
	t.Helper()
	const line = `{"trace_id": %q, "span_id": "1", "parent_span_id": "0", "name": "llm.complete", "start_unix_nano": %[2]d, "end_unix_nano": %[2]d,` +
		` "attributes": {"llm.model": "gpt-4.1", "llm.usage.input_tokens": 40, "llm.usage.output_tokens": 2}}` + "\n"
	check(t, os.WriteFile(path, fmt.Appendf(nil, line, trace, at.UnixNano()), 0o600))
}

// sessionsOfSpanFiles reads history as a command does when no daemon runs.
func sessionsOfSpanFiles(t *testing.T, dir string) (summaries []string) {
	t.Helper()
	cfg := testConfig()
	cfg.DataDir, cfg.Traces.Dirs = t.TempDir(), []string{dir}
	routes, closeHistory := must(amp.New(cfg, amp.WithHost(sim.NewMachine(t.TempDir()).Host())))(t).History()
	answer := httptest.NewRecorder()
	routes.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/api/history/sessions?sort=tokens", nil))
	var page history.SessionPage
	check(t, json.Unmarshal(answer.Body.Bytes(), &page), closeHistory())
	for _, s := range page.Sessions {
		summaries = append(summaries, fmt.Sprintf("%.12s: %d calls, %d tokens, %d tools, %d failed", s.ID, s.Requests, s.TotalTokens, s.ToolCalls, s.ToolErrors))
	}
	return summaries
}

func TestSpanInTwoFilesCountsOnceWithNoDaemon(t *testing.T) {
	dir, at := t.TempDir(), time.Now().Add(-time.Hour)
	writeSpanFile(t, filepath.Join(dir, "run.jsonl"), "run", at)
	writeSpanFile(t, filepath.Join(dir, "copy.jsonl"), "run", at)
	if got := strings.Join(sessionsOfSpanFiles(t, dir), "\n"); got != "run: 1 calls, 42 tokens, 0 tools, 0 failed" {
		t.Errorf("sessions:\n%s", got)
	}
}

func TestSampleSpanFilesHaveTheirKnownTotals(t *testing.T) {
	const samples = "../shared/contracts/samples/traces"
	if _, err := os.Stat(samples); err != nil {
		t.Skip(err)
	}
	const want = `f920798dd255: 5 calls, 689 tokens, 4 tools, 0 failed
563e779ee8fa: 2 calls, 216 tokens, 1 tools, 1 failed
a920798dd255: 1 calls, 49 tokens, 1 tools, 1 failed`
	if got := strings.Join(sessionsOfSpanFiles(t, samples), "\n"); got != want {
		t.Errorf("sessions:\n%s", got)
	}
}

func TestOwnerAddsAFolderOfSpanFilesWhichIsStoredAndThenLive(t *testing.T) {
	cfg, dir := testConfig(), t.TempDir()
	cfg.DataDir = t.TempDir()
	writeSpanFile(t, filepath.Join(dir, "old.jsonl"), "old", time.Now().Add(-time.Hour))
	m := run(t, cfg, sim.NewMachine(t.TempDir()))
	usage := bus.On[event.TokenUsage](patient(t), m.Bus(), bus.Filter{})
	token, body := must(datadir.Dir(cfg.DataDir).Token())(t), fmt.Sprintf(`{"dir": %q}`, dir)
	for _, step := range []struct {
		method, path, token, body string
		status                    int
		says                      string
	}{
		{"POST", "/api/traces/dirs", "", body, 401, "token"},
		{"POST", "/api/traces/dirs", token, `{"dir": "traces"}`, 400, "not an absolute path"},
		{"POST", "/api/traces/dirs", token, `{"folder": "/traces"}`, 400, "must be JSON such as"},
		{"POST", "/api/traces/dirs", token, body, 200, filepath.Base(dir)},
		{"GET", "/api/history/usage?wait=false", token, "", 200, `"totalTokens":42`},
	} {
		request := must(http.NewRequestWithContext(t.Context(), step.method, "http://"+m.Addr()+step.path, strings.NewReader(step.body)))(t)
		request.Header.Set("Authorization", "Bearer "+step.token)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		text, err := io.ReadAll(response.Body)
		check(t, err, response.Body.Close())
		if response.StatusCode != step.status || !strings.Contains(string(text), step.says) {
			t.Fatalf("%+v: got %d %s", step, response.StatusCode, text)
		}
	}
	writeSpanFile(t, filepath.Join(dir, "new.jsonl"), "new", time.Now().Add(time.Millisecond))
	for e, err := range usage {
		check(t, err)
		if e.SessionID != "new" || e.Data.TotalTokens != 42 {
			t.Errorf("the first usage is %+v", e)
		}
		return
	}
	t.Error("no usage was published")
}
