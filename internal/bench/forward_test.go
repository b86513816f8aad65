//go:build bench && linux

package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
)

const (
	machines          = 200
	recordsPerSession = 250
	hubToken          = "a-made-up-token-for-the-benchmark-hub"
)

var (
	recordsPerMachine = flag.Int("forward-records", 1000, "how many records each machine of Forward sends")
	recordsPerRequest = flag.Int("forward-batch", 100, "how many of them go in one request")
)

// machineRequests returns what a machine sends with no text: model calls, replies and tool calls, and a prompt now and then.
func machineRequests(machine int, from time.Time) (requests []forward.Records) {
	random := rand.New(rand.NewPCG(uint64(machine), 1))
	id := func(prefix string) string {
		return fmt.Sprintf("%s_%016x%08x", prefix, random.Uint64(), random.Uint32())
	}
	sender := forward.Sender{Host: fmt.Sprint("laptop-", machine), Machine: id("machine")}
	var session event.Session
	var call string
	for i := range *recordsPerMachine {
		if i%*recordsPerRequest == 0 {
			at := history.Position{Change: int64(len(requests))}
			requests = append(requests, forward.Records{Sender: sender, Stream: sender.Machine, After: at, Through: history.Position{Change: at.Change + 1}})
		}
		c := history.Change{Key: random.Int64() | 1, Record: event.Record{Source: event.SourceFile, Start: from.Add(time.Duration(i) * time.Second)}}
		switch r := &c.Record; {
		case i%recordsPerSession == 0:
			session = event.Session{Agent: "claude-code", ID: id("session")}
			r.Kind, r.Info = event.KindSession, &event.SessionInfo{Project: "/home/dev/shop", Branch: "main"}
		case i%25 == 1:
			r.Kind, r.ID = event.KindPrompt, id("prompt")
		case i%3 == 0:
			call = id("msg")
			r.Kind, r.ID, c.Key = event.KindModelCall, call, 0
			r.Call = &event.ModelCall{RequestID: id("req"), Provider: "anthropic", Model: "claude-sonnet-4-5", Tokens: &event.Tokens{Input: 12, CacheRead: 40_000, Output: 300}}
		case i%3 == 1:
			r.Kind, r.ID, r.Parent = event.KindReply, id("reply"), call
		default:
			r.Kind, r.ID, r.Parent, r.Name, r.Outcome = event.KindToolCall, id("toolu"), call, "Bash", event.Succeeded
			r.End, r.Tool = r.Start.Add(time.Second/2), &event.ToolUse{}
		}
		c.Record.Session = session
		last := &requests[len(requests)-1]
		last.Changes = append(last.Changes, c)
	}
	return requests
}

// BenchmarkForward has 200 machines send at once to a hub on PostgreSQL, beside bare inserts of the same batches.
func BenchmarkForward(b *testing.B) {
	database := pgtest.New(b, "fsync=on", "synchronous_commit=on", "full_page_writes=on")
	d := startDaemon(b, b.TempDir(), 19800, 0, "AMP_HISTORY_URL="+database.Database(b), "AMP_SERVER_TOKEN="+hubToken)
	var (
		all    [machines][]forward.Records
		bodies [machines][][]byte
		calls  int64
	)
	// The machines' own work is not the hub's, so it is done beforehand.
	packer := gzip.NewWriter(nil)
	for n := range all {
		all[n] = machineRequests(n, time.Now().Add(-24*time.Hour))
		for _, request := range all[n] {
			var body bytes.Buffer
			packer.Reset(&body)
			must(b, errors.Join(json.NewEncoder(packer).Encode(request), packer.Close()))
			bodies[n] = append(bodies[n], body.Bytes())
			for _, c := range request.Changes {
				if c.Record.Call != nil {
					calls++
				}
			}
		}
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: machines}}
	_, err := d.askHub(client, http.MethodGet, "/api/history/usage", nil) // The schema is made by now.
	must(b, err)

	var sending sync.WaitGroup
	failures := make([]error, machines)
	start, cpu, allCPU := time.Now(), d.cpu(), cpuOfAll(b)
	for n := range bodies {
		sending.Go(func() {
			for i, body := range bodies[n] {
				if answer, err := d.askHub(client, http.MethodPost, forward.RecordsPath, body); answer.Get("reached.change").Int() != int64(i+1) {
					failures[n] = errors.Join(err, fmt.Errorf("the answer is %s", answer))
					return
				}
			}
		})
	}
	sending.Wait()
	took, used, allUsed := time.Since(start), d.cpu()-cpu, cpuOfAll(b)-allCPU
	must(b, errors.Join(failures...))
	usage, err := d.askHub(client, http.MethodGet, "/api/history/usage", nil)
	if must(b, err); usage.Get("totals.requests").Int() != calls {
		b.Fatalf("the hub counts %s of %d calls", usage.Get("totals.requests"), calls)
	}
	peak := d.peakMegabytes()
	// Its indexing for search would slow the baseline.
	process, err := os.FindProcess(d.pid)
	must(b, errors.Join(err, process.Kill()))

	bare, bareUsed := insertBatchesBare(b, database.Database(b), all[:])
	records := float64(machines * *recordsPerMachine)
	report(b, map[string]float64{
		"records/s": records / took.Seconds(), "bare-rows/s": records / bare.Seconds(), "of-bare": bare.Seconds() / took.Seconds(),
		"amp-cpu-µs/record": float64(used.Microseconds()) / records, "peak-MB": peak,
		"cpu-µs/record": float64(allUsed.Microseconds()) / records, "bare-cpu-µs/row": float64(bareUsed.Microseconds()) / records,
	})
}

func (d *daemon) askHub(client *http.Client, method, path string, packed []byte) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(d.b.Context(), method, "http://"+d.addr+path, bytes.NewReader(packed))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + hubToken}, "Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
	reply, err := client.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	return gjson.ParseBytes(answer), err
}

// insertBatchesBare has one connection, one table with the natural key, and one statement and commit for each batch.
func insertBatchesBare(b *testing.B, url string, all [][]forward.Records) (took, cpu time.Duration) {
	conn, err := pgx.Connect(b.Context(), url)
	must(b, err)
	defer conn.Close(b.Context())
	_, err = conn.Exec(b.Context(), "CREATE TABLE bare (host TEXT, session TEXT, id TEXT, kind TEXT, at BIGINT, body TEXT, PRIMARY KEY (host, session, id))")
	must(b, err)
	start, cpu := time.Now(), cpuOfAll(b)
	for i := range all[0] {
		for _, requests := range all {
			var rows []string
			var args []any
			for _, c := range requests[i].Changes {
				r, n := c.Record, len(args)
				body, err := json.Marshal(r)
				must(b, err)
				rows = append(rows, fmt.Sprintf("($%d, $%d, $%d, $%d, $%d, $%d)", n+1, n+2, n+3, n+4, n+5, n+6))
				args = append(args, requests[i].Host, r.Session.ID, r.ID, string(r.Kind), r.Start.UnixMilli(), string(body))
			}
			_, err := conn.Exec(b.Context(), "INSERT INTO bare VALUES "+strings.Join(rows, ", "), args...)
			must(b, err)
		}
	}
	return time.Since(start), cpuOfAll(b) - cpu
}

// cpuOfAll is the time used by every process of the benchmark's namespace, PostgreSQL's and ended ones included.
func cpuOfAll(b *testing.B) (used time.Duration) {
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	must(b, err)
	for _, file := range files {
		if stat, err := os.ReadFile(file); err == nil {
			for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:15] {
				ticks, _ := strconv.Atoi(field)
				used += time.Duration(ticks) * 10 * time.Millisecond
			}
		}
	}
	return used
}
