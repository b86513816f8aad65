package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard/loop"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// With privacy.store "full", history keeps this many characters of each text.
const (
	storedTextRunes   = 1 << 20
	storedInputRunes  = 64 << 10
	storedOutputRunes = 2000
)

// ForStore returns records as history may keep them under a privacy.store of
// "full", "preview" or "none": redacted and cut. Statuses and quota readings
// are of the moment, and are left out.
func ForStore(records []event.Record, privacy string) []event.Record {
	var p previewer
	switch privacy {
	case "full":
		p = previewer{text: storedTextRunes, input: storedInputRunes, output: storedOutputRunes, keepAttrs: true}
	case "preview":
		p = shortPreviews
	}
	kept := make([]event.Record, 0, len(records))
	for _, r := range records {
		if r.Kind != event.KindStatus && r.Kind != event.KindQuota {
			r.Replay = false
			kept = append(kept, p.record(r))
		}
	}
	return kept
}

// History takes what is to be stored. Only Write blocks.
type History interface {
	// Write is Keep that returns once the records are on disk.
	Write(ctx context.Context, records []event.Record) error
	// Keep takes records that have been through [ForStore].
	Keep(records []event.Record)
	// Touch says that an agent's transcripts have grown.
	Touch(agent string)
}

// A sighting is a record on its way through the pipeline: the preview, which
// the pipeline completes, and the whole as it was given.
type sighting struct {
	event.Record
	whole *event.Record
	// print is of a tool call's whole text, for the guard.
	print      loop.Print
	unverified bool
}

func (p *Pipeline) sightings(records []event.Record) []sighting {
	sightings := make([]sighting, len(records))
	for i := range records {
		sightings[i] = sighting{Record: p.preview.record(records[i]), whole: &records[i]}
		if r := records[i]; r.Kind == event.KindToolCall && (r.Time().IsZero() || !timing.Predates(r.Time(), p.startedAt)) {
			sightings[i].print = loop.PrintOf(r)
		}
	}
	return sightings
}

// keepWatched stores what a watcher emitted. History imports an archived
// agent's files by itself, with checkpoints, and only needs to hear of them.
func (p *Pipeline) keepWatched(s *stream, sightings []sighting) {
	if p.history == nil {
		return
	}
	if slices.Contains(p.archived, s.agent) {
		// History finds by itself what was written before amp started.
		if slices.ContainsFunc(sightings, func(r sighting) bool { return r.Kind != event.KindSession && !timing.Predates(r.Time(), p.startedAt) }) {
			p.history.Touch(s.agent)
		}
		sightings = slices.DeleteFunc(sightings, func(r sighting) bool { return r.Call == nil || !r.Call.Superseded })
	}
	p.keep(sightings, s.nameless)
}

// keep stores completed sightings. Those with no session get the id nameless.
func (p *Pipeline) keep(sightings []sighting, nameless string) {
	if p.history == nil {
		return
	}
	records := make([]event.Record, len(sightings))
	for i, completed := range sightings {
		r := *completed.whole
		r.Session, r.Start, r.Call = completed.Session, completed.Start, completed.Call
		r.Session.ID = cmp.Or(r.Session.ID, nameless)
		records[i] = r
	}
	if records = ForStore(records, p.privacy); len(records) > 0 {
		p.history.Keep(records)
	}
}
