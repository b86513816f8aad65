package tail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func numbered(n int) (text string, lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("%0200d", i))
	}
	return strings.Join(lines, "\n") + "\n", lines
}

func compress(t *testing.T, text string) string {
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	return string(encoder.EncodeAll([]byte(text), nil))
}

func importFrom(t *testing.T, path string, checkpoint []byte) *sink {
	t.Helper()
	out := &sink{}
	must(t, Import(t.Context(), path, checkpoint, newEcho, out))
	return out
}

func TestImportResumesFromEveryCheckpoint(t *testing.T) {
	text, lines := numbered(5000)
	for suffix, content := range map[string]string{"": text, ".zst": compress(t, text)} {
		path := tempPath(t) + suffix
		write(t, path, content)
		whole := importFrom(t, path, nil)
		wantStrings(t, whole.lines(), lines...)
		if len(whole.checkpoints) < 3 {
			t.Fatalf("only %d checkpoints", len(whole.checkpoints))
		}
		done := 0
		for i, checkpoint := range whole.checkpoints {
			done += whole.batches[i]
			wantStrings(t, importFrom(t, path, checkpoint).lines(), lines[done:]...)
		}
	}
}

func TestUnfitCheckpointReadsAll(t *testing.T) {
	other := tempPath(t)
	write(t, other, "uno\n")
	foreign := string(importFrom(t, other, nil).checkpoint())
	for suffix, content := range map[string]string{"": "one\ntwo\n", ".zst": compress(t, "one\ntwo\n")} {
		path := tempPath(t) + suffix
		write(t, path, content)
		for _, checkpoint := range []string{foreign, "garbage", "null", `{"parser":null}`, `{"parser":{"Seen":"x"}}`, `{"position":{"whole":{"len":-1}}}`} {
			out := importFrom(t, path, []byte(checkpoint))
			wantStrings(t, out.lines(), "one", "two")
			wantStrings(t, []string{out.records[0].Name}, ".")
		}
	}
}

func TestCheckpointHoldsNoText(t *testing.T) {
	path := tempPath(t)
	write(t, path, "secret\n")
	if checkpoint := importFrom(t, path, nil).checkpoint(); bytes.Contains(checkpoint, []byte("secret")) {
		t.Errorf("checkpoint = %s", checkpoint)
	}
}

func TestDamagedArchiveKeepsWhatCameBefore(t *testing.T) {
	path := tempPath(t) + ".zst"
	write(t, path, compress(t, "one\n")+"not zstd")
	out := &sink{}
	if err := Import(t.Context(), path, nil, newEcho, out); !errors.Is(err, zstd.ErrMagicMismatch) {
		t.Errorf("Import = %v", err)
	}
	wantStrings(t, out.lines(), "one")
}

type stoppingSink struct {
	sink
	stop func() error
}

func (s *stoppingSink) Commit(records []event.Record, checkpoint []byte) error {
	return errors.Join(s.sink.Commit(records, checkpoint), s.stop())
}

func TestImportStopsAtOnce(t *testing.T) {
	path := tempPath(t)
	text, _ := numbered(5000)
	write(t, path, text)
	for _, want := range []error{context.Canceled, fs.ErrClosed} {
		ctx, cancel := context.WithCancel(t.Context())
		out := &stoppingSink{stop: func() error { return want }}
		if errors.Is(want, context.Canceled) {
			out.stop = func() error { cancel(); return nil }
		}
		if err := Import(ctx, path, nil, newEcho, out); !errors.Is(err, want) || len(out.batches) != 1 {
			t.Errorf("Import = %v after %d batches, want %v after 1", err, len(out.batches), want)
		}
		cancel()
	}
}

func TestImportOfAMissingFileFails(t *testing.T) {
	if err := Import(t.Context(), tempPath(t), nil, newEcho, &sink{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Import = %v", err)
	}
}

func TestImportAllocatesNothingPerLine(t *testing.T) {
	path := tempPath(t)
	text, _ := numbered(20_000)
	write(t, path, text)
	if n := testing.AllocsPerRun(1, func() { must(t, Import(t.Context(), path, nil, newCounter, &sink{})) }); n > 200 {
		t.Errorf("%v allocations", n)
	}
}

func TestRecordsEndedByABareCRAreCountedAsSkipped(t *testing.T) {
	for _, end := range []string{"", "\r", "\n"} {
		path := tempPath(t)
		write(t, path, "{\"a\":1}\r{\"a\":2}"+end)
		out := importFrom(t, path, nil)
		wantStrings(t, out.lines())
		wantStrings(t, out.skips, "line 1: "+errBareCR.Error())
	}
}
