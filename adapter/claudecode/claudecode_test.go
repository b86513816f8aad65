package claudecode_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:   func() adapter.AgentAdapter { return claudecode.New(claudecode.Options{}) },
		Start: claudesim.Start,
	})
}

func TestRecordingsGiveTheProvidersTotals(t *testing.T) {
	truths, _ := filepath.Glob("../../../shared/agents/claude-code/cases/*/truth.json")
	if len(truths) == 0 {
		t.Skip("there are no recordings beside the checkout")
	}
	for _, path := range truths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			f := newFixture(t)
			truth, err := os.ReadFile(path)
			f.check(err)
			var want adaptertest.Tally
			f.check(json.Unmarshal(truth, &want))
			equal(t, adaptertest.Totals(t, f.adapter, filepath.Join(filepath.Dir(path), "home")), want)
		})
	}
}

// Reading a line at a time also reuses the reader's buffer as often as can be.
func TestResumingAtAnyLineGivesTheSameRecords(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, user("go"), object{"type": "custom-title", "customTitle": "Mine"},
		assistant("m1", "tool_use", output(9), toolUse("t1", "Bash")), object{"type": "call-started", "toolUseId": "t1"},
		result("t1", "ok", false), object{"type": "ai-title", "aiTitle": "Theirs"}, answer("m2"), answer("m2"), system("turn_duration"))
	want := f.encode(object{"records": f.records()})
	whole, err := os.ReadFile(f.path(sessionA))
	f.check(err)
	f.check(os.Remove(f.path(sessionA)))

	var out recorder
	for line := range bytes.Lines(whole) {
		f.write(f.path(sessionA), os.O_APPEND, string(line))
		f.check(f.adapter.Read(t.Context(), f.path(sessionA), out.checkpoint, &out))
	}
	equal(t, f.encode(object{"records": out.records}), want)
	if len(out.checkpoint) > 1024 {
		t.Errorf("the checkpoint has %d bytes", len(out.checkpoint))
	}
}

func TestRecordsOutliveTheReadersBuffer(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, with(user("go"), "gitBranch", "main"), with(assistant("m1", "tool_use", with(output(9), "speed", "fast"), toolUse("t1", "Bash")), "requestId", "r1"),
		result("t1", "ok", false), answer("m2"))
	want := f.encode(object{"records": f.records()})
	f.write(f.path(sessionA), os.O_APPEND, strings.Repeat(`{"type":"filler","x":"`+strings.Repeat("x", 1000)+"\"}\n", 8000))
	equal(t, f.encode(object{"records": f.records()}), want)
}

func TestBadLinesCostOnlyThemselves(t *testing.T) {
	f := newFixture(t)
	f.write(f.path(sessionA), os.O_APPEND, "\ufeff"+strings.TrimSpace(f.encode(with(user("first"), "uuid", "u1")))+"\r\n\r\n"+
		"not json\n"+`{"type":"user","message":{"content":"torn`+"\n[1]\n"+`{"type":"assistant","message":7}`+"\n")
	f.add(sessionA, result("t1", strings.Repeat("x", 15<<20), false), user("last"))
	var out recorder
	f.check(f.adapter.Read(t.Context(), f.path(sessionA), nil, &out))
	equal(t, story(out.records, "prompt", "tool_call", "model_call"), "prompt first; tool_call succeeded; prompt last")
	equal(t, len(out.skipped), 3)
}

func BenchmarkRead(b *testing.B) {
	f := newFixture(b)
	code := strings.Repeat("if err != nil {\n\treturn fmt.Errorf(\"read: %w\", err)\n}\n", 60)
	for range 500 {
		f.add(sessionA, user("go"), assistant("m1", "tool_use", output(9), toolUse("t1", "Read")),
			with(result("t1", code, false), "toolUseResult", object{"content": code}), answer("m2"))
	}
	whole, err := os.ReadFile(f.path(sessionA))
	f.check(err)
	b.Run("adapter", func(b *testing.B) {
		b.SetBytes(int64(len(whole)))
		for b.Loop() {
			f.check(f.adapter.Read(b.Context(), f.path(sessionA), nil, &recorder{}))
		}
	})
	b.Run("baseline=encoding_json", func(b *testing.B) {
		b.SetBytes(int64(len(whole)))
		for b.Loop() {
			for line := range bytes.Lines(whole) {
				f.check(json.Unmarshal(line, new(object)))
			}
		}
	})
}
