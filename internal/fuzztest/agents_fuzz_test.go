package fuzztest_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

type readFunc func(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error

// A reading keeps what an archive has given so far.
type reading struct {
	t          *testing.T
	records    []event.Record
	checkpoint []byte
}

func (r *reading) Commit(records []event.Record, checkpoint []byte) error {
	r.records, r.checkpoint = append(r.records, records...), checkpoint
	return nil
}

func (r *reading) Skip(_ string, err error) {
	if strings.Contains(err.Error(), "panicked") {
		r.t.Fatal(err)
	}
}

func (r *reading) goOn(read readFunc, path string, text []byte) *reading {
	r.t.Helper()
	written := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	if err := errors.Join(os.WriteFile(path, text, 0o600), os.Chtimes(path, written, written), read(r.t.Context(), path, r.checkpoint, r)); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// tokens has the usage of each model call.
func (r *reading) tokens() map[event.Key]event.Tokens {
	calls := map[event.Key]event.Record{}
	for _, record := range r.records {
		if key, ok := record.Key(); ok && record.Call != nil && record.Call.Tokens != nil {
			if known, seen := calls[key]; seen {
				record = event.Merge(known, record)
			}
			calls[key] = record
		}
	}
	tokens := map[event.Key]event.Tokens{}
	for key, call := range calls {
		tokens[key] = *call.Call.Tokens
	}
	return tokens
}

// recordings lists the real agent's files of a format, where they are at hand.
func recordings(of format) (texts [][]byte) {
	const maxBytes = 48 << 10
	cases := os.DirFS(filepath.Join("..", "..", "..", "shared", "agents", of.adapter.Identity().Type, "cases"))
	_ = fs.WalkDir(cases, ".", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".jsonl" && filepath.Ext(of.path) == ".jsonl" {
			if text, err := fs.ReadFile(cases, path); err == nil && len(text) <= maxBytes {
				texts = append(texts, text)
			}
		}
		return nil
	})
	return texts
}

// No line stops an import, and the totals are the same wherever it pauses and
// whether or not it reads only usage.
func FuzzTranscript(f *testing.F) {
	all, downstream, home := formats(), newDownstream(f), f.TempDir()
	for i, format := range all {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(home, format.path)), 0o700); err != nil {
			f.Fatal(err)
		}
		for _, text := range append(recordings(format), []byte(format.seed)) {
			f.Add(uint8(i), text, []byte{}, uint16(700))
		}
		farOff := strings.NewReplacer("1767225", "9999999999", "2026-01-01T00:00:01Z", "2026-01-01T00:00:01+24:00")
		f.Add(uint8(i), []byte(farOff.Replace(format.seed)), []byte{}, uint16(0))
		f.Add(uint8(i), []byte(format.seed), []byte{0, 40, 9, 0, 21, 13}, uint16(300))
	}
	f.Fuzz(func(t *testing.T, which uint8, text, edits []byte, cut uint16) {
		format := all[int(which)%len(all)]
		text = fuzztest.Spoil(text, edits)
		read, path := format.adapter.(adapter.Archive).Read, filepath.Join(home, format.path)
		resumed := (&reading{t: t}).goOn(read, path, text[:int(cut)%(len(text)+1)]).goOn(read, path, text)
		whole := (&reading{t: t}).goOn(read, path, text)
		if string(text) == format.seed && len(whole.records) == 0 {
			t.Fatal("the seed gives no records")
		}
		// A whole object with no line feed is read at once, though more may yet spoil its line.
		if before := bytes.TrimSpace(text[:int(cut)%(len(text)+1)]); !bytes.HasSuffix(before, []byte("}")) && !maps.Equal(resumed.tokens(), whole.tokens()) {
			t.Fatalf("resumed: %v\nwhole: %v\n%s", resumed.tokens(), whole.tokens(), text)
		}
		if quick, ok := format.adapter.(adapter.UsageArchive); ok && isJSONLines(text) {
			if got := (&reading{t: t}).goOn(quick.ReadUsage, path, text).tokens(); !maps.Equal(got, whole.tokens()) {
				t.Fatalf("usage only: %v\nwhole: %v\n%s", got, whole.tokens(), text)
			}
		}
		downstream(t, whole.records)
	})
}

// isJSONLines is false for a damaged file, of which a quick reading may see less or more.
func isJSONLines(text []byte) bool {
	return !slices.ContainsFunc(slices.Collect(bytes.Lines(text)), func(line []byte) bool { return !gjson.ValidBytes(line) })
}

// A hook keeps nothing of the request's buffer, and its records can be shown and stored.
func FuzzHook(f *testing.F) {
	readers := []func([]byte) adapter.Hook{func(payload []byte) adapter.Hook { return hookformat.Parse(payload).Hook() }}
	for _, format := range formats() {
		if reader, ok := format.adapter.(adapter.HookReader); ok {
			readers = append(readers, reader.ReadHook)
		}
		if reader, ok := format.adapter.(adapter.NotificationReader); ok {
			readers = append(readers, reader.ReadNotification)
		}
	}
	for _, name := range []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PermissionRequest", "Notification", "Stop", "SubagentStop", "AfterTool", "postToolUse", "stop"} {
		f.Add([]byte(`{"hook_event_name":"`+name+`","session_id":"s","conversation_id":"s","generation_id":"g","turn_id":"n","cwd":"/p","model":"m","prompt":"go","status":"completed",`+
			`"tool_name":"Bash","tool_use_id":"t","tool_input":{"command":"ls"},"tool_response":{"stdout":"a","exit_code":1},"input_tokens":9,"output_tokens":5,"cache_read_tokens":4}`), []byte{})
	}
	f.Add([]byte(`{"method":"thread/tokenUsage/updated","params":{"threadId":"s","turnId":"n","tokenUsage":{"last":{"inputTokens":9,"cachedInputTokens":4,"outputTokens":5}}}}`), []byte{})
	f.Add([]byte(`{"type":"agent-turn-complete","thread-id":"s","turn-id":"n","input-messages":["go"],"last-assistant-message":"ok"}`), []byte{})
	downstream := newDownstream(f)
	f.Fuzz(func(t *testing.T, payload, edits []byte) {
		if payload = fuzztest.Spoil(payload, edits); !gjson.ValidBytes(payload) || !gjson.ParseBytes(payload).IsObject() {
			return
		}
		var records []event.Record
		for i, read := range readers {
			buffer := bytes.Clone(payload)
			hook := read(buffer)
			if clear(buffer); !reflect.DeepEqual(hook, read(payload)) {
				t.Fatalf("reader %d gives two answers to %s", i, payload)
			}
			records = append(records, hook.Records...)
		}
		downstream(t, records)
	})
}
