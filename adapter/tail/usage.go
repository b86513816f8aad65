package tail

import "github.com/agent-monitor-proxy/amp/bus/event"

// UsageOnly returns a sink that passes on what an adapter.UsageArchive reports:
// model calls, with consecutive sightings of one merged, and the records that
// describe root sessions.
func UsageOnly(out BatchSink) BatchSink { return usageSink{out} }

type usageSink struct{ BatchSink }

func (s usageSink) Commit(records []event.Record, checkpoint []byte) error {
	kept, call := records[:0], -1
	for _, r := range records {
		switch {
		case r.Kind == event.KindSession && r.Subagent == "":
			kept = append(kept, r)
		case r.Kind != event.KindModelCall:
		case call >= 0 && r.ID != "" && r.ID == kept[call].ID:
			kept[call] = event.Merge(kept[call], r)
		default:
			kept, call = append(kept, r), len(kept)
		}
	}
	return s.BatchSink.Commit(kept, checkpoint)
}
