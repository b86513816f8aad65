//go:build bench && linux

package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
)

// BenchmarkLiveReports has 200 machines report three instances each as fast as a hub takes
// them, and times one machine's requests of records meanwhile, beside those on the quiet hub.
func BenchmarkLiveReports(b *testing.B) {
	const reportsPerMachine, requestsTimed = 20, 5
	database := pgtest.New(b, "fsync=on", "synchronous_commit=on", "full_page_writes=on")
	d := startDaemon(b, b.TempDir(), 19800, 0, "AMP_HISTORY_URL="+database.Database(b), "AMP_SERVER_TOKEN="+hubToken)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: machines}}
	_, err := d.askHub(client, http.MethodGet, "/api/history/usage", nil) // The schema is made by now.
	must(b, err)
	packer := gzip.NewWriter(nil)
	pack := func(request any) []byte {
		var body bytes.Buffer
		packer.Reset(&body)
		must(b, errors.Join(json.NewEncoder(packer).Encode(request), packer.Close()))
		return body.Bytes()
	}
	var bodies [machines][][]byte
	for n := range bodies {
		r := fleet.Report{Host: fmt.Sprint("laptop-", n), Machine: fmt.Sprint(n), Run: "run"}
		for pid := range 3 {
			i := event.Instance{ID: fmt.Sprint("codex-", pid), Type: "codex", State: event.Idle}
			i.Session.Messages, i.Session.ToolCalls = make([]event.Message, 20), make([]event.ToolCall, 20)
			r.Instances = append(r.Instances, i)
		}
		for range reportsPerMachine {
			r.Serial, r.SentAt = r.Serial+1, event.MillisOf(time.Now())
			bodies[n] = append(bodies[n], pack(r))
		}
	}
	timeRecords := func(machine int) (ms float64) {
		start := time.Now()
		for _, request := range machineRequests(machine, start.Add(-time.Hour))[:requestsTimed] {
			answer, err := d.askHub(client, http.MethodPost, forward.RecordsPath, pack(request))
			if must(b, err); answer.Get("reached.change").Int() != request.Through.Change {
				b.Fatalf("the answer is %s", answer)
			}
		}
		return time.Since(start).Seconds() * 1000 / requestsTimed
	}
	quiet := timeRecords(0)

	var (
		sending sync.WaitGroup
		took    atomic.Int64
	)
	failures, start := make([]error, machines), time.Now()
	for n := range bodies {
		sending.Go(func() {
			for _, body := range bodies[n] {
				if answer, err := d.askHub(client, http.MethodPost, forward.LivePath, body); answer.Get("run").String() != "run" {
					failures[n] = errors.Join(err, fmt.Errorf("the answer is %s", answer))
					return
				}
			}
			took.Store(int64(time.Since(start)))
		})
	}
	busy := timeRecords(1)
	sending.Wait()
	must(b, errors.Join(failures...))
	report(b, map[string]float64{
		"reports/s": machines * reportsPerMachine / time.Duration(took.Load()).Seconds(), "quiet-ms/request": quiet, "busy-ms/request": busy,
	})
}
