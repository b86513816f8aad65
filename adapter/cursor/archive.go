package cursor

import (
	"cmp"
	"context"
	"database/sql"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// A listing has the conversations that had a transcript when they were last listed.
type listing struct{ sessions sync.Map }

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 1 }

// Transcripts implements [adapter.Archive].
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	transcripts, err := follow.Transcripts(ctx, follow.Under(a.options.roots(host), "projects"), isTranscript)
	for _, transcript := range transcripts {
		a.listed.sessions.Store(placeOf(transcript.Path).session, true)
	}
	return append(transcripts, a.options.stores(host)...), err
}

// Read implements [adapter.Archive].
func (a *Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	if filepath.Base(path) == storeName {
		return a.importStore(ctx, path, checkpoint, out)
	}
	return tail.Import(ctx, path, checkpoint, func() tail.Parser { return newParser(path) }, out)
}

// importStore reads each conversation in a snapshot of its own. Its checkpoint is
// the time of the last change that it has seen.
func (a *Adapter) importStore(ctx context.Context, store string, checkpoint []byte, out adapter.BatchSink) error {
	seen, _ := strconv.ParseInt(string(checkpoint), 10, 64) // Zero reads all.
	since := time.UnixMilli(seen).Add(-longestTurn)
	headers, err := readHeaders(ctx, store, since)
	if err != nil || seen == 0 {
		// An older IDE has no headers, and a newer one none for its oldest conversations.
		if headers, err = withUnlisted(ctx, store, headers); err != nil {
			return err
		}
	}
	for _, h := range headers {
		var records []event.Record
		var updated time.Time
		err := livedb.Read(ctx, store, func(tx *sql.Tx) (err error) {
			records, updated, err = a.readConversation(ctx, tx, h, since)
			return err
		})
		if err == nil && len(records) > 0 {
			err = out.Commit(records, checkpoint)
		}
		if err != nil {
			return err
		}
		seen = max(seen, min(updated.UnixMilli(), time.Now().UnixMilli()))
	}
	return out.Commit(nil, strconv.AppendInt(nil, seen, 10))
}

func withUnlisted(ctx context.Context, store string, headers []header) ([]header, error) {
	listed := map[string]bool{}
	for _, h := range headers {
		listed[h.id] = true
	}
	ids, err := readIDs(ctx, store)
	for _, id := range ids {
		if !listed[id] {
			headers = append(headers, header{id: id})
		}
	}
	return headers, err
}

// readConversation only describes a conversation that has a transcript.
func (a *Adapter) readConversation(ctx context.Context, tx *sql.Tx, listed header, since time.Time) ([]event.Record, time.Time, error) {
	data, err := queryValue(ctx, tx, composerPrefix+listed.id)
	h := parseHeader(listed.id, data)
	h.info.Project, h.info.Title = cmp.Or(listed.info.Project, h.info.Project), cmp.Or(listed.info.Title, h.info.Title)
	updated, t := timing.Latest(h.updated, listed.updated), h.teller()
	if err != nil || updated.Before(since) {
		return nil, updated, err
	}
	about := []event.Record{t.describe(&h.info)}
	if _, transcribed := a.listed.sessions.Load(t.Session); transcribed {
		return about, updated, nil
	}
	records, _, err := readBubbles(ctx, tx, h.id, data, bookmark{})
	if len(records) == 0 {
		return nil, updated, err
	}
	return append(about, records...), updated, nil
}
