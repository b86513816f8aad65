//go:build bench && linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	instances, subscribers = 200, 100
	// stepsPerSecond makes a little over 1,000 events a second.
	stepsPerSecond = 400
	// lastPrompt tells subscribers that an agent has no more to say.
	lastPrompt = "That is all."
)

// BenchmarkFanOut runs busy agents for many subscribers, of which one never
// reads. The baseline is the same with none stuck. It fails if a subscriber
// that reads misses anything.
func BenchmarkFanOut(b *testing.B) {
	b.Run("none-stuck", func(b *testing.B) { fanOut(b, 0) })
	b.Run("one-stuck", func(b *testing.B) { fanOut(b, 1) })
}

func fanOut(b *testing.B, stuck int) {
	home := b.TempDir()
	agents := startAgents(b, home, instances)
	for i, a := range agents {
		// A past fills the lists that amp keeps of each instance, and puts the
		// agents at different steps of a turn.
		a.play(70*stepsPerTurn + i/len(agentTypes)%stepsPerTurn)
	}
	d := startDaemon(b, home, 9527, instances)
	for range stuck {
		d.subscribe()
	}
	ctx, cancel := context.WithTimeout(b.Context(), *busy+5*time.Minute)
	defer cancel()
	readers := make([]reader, subscribers-stuck)
	var reading sync.WaitGroup
	for i := range readers {
		conn := d.subscribe()
		reading.Go(func() { readers[i].err = readers[i].read(ctx, conn) })
	}

	// The resident size swings with garbage collection, so each quarter of the
	// run is shown by its highest.
	var peaks [4]float64
	toolCalls, steps := 0, int(busy.Seconds()*stepsPerSecond)
	began, cpu := time.Now(), d.cpu()
	for i := range steps {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / stepsPerSecond)))
		a := agents[i%instances]
		if a.step() == event.TypeToolCall {
			toolCalls++
		}
		a.flush()
		if quarter := 4 * i / steps; i%stepsPerSecond == 0 {
			peaks[quarter] = max(peaks[quarter], d.megabytes())
		}
	}
	elapsed, cpu := time.Since(began), d.cpu()-cpu
	for _, a := range agents {
		must(b, a.Prompt(lastPrompt))
		a.flush()
	}
	reading.Wait()

	var delays []time.Duration
	for i, r := range readers {
		if r.err != nil || len(r.delays) != toolCalls {
			b.Fatalf("subscriber %d got %d of %d tool calls: %v", i, len(r.delays), toolCalls, r.err)
		}
		delays = append(delays, r.delays...)
	}
	figures := map[string]float64{
		"events/s": float64(readers[0].events) / elapsed.Seconds(), "%core": percentOfCore(cpu, elapsed),
		"p50-ms": percentile(delays, 50), "p99-ms": percentile(delays, 99),
	}
	for i, peak := range peaks {
		figures[fmt.Sprintf("q%d-MB", i+1)] = peak
	}
	report(b, figures)
}

// A reader is a subscriber that keeps up.
type reader struct {
	events int
	// delays has the time that each tool call took to arrive.
	delays []time.Duration
	err    error
}

// read returns after every agent's last prompt, or at a gap in the feed.
func (r *reader) read(ctx context.Context, conn *websocket.Conn) error {
	// A context on each read would cost the machine more than amp does.
	defer context.AfterFunc(ctx, func() { _ = conn.CloseNow() })()
	var text bytes.Buffer
	var last uint64
	for ended := 0; ended < instances; r.events++ {
		_, message, err := conn.Reader(context.Background())
		if err != nil {
			return err
		}
		text.Reset()
		if _, err := text.ReadFrom(message); err != nil {
			return err
		}
		field := func(path string) gjson.Result { return gjson.GetBytes(text.Bytes(), path) }
		seq := field("seq").Uint()
		if last != 0 && seq != last+1 {
			return fmt.Errorf("event %d followed %d", seq, last)
		}
		last = seq
		switch event.Type(field("type").Str) {
		case event.TypeToolCall:
			var stamp int64
			if _, digits, _ := bytes.Cut(text.Bytes(), []byte("-shuffle ")); len(digits) > 16 {
				stamp, _ = strconv.ParseInt(string(digits[:16]), 10, 64)
			}
			if stamp == 0 {
				return fmt.Errorf("no time in %s", &text)
			}
			r.delays = append(r.delays, time.Since(time.UnixMicro(stamp)))
		case event.TypeMessage:
			if field("data.contentPreview").Str == lastPrompt {
				ended++
			}
		}
	}
	return nil
}
