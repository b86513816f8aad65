package adaptertest

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Tally adds up merged records. It decodes from JSON, so a recording can
// keep the expected one beside it.
type Tally struct {
	// Requests is the number of model calls.
	Requests int64 `json:"requests"`
	// Input is uncached input.
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
	// Reasoning is part of Output.
	Reasoning int64 `json:"reasoning"`
	ToolCalls int64 `json:"toolCalls"`
	// ToolErrors are the calls that failed, or were refused or interrupted.
	ToolErrors int64 `json:"toolErrors"`
	// UserPrompts leaves out the tasks of subagents.
	UserPrompts int64 `json:"userPrompts"`
}

// Totals reads every transcript in a home folder, and adds up the records.
// An error or a skipped line fails the test.
func Totals(t testing.TB, archive adapter.Archive, home string) Tally {
	t.Helper()
	return Count(Records(t, archive, home))
}

// Records reads every transcript in a home folder, and returns the records
// unmerged. An error or a skipped line fails the test, and so does an
// [adapter.UsageArchive] whose two readings disagree.
func Records(t testing.TB, archive adapter.Archive, home string) []event.Record {
	t.Helper()
	all := importer{archive: archive, host: NewMachine(home).Host()}
	all.catchUp(t)
	if quick, ok := all.usageImporter(); ok {
		quick.catchUp(t)
		wantSameUsage(t, quick.records, all.records)
	}
	return all.records
}

// Count merges the sightings of each fact, and adds up the facts.
func Count(records []event.Record) Tally {
	var tally Tally
	for _, r := range mergeAll(records) {
		tally.add(r)
	}
	return tally
}

func (t *Tally) add(r event.Record) {
	switch r.Kind {
	case event.KindModelCall:
		t.Requests++
		if r.Call != nil && r.Call.Tokens != nil {
			used := r.Call.Tokens
			t.Input += used.Input
			t.Output += used.Output
			t.CacheRead += used.CacheRead
			t.CacheWrite += used.CacheWrite
			t.Reasoning += used.Reasoning
		}
	case event.KindToolCall:
		t.ToolCalls++
		if r.Outcome != "" && r.Outcome != event.Succeeded {
			t.ToolErrors++
		}
	case event.KindPrompt:
		if r.Subagent == "" {
			t.UserPrompts++
		}
	}
}

// mergeAll returns each fact that has a key once, in the order of first sighting.
func mergeAll(records []event.Record) []event.Record {
	responseOf := map[event.Key]event.Key{}
	for _, r := range records {
		if request, ok := r.RequestKey(); ok && r.ID != "" {
			responseOf[request], _ = r.Key()
		}
	}
	var facts []event.Record
	index := map[event.Key]int{}
	for _, r := range records {
		key, ok := r.Key()
		if !ok {
			if key, ok = r.RequestKey(); !ok {
				continue
			}
			if response, known := responseOf[key]; known {
				key = response
			}
		}
		i, seen := index[key]
		if !seen {
			i, index[key] = len(facts), len(facts)
			facts = append(facts, r)
		}
		facts[i] = event.Merge(facts[i], r)
	}
	return facts
}

// An importer reads an archive as history does: each time from the
// checkpoints of the time before.
type importer struct {
	archive     adapter.Archive
	host        adapter.Host
	records     []event.Record
	checkpoints map[string][]byte
}

func (i *importer) catchUp(t testing.TB) {
	t.Helper()
	transcripts, err := i.archive.Transcripts(t.Context(), i.host)
	if err != nil {
		t.Fatalf("Transcripts: %v", err)
	}
	for _, transcript := range transcripts {
		i.read(t, transcript.Path)
	}
}

func (i *importer) read(t testing.TB, path string) {
	t.Helper()
	if i.checkpoints == nil {
		i.checkpoints = map[string][]byte{}
	}
	if err := i.archive.Read(t.Context(), path, i.checkpoints[path], batchSink{t, i, path}); err != nil {
		t.Fatalf("Read: %v", err)
	}
}

type batchSink struct {
	t    testing.TB
	into *importer
	path string
}

func (s batchSink) Commit(records []event.Record, checkpoint []byte) error {
	s.into.records = append(s.into.records, records...)
	s.into.checkpoints[s.path] = checkpoint
	return nil
}

func (s batchSink) Skip(path string, err error) { s.t.Errorf("Read skipped part of %s: %v", path, err) }
