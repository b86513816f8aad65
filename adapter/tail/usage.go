package tail

import (
	"context"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ImportUsage is [Import] for an adapter.UsageArchive. It keeps only model
// calls, with consecutive sightings of one merged, and the records that
// describe root sessions.
func ImportUsage(ctx context.Context, path string, checkpoint []byte, newParser func() Parser, out adapter.BatchSink) error {
	job := importer{out: out, newParser: newParser, reader: reader{keep: keepUsage}}
	return job.run(ctx, path, checkpoint)
}

func keepUsage(records []event.Record, known int) []event.Record {
	kept := records[:known]
	for i := known; i < len(records); i++ {
		switch r, last := &records[i], len(kept)-1; {
		case r.Kind == event.KindModelCall && r.ID != "" && last >= 0 && kept[last].Kind == r.Kind && kept[last].ID == r.ID:
			kept[last] = event.Merge(kept[last], *r)
		case r.Kind == event.KindModelCall, r.Kind == event.KindSession && r.Subagent == "":
			kept = append(kept, *r)
		}
	}
	return kept
}
