//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// An arrival is a line from tail, or an event from amp.
type arrival struct {
	at   time.Time
	kind string
}

// BenchmarkLatency times an append to its event at a WebSocket client. In turn
// with each, it times the same bytes through tail -F into a pipe.
func BenchmarkLatency(b *testing.B) {
	const warmUp, samples, gap = 100, 1000, 3 * time.Millisecond
	for _, agentType := range agentTypes {
		b.Run(agentType.name, func(b *testing.B) {
			home := b.TempDir()
			a := agentType.start(b, home)
			events := followFeed(b, startDaemon(b, home, 9527, 1))
			file, lines := followWithTail(b)

			var viaAmp, viaTail []time.Duration
			for range warmUp + samples {
				kind := string(a.step())
				text := a.take()
				time.Sleep(gap)
				viaAmp = append(viaAmp, timeAppend(b, a.transcript, text, events, kind))
				a.publishStatus()
				time.Sleep(gap)
				viaTail = append(viaTail, timeAppend(b, file, text, lines, "line"))
				for range bytes.Count(text, []byte("\n")) - 1 {
					<-lines
				}
			}
			viaAmp, viaTail = viaAmp[warmUp:], viaTail[warmUp:]
			report(b, map[string]float64{
				"amp-p50-ms": percentile(viaAmp, 50), "amp-p99-ms": percentile(viaAmp, 99),
				"tail-p50-ms": percentile(viaTail, 50), "tail-p99-ms": percentile(viaTail, 99),
				"times-tail": percentile(viaAmp, 50) / percentile(viaTail, 50),
			})
		})
	}
}

// timeAppend is the time from the write to the first arrival of a kind.
func timeAppend(b *testing.B, file *os.File, text []byte, arrivals <-chan arrival, kind string) time.Duration {
	deadline := time.After(time.Minute)
	began := time.Now()
	_, err := file.Write(text)
	must(b, err)
	for {
		select {
		case got := <-arrivals:
			if got.kind != kind {
				continue
			}
			if got.at.Before(began) {
				b.Fatalf("an earlier append gave one %s too many", kind)
			}
			return got.at.Sub(began)
		case <-deadline:
			b.Fatalf("no %s for %s", kind, text)
		}
	}
}

func followFeed(b *testing.B, d *daemon) <-chan arrival {
	conn, ctx, events := d.subscribe(), b.Context(), make(chan arrival, 100)
	go func() {
		for {
			_, text, err := conn.Read(ctx)
			if err != nil {
				return
			}
			events <- arrival{time.Now(), gjson.GetBytes(text, "type").Str}
		}
	}()
	return events
}

func followWithTail(b *testing.B) (*os.File, <-chan arrival) {
	file, err := os.Create(filepath.Join(b.TempDir(), "baseline.jsonl"))
	must(b, err)
	b.Cleanup(func() { _ = file.Close() })
	tail := exec.Command("tail", "-F", "-n", "+1", file.Name())
	pipe, err := tail.StdoutPipe()
	must(b, err)
	launch(b, tail)
	lines := make(chan arrival, 100)
	go func() {
		for scanner := bufio.NewScanner(pipe); scanner.Scan(); {
			lines <- arrival{time.Now(), "line"}
		}
	}()
	return file, lines
}
