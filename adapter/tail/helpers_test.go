package tail

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo gives each line back as a record's Text. Its Name is a dot for each of
// the first few lines that the parser has seen, so that its state shows.
type echo struct{ Seen int }

func newEcho() Parser { return &echo{} }

func (p *echo) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	switch string(line) {
	case "malformed":
		return append(records, event.Record{Text: "half made"}), errors.New("not JSON")
	case "panic secret":
		panic(string(line))
	case "out of range":
		_ = line[len(line)]
	}
	p.Seen++
	return append(records, event.Record{Text: string(line), Name: strings.Repeat(".", min(p.Seen, 9))}), nil
}

// counter only counts.
type counter struct{ Lines int }

func newCounter() Parser { return &counter{} }

func (p *counter) Parse(_ []byte, records []event.Record) ([]event.Record, error) {
	p.Lines++
	return records, nil
}

type sink struct {
	records     []event.Record
	skips       []string
	batches     []int
	checkpoints [][]byte
}

func (s *sink) Emit(records ...event.Record) {
	s.records, s.batches = append(s.records, records...), append(s.batches, len(records))
}

func (s *sink) Commit(records []event.Record, checkpoint []byte) error {
	s.Emit(records...)
	s.checkpoints = append(s.checkpoints, checkpoint)
	return nil
}

func (s *sink) Skip(_ string, err error) { s.skips = append(s.skips, err.Error()) }

func (s *sink) checkpoint() []byte { return s.checkpoints[len(s.checkpoints)-1] }

func (s *sink) lines() (lines []string) {
	for _, r := range s.records {
		lines = append(lines, r.Text)
	}
	return lines
}

// failer is a test, a benchmark or a run of a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantStrings(t failer, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d: %.80q, want %d: %.80q", len(got), got[:min(len(got), 9)], len(want), want[:min(len(want), 9)])
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "log.jsonl") }

func write(t failer, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func add(t failer, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, errors.Join(err, file.Close()))
}

func symlink(t *testing.T, destination, path string) {
	t.Helper()
	if err := os.Symlink(destination, path); err != nil {
		t.Skip(err)
	}
}
