package codex

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func appendLines(t testing.TB, path string, lines ...string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	defer file.Close()
	_, err = file.WriteString(strings.Join(append(lines, ""), "\n"))
	must(t, err)
}

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:   func() adapter.AgentAdapter { return New(Options{}) },
		Start: codexsim.Start,
	})
}

func recordings(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob("../../../shared/agents/codex/cases/*/" + pattern)
	must(t, err)
	if len(paths) == 0 {
		t.Skip("no recordings beside the checkout")
	}
	return paths
}

func TestRecordingsMatchTheProvidersLedger(t *testing.T) {
	for _, truth := range recordings(t, "truth.json") {
		t.Run(filepath.Base(filepath.Dir(truth)), func(t *testing.T) {
			data, err := os.ReadFile(truth)
			must(t, err)
			var want adaptertest.Tally
			must(t, json.Unmarshal(data, &want))
			equal(t, "totals", adaptertest.Totals(t, New(Options{}), filepath.Join(filepath.Dir(truth), "home")), want)
		})
	}
}

func TestASmallCheckpointResumesAtAnyLine(t *testing.T) {
	for _, path := range recordings(t, "home/.codex/sessions/*/*/*/*.jsonl") {
		data, err := os.ReadFile(path)
		must(t, err)
		lines := strings.Split(strings.TrimSpace(string(data)), "\n")
		var resumed []event.Record
		state := []byte("{}")
		for _, line := range lines {
			var p parser
			must(t, json.Unmarshal(state, &p))
			resumed, err = p.Parse([]byte(line), resumed)
			must(t, err)
			state, err = json.Marshal(&p)
			must(t, err)
			if len(state) > 2048 {
				t.Fatalf("%s: a checkpoint of %d bytes", path, len(state))
			}
		}
		equal(t, path, resumed, parse(t, lines...))
	}
}

func TestArchivedAndCompressedRolloutsAreRead(t *testing.T) {
	home := t.TempDir()
	rollout := func(id string) []string { return []string{meta(id, ""), usage("resp_"+id, 100)} }
	appendLines(t, filepath.Join(home, ".codex/archived_sessions/rollout-a.jsonl"), rollout("a")...)
	appendLines(t, filepath.Join(home, ".codex/sessions/notes.jsonl"), rollout("not a rollout")...)
	packer, err := zstd.NewWriter(nil)
	must(t, err)
	packed := packer.EncodeAll([]byte(strings.Join(rollout("b"), "\n")+"\n"), nil)
	must(t, os.WriteFile(filepath.Join(home, ".codex/sessions/rollout-b.jsonl.zst"), packed, 0o600))

	equal(t, "totals", adaptertest.Totals(t, New(Options{}), home), adaptertest.Tally{Requests: 2, Input: 200})
}

func TestCodexHomeMovesTheRootAndOptionsAddMore(t *testing.T) {
	r := newRig(t)
	r.start("codex", "exec").load(newID(0)) // in ~/.codex, which is no longer read
	moved, extra := t.TempDir(), t.TempDir()
	r.host.Getenv = func(name string) string { return map[string]string{"CODEX_HOME": moved}[name] }
	r.adapter = New(Options{Roots: []string{extra, moved}})
	var want []string
	for _, r.root = range []string{moved, extra} {
		p := r.start("codex", "exec")
		p.load(newID(0))
		want = append(want, p.name())
	}
	r.expect(want...)

	if findings := r.adapter.Diagnose(t.Context(), r.host); !slices.ContainsFunc(findings, func(f adapter.Finding) bool {
		return f.Problem && strings.Contains(f.Message, "outside the folders")
	}) {
		t.Errorf("Diagnose does not name the Codex in another home: %+v", findings)
	}
}

// BenchmarkParse reads the recordings, beside decoding each line with encoding/json.
func BenchmarkParse(b *testing.B) {
	var files [][][]byte
	var size int64
	for _, path := range recordings(b, "home/.codex/sessions/*/*/*/*.jsonl") {
		data, err := os.ReadFile(path)
		must(b, err)
		var lines [][]byte
		for line := range strings.Lines(string(data)) {
			lines = append(lines, []byte(line))
		}
		files, size = append(files, lines), size+int64(len(data))
	}
	run := func(name string, read func(p *parser, line []byte) error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				for _, lines := range files {
					var p parser
					for _, line := range lines {
						must(b, read(&p, line))
					}
				}
			}
		})
	}
	run("parser", func(p *parser, line []byte) error { _, err := p.Parse(line, nil); return err })
	run("baseline", func(_ *parser, line []byte) error { return json.Unmarshal(line, new(any)) })
}
