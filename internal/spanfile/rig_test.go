package spanfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A rig is a follower of one folder, and what it has ingested.
type rig struct {
	*Follower
	t       *testing.T
	dir     string
	records []event.Record
	// refusal, if set, fails every ingest.
	refusal error
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	r.restart(nil)
	return r
}

func newKeeper(t *testing.T, dir string) *keeper.Keeper {
	prices, err := price.Load(price.Options{})
	must(t, err)
	k := keeper.New(keeper.Options{Dir: dir, Prices: prices, Privacy: "full"})
	t.Cleanup(func() { must(t, k.Close()) })
	return k
}

func (r *rig) restart(k *keeper.Keeper) {
	r.Follower = New(Options{Dirs: []string{r.dir}, Keeper: k, Ingest: func(_ context.Context, submissions ...pipeline.Submission) error {
		for _, s := range submissions {
			if !s.From.Unverified {
				r.t.Error("a file's spans are taken for the owner's word")
			}
			r.records = append(r.records, s.Records...)
		}
		return r.refusal
	}})
}

func (r *rig) write(name, text string) { r.t.Helper(); r.put(name, text, os.O_TRUNC) }
func (r *rig) add(name, text string)   { r.t.Helper(); r.put(name, text, os.O_APPEND) }

func (r *rig) put(name, text string, mode int) {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|mode, 0o600)
	must(r.t, err)
	_, err = file.WriteString(text)
	must(r.t, err, file.Close())
}

// wantNext catches up, and checks the names of the spans that this brought.
func (r *rig) wantNext(want ...string) {
	r.t.Helper()
	r.records = nil
	must(r.t, r.CatchUp(r.t.Context()))
	var names []string
	for _, record := range r.records {
		if record.Span != nil {
			names = append(names, record.Span.Name)
		}
	}
	if slices.Sort(names); !slices.Equal(names, want) {
		r.t.Fatalf("read %q, want %q; problems: %s", names, want, r.problems())
	}
}

func (r *rig) problems() (text string) {
	for _, finding := range r.Diagnose() {
		if finding.Problem {
			text += finding.Message + "\n"
		}
	}
	return text
}

// wantProblem with no words wants none.
func (r *rig) wantProblem(words string) {
	r.t.Helper()
	if got := r.problems(); !strings.Contains(got, words) || words == "" && got != "" {
		r.t.Errorf("problems = %q, want %q", got, words)
	}
}

func spanLine(name string) string {
	return fmt.Sprintf(`{"trace_id": "t", "span_id": %[1]q, "parent_span_id": "root", "name": %[1]q, `+
		`"start_unix_nano": 1790000000000000001, "end_unix_nano": 1790000000000000003, "status": "UNSET"}`+"\n", name)
}

// document is OTLP/JSON on two lines.
func document(name string) string {
	return fmt.Sprintf(`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "%032x", "spanId": "%016x",`+"\n"+
		`"name": %q, "startTimeUnixNano": "1790000000000000001", "endTimeUnixNano": "1790000000000000003"}]}]}]}`, 1, name, name)
}

func documentLine(name string) string { return strings.ReplaceAll(document(name), "\n", "") + "\n" }
