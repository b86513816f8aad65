package cursor

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// storePace is the least time between two looks at the store for one conversation.
const storePace = 250 * time.Millisecond

// A transcriptReader follows a transcript and those of its subagents.
type transcriptReader struct {
	follow.Logs
	session   follow.Session
	news      *news
	subagents []string
}

func newTranscriptReader(s follow.Session, n *news) *transcriptReader {
	r := &transcriptReader{session: s, news: n}
	r.Logs = follow.Logs{List: r.list, NewParser: newParser}
	return r
}

func (r *transcriptReader) list() (files, folders []string) {
	folder := filepath.Join(placeOf(r.session.Path).folder, r.session.ID, subagentsName)
	entries, _ := follow.Entries(folder) // The root agent is still worth following.
	r.subagents = nil
	for _, entry := range slices.Backward(entries) {
		if path := filepath.Join(folder, entry.Name()); isTranscript(path) {
			r.subagents = append(r.subagents, path)
		}
	}
	return append([]string{r.session.Path}, r.subagents...), []string{folder}
}

func (r *transcriptReader) Read(ctx context.Context, out tail.Sink) error {
	return r.news.during(r.session, out, func() error {
		if err := r.Logs.Read(ctx, r.news); err != nil || !r.news.moved || !r.ended() {
			return err
		}
		// A subagent's file need not say that it has ended.
		for _, path := range r.subagents {
			if p, ok := r.Parser(path).(*parser); ok && !p.Ended {
				r.news.Emit(p.status(event.Status{State: event.Idle}))
			}
		}
		return nil
	})
}

func (r *transcriptReader) ended() bool {
	p, ok := r.Parser(r.session.Path).(*parser)
	return ok && p.Ended
}

// An ideReader follows one conversation of the IDE: its header in the store, and
// its messages in the transcript or, while there is none, in the store.
type ideReader struct {
	session    follow.Session
	roots      []string
	news       news
	transcript *transcriptReader

	// file is the store as it was at lookedAt. owed says that a look was put off.
	file     adapter.Transcript
	lookedAt time.Time
	owed     bool
	header   header
	bookmark bookmark
	ended    bool
	told     event.Reason
}

func (r *ideReader) Paths() []string {
	if r.transcript == nil {
		return livedb.Paths(r.session.Path)
	}
	return append(livedb.Paths(r.session.Path), r.transcript.Paths()...)
}

func (r *ideReader) Read(ctx context.Context, out tail.Sink) error {
	first := r.lookedAt.IsZero()
	records, err := r.look(ctx, out)
	if err != nil {
		return err
	}
	if r.transcript != nil {
		err = r.transcript.Read(ctx, out)
		r.ended = r.transcript.ended()
	} else {
		err = r.news.during(r.session, out, func() error { r.news.Emit(records...); return nil })
	}
	at := time.Now()
	if first {
		at = r.session.Modified
	}
	r.tellWait(at, out)
	return err
}

// Settle implements [follow.Settler].
func (r *ideReader) Settle(tail.Sink, bool) time.Duration {
	if r.owed {
		return storePace
	}
	return 0
}

// look reads the store if it has changed, and returns the messages that it tells.
func (r *ideReader) look(ctx context.Context, out tail.Sink) (records []event.Record, err error) {
	file, err := livedb.Stat(r.session.Path)
	r.owed = file != r.file && time.Since(r.lookedAt) < storePace
	if err != nil || file == r.file || r.owed {
		r.findTranscript(r.header)
		return nil, err
	}
	var h header
	var mark bookmark
	err = livedb.Read(ctx, r.session.Path, func(tx *sql.Tx) (err error) {
		h, records, mark, err = r.query(ctx, tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if h.info != r.header.info {
		t := teller{Session: r.session.ID, At: h.updated}
		out.Emit(t.describe(new(h.info)))
	}
	r.file, r.lookedAt, r.header, r.bookmark = file, time.Now(), h, mark
	r.ended = endsTurn(records)
	// The last reply may still be growing.
	if last := len(records) - 1; last >= 0 && records[last].Kind == event.KindReply {
		records = records[:last]
	}
	return records, nil
}

func (r *ideReader) query(ctx context.Context, tx *sql.Tx) (header, []event.Record, bookmark, error) {
	headers, err := queryHeaders(ctx, tx, "composerId = ?", r.session.ID)
	if err != nil || len(headers) == 0 {
		return r.header, nil, r.bookmark, err
	}
	h := headers[0]
	h.info.Model = r.header.info.Model
	if r.findTranscript(h); r.transcript != nil && h.updated.Equal(r.header.updated) {
		return h, nil, r.bookmark, nil
	}
	data, err := queryValue(ctx, tx, composerPrefix+h.id)
	h.info.Model = parseHeader(h.id, data).info.Model
	if err != nil || r.transcript != nil {
		return h, nil, r.bookmark, err
	}
	records, mark, err := readBubbles(ctx, tx, h.id, data, r.bookmark)
	return h, records, mark, err
}

func (r *ideReader) findTranscript(h header) {
	if r.transcript != nil {
		return
	}
	if s, found := findTranscript(h.id, transcriptFolders(r.roots, h.info.Project)...); found {
		r.transcript = newTranscriptReader(s, &r.news)
	}
}

// tellWait reports the header's flags as a guess, since they can be stale. Progress
// ends a wait, so one for permission is told again after it.
func (r *ideReader) tellWait(at time.Time, out tail.Sink) {
	wait := r.header.wait
	if wait == r.told && (wait != event.ReasonPermission || !r.news.moved || r.ended) {
		return
	}
	status := event.Status{State: event.Waiting, Reason: wait, Basis: event.Guessed}
	if wait == "" && r.ended {
		status = event.Status{State: event.Idle}
	} else if wait == "" {
		status = event.Status{State: event.Thinking}
	}
	r.told = wait
	t := teller{Session: r.session.ID, At: at}
	out.Emit(t.status(status))
}
