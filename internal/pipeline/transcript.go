package pipeline

import (
	"context"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// StoreTranscript stores what an agent's parser read from a copy of its file, and
// shows nothing live. The records keep their sessions and source, and so the keys
// that an import of the file itself gives them.
func (p *Pipeline) StoreTranscript(ctx context.Context, records []event.Record) error {
	if p.history == nil {
		return nil
	}
	return p.history.Write(ctx, ForStore(records, p.privacy))
}
