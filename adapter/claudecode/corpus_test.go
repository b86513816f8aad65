package claudecode_test

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// outputs keeps the output tokens of each call, as a report must.
type outputs map[string]int64

func (o outputs) Commit(records []event.Record, _ []byte) error {
	for i := range records {
		if r := &records[i]; r.Call != nil && r.Call.Tokens != nil {
			o[r.ID] = max(o[r.ID], r.Call.Tokens.Output)
		}
	}
	return nil
}

func (outputs) Skip(string, error) {}

// readFloor is the least that can count tokens: gjson behind a substring test.
func readFloor(_ context.Context, path string, _ []byte, out adapter.BatchSink) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	seen, _ := out.(outputs)
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 256<<10), 64<<20)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(`"usage":`)) {
			found := gjson.GetManyBytes(lines.Bytes(), "message.id", "message.usage", "message.model", "timestamp")
			seen[found[0].Str] = max(seen[found[0].Str], found[1].Get("output_tokens").Int())
		}
	}
	return lines.Err()
}

// BenchmarkCorpus reads the made-up home folder that AMP_BENCH_HOME names.
func BenchmarkCorpus(b *testing.B) {
	home := os.Getenv("AMP_BENCH_HOME")
	if home == "" {
		b.Skip("AMP_BENCH_HOME is not set")
	}
	f := newFixture(b)
	transcripts, err := f.adapter.Transcripts(b.Context(), adaptertest.NewMachine(home).Host())
	f.check(err)
	run := func(name string, read func(context.Context, string, []byte, adapter.BatchSink) error) {
		b.Run(name, func(b *testing.B) {
			seen := outputs{}
			for b.Loop() {
				for _, transcript := range transcripts {
					f.check(read(b.Context(), transcript.Path, nil, seen))
				}
			}
			var total int64
			for _, output := range seen {
				total += output
			}
			b.ReportMetric(float64(len(seen)), "calls")
			b.ReportMetric(float64(total), "output-tokens")
		})
	}
	run("usage", f.adapter.ReadUsage)
	run("records", f.adapter.Read)
	run("baseline=gjson", readFloor)
}
