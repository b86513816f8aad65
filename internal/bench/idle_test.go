//go:build bench && linux

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkIdle measures amp, with one subscriber, once it has imported the old
// files and while nothing happens. Beside it run two baselines: ps at amp's own interval, and an amp with discovery off.
func BenchmarkIdle(b *testing.B) {
	const (
		processes, agentCount, oldFiles = 500, 10, 5000
		pastTurns                       = 50
		interval, settle                = 5 * time.Second, 25 * time.Second
	)
	home := b.TempDir()
	agents := startAgents(b, home, agentCount)
	writeOldFiles(b, agents[0], agents[1], oldFiles)
	for _, a := range agents {
		a.play(pastTurns*stepsPerTurn - 1)
	}
	for range processes {
		launch(b, exec.Command("sleep", "86400"))
	}
	d := startDaemon(b, home, 9527, agentCount, "AMP_SERVER_AUTH=none")
	floor := startDaemon(b, b.TempDir(), 9530, 0, "AMP_DISCOVERY_ENABLED=false")
	followFeed(b, d)
	followFeed(b, floor)
	for time.Sleep(time.Second); d.importing(); {
		time.Sleep(time.Second)
	}
	time.Sleep(settle)

	var psCPU time.Duration
	var megabytes, floorMegabytes float64
	began, cpu, floorCPU := time.Now(), d.cpu(), floor.cpu()
	for range *window / interval {
		time.Sleep(interval)
		ps := exec.Command("ps", "-eo", "pid,comm,args")
		must(b, ps.Run())
		psCPU += ps.ProcessState.UserTime() + ps.ProcessState.SystemTime()
		megabytes, floorMegabytes = max(megabytes, d.megabytes()), max(floorMegabytes, floor.megabytes())
	}
	elapsed := time.Since(began)
	report(b, map[string]float64{
		"amp-%core": percentOfCore(d.cpu()-cpu, elapsed), "amp-MB": megabytes,
		"off-%core": percentOfCore(floor.cpu()-floorCPU, elapsed), "off-MB": floorMegabytes,
		"ps-%core": percentOfCore(psCPU, elapsed),
	})
	if n := d.instances(); n != agentCount {
		b.Fatalf("amp ended with %d instances, want %d", n, agentCount)
	}
}

func (d *daemon) importing() bool {
	reply, err := http.Get("http://" + d.addr + "/api/history/status")
	must(d.b, err)
	defer reply.Body.Close()
	var status struct{ Importing bool }
	must(d.b, json.NewDecoder(reply.Body).Decode(&status))
	return status.Importing
}

// writeOldFiles copies two transcripts under other names and dates. Claude
// Code's go into 50 projects, of which one is that of a running agent.
func writeOldFiles(b *testing.B, claude, codex *agent, n int) {
	for i := range n {
		when := time.Now().AddDate(0, 0, -2-i/25)
		id := fmt.Sprintf("00000000-0000-7000-8000-%012d", i)
		from := codex
		path := filepath.Join(from.home, ".codex", "sessions", when.Format("2006/01/02/rollout-2006-01-02T15-04-05-")+id+".jsonl")
		if i%2 == 0 {
			from = claude
			project := filepath.Dir(from.transcript.Name())
			if other := i / 2 % 50; other > 0 {
				project += fmt.Sprint("-", other)
			}
			path = filepath.Join(project, id+".jsonl")
		}
		text, err := os.ReadFile(from.transcript.Name())
		must(b, err)
		must(b, os.MkdirAll(filepath.Dir(path), 0o700))
		must(b, os.WriteFile(path, text, 0o600))
		must(b, os.Chtimes(path, when, when))
	}
}
