package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestArchivingOrCompressingARolloutChangesNoRecord(t *testing.T) {
	text := []byte(strings.Join([]string{
		meta("t", `,"git":{"branch":"fix"}`), said("hi"), called("c", "tool", ""), count(100, 100), returned("c", "ok"), count(200, 100), "",
	}, "\n"))
	packer, err := zstd.NewWriter(nil)
	must(t, err)
	read := func(name string, content []byte) []event.Record {
		home := t.TempDir()
		path := filepath.Join(home, ".codex", name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, content, 0o600))
		return adaptertest.Records(t, New(Options{}), home)
	}
	want := read("sessions/2026/01/02/rollout-t.jsonl", text)
	equal(t, "totals", adaptertest.Count(want), adaptertest.Tally{Requests: 2, Input: 200, ToolCalls: 1, UserPrompts: 1})
	equal(t, "branch", facts(want, event.KindModelCall)[0].Call.Branch, "fix")
	equal(t, "archived", read("archived_sessions/rollout-t.jsonl", text), want)
	equal(t, "compressed", read("sessions/2026/01/02/rollout-t.jsonl.zst", packer.EncodeAll(text, nil)), want)
}

func TestPastSessionsHaveTheirTitles(t *testing.T) {
	home := t.TempDir()
	appendLines(t, filepath.Join(home, ".codex", titlesFile), `{"id":"t","thread_name":"Fix","updated_at":"2026-01-02T03:04:05Z"}`, `{}`)
	equal(t, "records", adaptertest.Records(t, New(Options{}), home), []event.Record{{
		Kind: event.KindSession, Session: session("t"), Source: event.SourceFile,
		Start: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Info: &event.SessionInfo{Title: "Fix"},
	}})
}

func TestASubagentsTaskIsNoPersonsPrompt(t *testing.T) {
	for _, source := range []string{childOf("parent"), `,"parent_thread_id":"parent"`, `,"source":{"subagent":"review"}`, `,"source":{"internal":"memory"}`} {
		records := parse(t, meta("t", source), said("task"))
		equal(t, source, len(facts(records, event.KindPrompt)), 1)
		equal(t, source, adaptertest.Count(records), adaptertest.Tally{})
	}
}
