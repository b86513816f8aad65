package qwencode

import (
	"context"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// Transcripts implements [adapter.Archive].
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	return follow.Transcripts(ctx, a.finder.stores(host, ""), isTranscript)
}

// Read implements [adapter.Archive].
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.Import(ctx, path, checkpoint, func() tail.Parser { return newParser(path) }, out)
}

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 3 }

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(_ context.Context, host adapter.Host) []adapter.Finding {
	return a.Findings(a.finder.stores(host, ""))
}
