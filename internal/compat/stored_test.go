//go:build !race

package compat_test

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/compat"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// A release's folder has the first two, and a folder for each store with the others and a data folder.
const (
	homeFolder   = "home"
	pricesFile   = "prices.yaml"
	manifestFile = "manifest.json"
	dumpFile     = "dump.sql"
)

const (
	runTag       = "amp-stored"
	hint         = "Use the staging server"
	usageByModel = "/api/history/usage?by=model"
	rawLog       = "<user_query>Tidy up</user_query>\nTool call: ls\nTool result: a\n"
	orderSpans   = `{"sessionMeta":{"task":"Ship an order","userId":"u1"},"spans":[
{"traceId":"order","spanId":"1","type":"llm","model":"listed-model","responseId":"resp_1","inputTokens":1200,"outputTokens":80,"startedAt":"2026-03-01T10:00:00Z","durationMs":900},
{"traceId":"order","spanId":"2","parentSpanId":"1","type":"tool","name":"lookup","status":"error","toolInputPreview":{"q":"cart"},"startedAt":"2026-03-01T10:00:01Z","durationMs":40},
{"traceId":"order","spanId":"3","type":"llm","model":"unpriced-model","inputTokens":5,"outputTokens":6,"startedAt":"2026-03-01T10:00:02Z","durationMs":10},
{"traceId":"order","spanId":"4","type":"system","name":"trace.success","startedAt":"2026-03-01T10:00:03Z","durationMs":0}]}`
)

// A manifest is what the version that wrote a data folder knew of it.
type manifest struct {
	ProjectKey, RevokedKey, RawPath, OpenRecording string
	Run                                            json.RawMessage
	Answers                                        []answer
}

type answer struct {
	ToProject bool
	Target    string
	Body      json.RawMessage
}

func storedConfig(folder, url string) amp.Config {
	cfg := configIn(filepath.Join(folder, "data"))
	cfg.History.URL, cfg.Prices.OverrideFile = url, pricesFile
	return cfg
}

func runsOf(cfg amp.Config) runs.Dir { return runs.Dir(datadir.Dir(cfg.DataDir).RunsDir()) }

// document is the answer to a GET, as a list of its lines of JSON.
func (d daemon) document(target string) []byte {
	d.t.Helper()
	status, text := d.send("GET "+target, "")
	if status != http.StatusOK {
		d.t.Fatalf("%s answered %d: %s", target, status, text)
	}
	var values []json.RawMessage
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		values = append(values, nil)
		check(d.t, decoder.Decode(&values[len(values)-1]))
	}
	return must(json.Marshal(values))(d.t)
}

func TestStoredFilesOfEveryReleaseOpenWhole(t *testing.T) {
	stored := must(filepath.Abs("testdata/stored"))(t)
	if compat.Release() != "" && !t.Run("write", func(t *testing.T) { writeRelease(t, stored) }) {
		return
	}
	for _, release := range must(os.ReadDir(stored))(t) {
		t.Run(release.Name(), func(t *testing.T) {
			work := t.TempDir()
			check(t, os.CopyFS(work, os.DirFS(filepath.Join(stored, release.Name()))))
			t.Chdir(work)
			t.Run("sqlite", func(t *testing.T) { openWhole(t, "sqlite", "") })
			t.Run("postgres", func(t *testing.T) {
				url := pgtest.URL(t)
				conn := must(pgx.Connect(t.Context(), url))(t)
				_, err := conn.Exec(t.Context(), string(must(os.ReadFile(filepath.Join("postgres", dumpFile)))(t)))
				check(t, err, conn.Close(t.Context()))
				openWhole(t, "postgres", url)
			})
		})
	}
}

func openWhole(t *testing.T, folder, url string) {
	var m manifest
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, manifestFile)))(t), &m))
	cfg := storedConfig(folder, url)
	caFile := filepath.Join(datadir.Dir(cfg.DataDir).CADir(), "ca-key.pem")
	ca := must(tls.LoadX509KeyPair(caFile, caFile))(t).Leaf

	// Without the transcripts, history stands alone. Where they were, their checkpoints
	// are met. Moved, they are read again, and must find their records by the same keys.
	moved := t.TempDir()
	check(t, os.CopyFS(moved, os.DirFS(homeFolder)))
	var owner daemon
	for i, home := range []string{t.TempDir(), homeFolder, moved} {
		if i > 0 {
			owner.stop()
		}
		owner = start(t, cfg, home)
		for _, a := range m.Answers {
			asker := owner
			if a.ToProject {
				asker = owner.as(m.ProjectKey)
			}
			checkValues(t, a.Target+" with the home "+home, a.Body, asker.document(a.Target))
		}
	}
	defer owner.stop()

	if status, _ := owner.as(m.RevokedKey).send("GET "+usageByModel, ""); status != http.StatusUnauthorized {
		t.Errorf("a revoked key got %d", status)
	}
	if _, text := owner.send("GET "+m.RawPath, ""); text != rawLog {
		t.Errorf("the ingested log is %q", text)
	}
	if hold := owner.call("GET /v1/interventions/held", ""); hold.Get("status").Str != "pending" {
		t.Errorf("the hold is lost: %s", hold.Raw)
	}
	owner.call("POST /v1/interventions/resolve/held", `{"resume":true}`)
	if released := owner.call("GET /v1/interventions/held", ""); released.Get("hint").Str != hint {
		t.Errorf("the hint is lost: %s", released.Raw)
	}
	const renewal = 366 * 24 * time.Hour
	if now := must(tls.LoadX509KeyPair(caFile, caFile))(t).Leaf; time.Until(ca.NotAfter) > renewal && !bytes.Equal(now.RawSubjectPublicKeyInfo, ca.RawSubjectPublicKeyInfo) {
		t.Error("the CA was replaced, so agents that trust it would fail")
	}
	run, _ := runsOf(cfg).Find(runTag)
	checkValues(t, "the run", m.Run, must(json.Marshal(run))(t))
	checkWritesGoOn(t, owner, m)
}

func checkWritesGoOn(t *testing.T, owner daemon, m manifest) {
	tokens := func() int64 { return owner.call("GET "+usageByModel, "").Get("totals.totalTokens").Int() }
	before, project := tokens(), owner.as(m.ProjectKey)
	project.call("POST /v1/ingest", orderSpans)
	project.call("POST /v1/ingest", `{"spans":[{"traceId":"order","spanId":"new","type":"llm","inputTokens":10,"outputTokens":1}]}`)
	if added := tokens() - before; added != 11 {
		t.Errorf("old spans and a new one of 11 tokens added %d", added)
	}
	if id := owner.call("POST /api/gateway/act", `{"op":"execution","action":"make"}`).Get("session_id").Str; id != m.OpenRecording {
		t.Errorf("a step went to session %s, and not to the open %s", id, m.OpenRecording)
	}
}

func checkValues(t *testing.T, what string, then, now []byte) {
	t.Helper()
	if breaks := compat.Values(t, now).Breaks(compat.Values(t, then)); len(breaks) > 0 {
		t.Errorf("%s has changed in %d values:\n%s\nIt is now %.1000s", what, len(breaks), strings.Join(breaks[:min(len(breaks), 10)], "\n"), now)
	}
}

// A database that has had a migration never runs it again, so an edit would reach only new ones.
func TestReleasedMigrationsAreKept(t *testing.T) {
	s, folder := compat.Surface{}, os.DirFS("../history/migrations")
	for _, name := range must(fs.Glob(folder, "*/*.sql"))(t) {
		words := bytes.Fields(must(fs.ReadFile(folder, name))(t))
		s.Promise("%s %x", name, sha256.Sum256(bytes.Join(words, []byte(" "))))
	}
	s.Hold(t, "testdata/migrations.txt")
}
