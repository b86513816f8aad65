package logbook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

// catchUpReadingNothing fails if any file is imported.
func (r *rig) catchUpReadingNothing() {
	r.Helper()
	ingest := r.options.Ingest
	r.options.Ingest = func(context.Context, ...pipeline.Submission) error { return errors.New("it was read again") }
	r.check(r.CatchUp(r.Context()))
	r.options.Ingest = ingest
}

func TestLogsAreImportedOnceAndLeftAsTheyAre(t *testing.T) {
	r := newRig(t)
	saved := "\uFEFF" + strings.TrimSpace(strings.ReplaceAll(linesOf(story("old")), "\n", "\r\n\r\n"))
	r.write("renamed.jsonl", saved)
	r.write("x.codex_jsonl.raw.jsonl", linesOf(story("raw")))
	r.write("x.session.json", linesOf(story("snapshot")))
	r.restart()
	r.Flush(t.Context())
	r.same("events", linesOf(r.log("renamed.jsonl").Events), linesOf(story("old")))
	r.same("sessions", len(r.list()), 1)
	r.same("path", r.list()[0].AbsolutePath, filepath.Join(r.dir, "renamed.jsonl"))
	r.same("gaps", r.Gaps(), "[]")
	r.same("files", r.read("[or]*"), saved)
	r.catchUpReadingNothing()

	_, err := r.store().Prune(t.Context(), history.PruneQuery{Session: "old"})
	r.check(err)
	r.restart()
	r.same("sessions after a prune", len(r.list()), 0)
	r.write("renamed.jsonl", saved+"\n")
	r.restart()
	r.same("sessions after a change to the file", len(r.list()), 0)
}

func TestRecordedSessionIsCopiedWithItsSnapshotAndNotReadBack(t *testing.T) {
	r, events := newRig(t), story("s")
	r.add("s", events[:2]...)
	r.Flush(t.Context())
	r.same("open session", r.read("*"), linesOf(events[:2]))
	r.add("s", events[2])
	r.restart()
	r.Flush(t.Context())
	r.same("after a crash", r.read("*"), linesOf(events[:3]))
	r.add("s", events[3])
	r.same("ended session", r.read("s.jsonl*"), linesOf(events))
	r.same("snapshot", strings.Contains(r.read("s.session.json"), `"outcome": "partial"`), true)
	r.same("size", r.list()[0].SizeBytes, len(linesOf(events)))
	r.catchUpReadingNothing()

	r.check(os.Remove(filepath.Join(r.dir, "s.jsonl")))
	r.restart()
	r.Flush(t.Context())
	r.same("deleted copy", r.read("s.jsonl"), "")
}

func TestOthersFileIsKeptWhenItsSessionGrows(t *testing.T) {
	r, events := newRig(t), story("s")
	r.write("s.jsonl", linesOf(events[:3]))
	r.write("s.session.json", "{}")
	r.add("s", events[3])
	r.same("copy", r.read("s.jsonl"), linesOf(events))
	r.same("originals", r.read("*.orig"), linesOf(events[:3])+"{}")
}

func TestCopyNeverReplacesWhatHistoryLacks(t *testing.T) {
	for content, cause := range map[string]string{
		"my notes\n":                       "left as it is",
		linesOf(story("s")[:1]) + "{cut\n": "line 2",
		linesOf(story("other")):            `session "other"`,
	} {
		r := newRig(t)
		r.write("s.jsonl", content)
		r.add("s", story("s")...)
		r.same("files", r.read("*"), content)
		r.same("events", len(r.log("s").Events), 4)
		if told := fmt.Sprint(r.Diagnose()); !strings.Contains(told, cause) {
			t.Errorf("Diagnose() = %s, want %q in it", told, cause)
		}
	}
}

func TestWhatWasLeftOutIsToldAlsoAfterARestart(t *testing.T) {
	r := newRig(t)
	r.watch(event.Session{Agent: "some-agent", ID: "watched"})
	r.write("a.jsonl", "junk\n"+linesOf(story("a")))
	r.write("big.jsonl", "")
	r.check(os.Truncate(filepath.Join(r.dir, "big.jsonl"), maxFileBytes+1))
	r.write("watched.jsonl", linesOf(story("watched")))
	r.restart()
	r.restart()
	r.same("sessions", len(r.list()), 2)
	r.same("events", len(r.log("a").Events), 4)
	for _, cause := range []string{"a.jsonl: skipped 1", "big.jsonl: it is over the limit", `left out session "watched"`} {
		if told := fmt.Sprint(r.Gaps()); !strings.Contains(told, cause) {
			t.Errorf("Gaps() = %s, want %q in it", told, cause)
		}
	}
}

func TestOnlyTheOwnersSessionsAreCopiedAndOnlyIntoTheFolder(t *testing.T) {
	r := newRig(t)
	r.check(r.Append(t.Context(), owner, event.Session{Agent: event.Recorded, Tenant: "a", ID: "s"}, story("s")))
	r.add("../up", story("")...)
	r.same("logs", r.read("*.jsonl"), linesOf(story("../up")))
	r.same("its name", r.read(".._up.jsonl") != "", true)
}
