package pipeline

import "github.com/agent-monitor-proxy/amp/bus/event"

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
