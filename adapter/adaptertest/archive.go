package adaptertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func (r *rig) newImporter() *importer {
	r.Helper()
	archive, ok := r.adapter.(adapter.Archive)
	if !ok {
		r.Skipf("the adapter is no adapter.Archive")
	}
	return &importer{archive: archive, host: r.host}
}

func (r *rig) importAll() *importer {
	r.Helper()
	all := r.newImporter()
	all.catchUp(r)
	return all
}

func checkArchiveEqualsWatch(r *rig) {
	past := r.newImporter()
	agent, watched := r.watchTurn()
	r.step(agent.Exit())
	past.catchUp(r)
	r.wantSameFacts("Read", past.records, "Watch", watched)
}

func checkResumeAfterSteps(r *rig) {
	resumed := r.newImporter()
	agent := r.start()
	resumed.catchUp(r)
	want := r.finishTurn(agent, func(event.State) { resumed.catchUp(r) })
	whole := r.importAll().records
	if got := Count(whole); got != want {
		r.Errorf("the archive adds up to %+v, want %+v", got, want)
	}
	r.wantSameFacts("a resumed read", resumed.records, "a whole read", whole)

	resumed.records = nil
	resumed.catchUp(r)
	if Count(resumed.records) == want {
		r.Errorf("Read from the last checkpoint gave the whole session again")
	}
}

// checkResumeAtLines stops an import at the end and in the middle of each line.
func checkResumeAtLines(r *rig) {
	r.playTurn()
	cuts := 0
	for path := range r.importAll().checkpoints {
		content, err := os.ReadFile(path)
		if err != nil || !isJSONLines(content) {
			continue
		}
		whole := r.newImporter()
		whole.read(r, path)
		start := 0
		for line := range bytes.Lines(content) {
			for _, cut := range []int{start + len(line)/2, start + len(line) - 1, start + len(line)} {
				resumed := r.newImporter()
				r.must(os.Truncate(path, int64(cut)))
				resumed.read(r, path)
				r.must(appendTo(path, content[cut:]))
				resumed.read(r, path)
				r.wantSameFacts("a read resumed in line "+string(line), resumed.records, "a whole read", whole.records)
				cuts++
			}
			start += len(line)
		}
	}
	if cuts == 0 {
		r.Skipf("no transcript is a file of JSON lines")
	}
}

func isJSONLines(content []byte) bool {
	for line := range bytes.Lines(content) {
		if !json.Valid(line) {
			return false
		}
	}
	return bytes.Count(content, []byte("\n")) > 1
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func checkUnfitCheckpoint(r *rig) {
	r.playTurn()
	again := r.importAll()
	whole := again.records
	again.records = nil
	for path := range again.checkpoints {
		again.checkpoints[path] = []byte("not a checkpoint")
	}
	again.catchUp(r)
	r.wantSameFacts("a read from an unfit checkpoint", again.records, "a whole read", whole)
}

func (r *rig) wantSameFacts(gotName string, got []event.Record, wantName string, want []event.Record) {
	r.Helper()
	gotFacts, wantFacts := r.facts(got), r.facts(want)
	extra, missing := without(gotFacts, wantFacts), without(wantFacts, gotFacts)
	if len(extra)+len(missing) > 0 {
		r.Fatalf("only from %s:\n%s\nonly from %s:\n%s", gotName, extra, wantName, missing)
	}
}

// facts gives each merged fact as text, without what depends on how it was read.
func (r *rig) facts(records []event.Record) []string {
	records = slices.Clone(records)
	for i := range records {
		records[i].Session.Agent = r.adapter.Identity().Type
		records[i].Source, records[i].Replay = 0, false
		if r.subject.NoTimes {
			records[i].Start, records[i].End = time.Time{}, time.Time{}
		}
	}
	var facts []string
	for _, fact := range mergeAll(records) {
		facts = append(facts, show(fact))
	}
	return facts
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(others, s) })
}

func show(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
