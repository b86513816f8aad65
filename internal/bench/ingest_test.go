//go:build bench && linux

package bench

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	spans "github.com/agent-monitor-proxy/amp/internal/report"
)

const (
	ingestedSpans = 100_000
	// spansPerBatch is where the TypeScript SDK flushes.
	spansPerBatch = 50
	spansPerTrace = 100
	senders       = 4
	masterKey     = "a made-up master key"
)

// spanBatches returns traces in which model calls and tool calls take turns.
func spanBatches(from time.Time) [][]spans.Span {
	random := rand.New(rand.NewPCG(1, 1))
	all := make([]spans.Span, ingestedSpans)
	var trace string
	for i := range all {
		if i%spansPerTrace == 0 {
			trace = fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
		}
		s := spans.Span{
			TraceID: trace, SpanID: fmt.Sprintf("%016x", random.Uint64()), Status: "ok", DurationMs: new(0.05),
			StartedAt: from.Add(time.Duration(i) * 100 * time.Microsecond).Format(time.RFC3339Nano),
		}
		if i%2 == 0 {
			s.Type, s.Name, s.Provider, s.Model = spans.TypeLLM, "openai.chat", "openai", "gpt-4o"
			s.InputTokens, s.OutputTokens = new(int64(1200)), new(int64(80))
		} else {
			s.Type, s.Name, s.ToolName, s.ParentSpanID = spans.TypeTool, "search", "search", all[i-1].SpanID
			s.ToolInputPreview = json.RawMessage(fmt.Sprintf(`{"query":"orders of customer %d"}`, i))
		}
		all[i] = s
	}
	return slices.Collect(slices.Chunk(all, spansPerBatch))
}

// BenchmarkIngest posts spans that are live, and then inserts the same batches bare. It reports the median round.
func BenchmarkIngest(b *testing.B) {
	all := make([]map[string]float64, *rounds)
	for i := range all {
		all[i] = ingestOnce(b)
	}
	slices.SortFunc(all, func(x, y map[string]float64) int { return cmp.Compare(x["of-bare"], y["of-bare"]) })
	figures := all[len(all)/2]
	figures["least-of-bare"], figures["most-of-bare"] = all[0]["of-bare"], all[len(all)-1]["of-bare"]
	report(b, figures)
}

func ingestOnce(b *testing.B) map[string]float64 {
	d := startDaemon(b, b.TempDir(), 19700, 0, "MASTER_API_KEY="+masterKey)
	project, err := d.post("/v1/projects", "X-Master-Key", masterKey, []byte(`{"name":"bench"}`))
	must(b, err)
	key, batches := project.Get("apiKey").Str, spanBatches(time.Now())
	bodies := make(chan []byte, len(batches))
	for _, batch := range batches {
		body, err := json.Marshal(map[string]any{"spans": batch})
		must(b, err)
		bodies <- body
	}
	close(bodies)

	var sending sync.WaitGroup
	failures := make([]error, senders)
	start, cpu := time.Now(), d.cpu()
	for n := range failures {
		sending.Go(func() {
			for body := range bodies {
				if answer, err := d.post("/v1/ingest", "X-API-Key", key, body); err != nil || answer.Get("accepted").Int() != spansPerBatch {
					failures[n] = errors.Join(err, fmt.Errorf("the answer is %s", answer))
				}
			}
		})
	}
	sending.Wait()
	took, used := time.Since(start), d.cpu()-cpu
	must(b, errors.Join(failures...))
	peak := d.peakMegabytes()
	// Its indexing for search would slow the baseline.
	must(b, syscall.Kill(d.pid, syscall.SIGKILL))
	eventually(b, "amp to end", func() bool { return d.instances() < 0 })

	self := &daemon{b: b, pid: os.Getpid()}
	start, cpu = time.Now(), self.cpu()
	insertBare(b, batches)
	bareTook, bareUsed := time.Since(start), self.cpu()-cpu
	return map[string]float64{
		"spans/s": ingestedSpans / took.Seconds(), "bare-rows/s": ingestedSpans / bareTook.Seconds(),
		"of-bare": bareTook.Seconds() / took.Seconds(), "peak-MB": peak,
		"cpu-µs/span": float64(used.Microseconds()) / ingestedSpans, "bare-cpu-µs/row": float64(bareUsed.Microseconds()) / ingestedSpans,
	}
}

func (d *daemon) post(path, header, key string, body []byte) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(d.b.Context(), http.MethodPost, "http://"+d.addr+path, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set(header, key)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	return gjson.ParseBytes(answer), err
}

// insertBare has history's driver and settings, one table with one key, and a transaction for each batch.
func insertBare(b *testing.B, batches [][]spans.Span) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(b.TempDir(), "bare.db")+
		"?_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=cache_size(-24000)&_pragma=wal_autocheckpoint(8000)")
	must(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.ExecContext(b.Context(), `CREATE TABLE spans (trace TEXT, id TEXT, parent TEXT, type TEXT, name TEXT, status TEXT, started TEXT,
		took REAL, provider TEXT, model TEXT, input BIGINT, output BIGINT, tool TEXT, tool_input TEXT, PRIMARY KEY (trace, id))`)
	must(b, err)
	for _, batch := range batches {
		tx, err := db.BeginTx(b.Context(), nil)
		must(b, err)
		insert, err := tx.PrepareContext(b.Context(), "INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
		must(b, err)
		for _, s := range batch {
			input, _ := s.ToolInputPreview.(json.RawMessage)
			if _, err := insert.Exec(s.TraceID, s.SpanID, s.ParentSpanID, s.Type, s.Name, s.Status, s.StartedAt,
				s.DurationMs, s.Provider, s.Model, s.InputTokens, s.OutputTokens, s.ToolName, string(input)); err != nil {
				b.Fatal(err)
			}
		}
		must(b, errors.Join(insert.Close(), tx.Commit()))
	}
}
