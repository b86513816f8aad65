package history

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// noParser is the parser version of a row that no import has read.
const noParser = -1

// An origin is the file and the parser version that a sighting is from.
type origin struct {
	file   int64
	parser int
}

// A row is one fact while a transaction works on it.
type row struct {
	key
	parts
	// id is 0 until the row is stored.
	id int64
	// file and parser tell where Filed is from.
	file   int64
	parser int
	// absorbed marks a call with no response id that has joined one that has.
	absorbed bool
	// pruned marks a row that pruning has emptied.
	pruned bool
	// reportedAt is when this transaction took a program's report of it, if it did.
	reportedAt time.Time
	// latest is the last sighting that this transaction took, and latestBody its body, if that is known.
	latest     *event.Record
	latestBody string
	// stored is the row as the database has it, if it does.
	stored *snapshot
}

// parts are the sightings of a fact, merged only as far as never needs undoing.
type parts struct {
	// Filed is what imports read, which a mended parser replaces.
	Filed *event.Record `json:"filed,omitempty"`
	// Live is all other sightings, which cannot be had again.
	Live *event.Record `json:"live,omitempty"`
	// Forwarded is the latest that each host has sent, which its next replaces.
	Forwarded map[string]*event.Record `json:"forwarded,omitempty"`
	// Requests is the sorted hashes of the request ids of a call with a response id.
	Requests []int64 `json:"requests,omitempty"`
	// Joined is the calls with no response id that this one stands for, by request.
	Joined map[int64]event.Record `json:"joined,omitempty"`
}

type snapshot struct {
	columns
	record   event.Record
	requests []int64
}

// columns are those of the records table that can change.
type columns struct {
	session, at int64
	hidden      int
	cost        sql.NullInt64
	file        int64
	parser      int
	body        string
	parts       sql.NullString
}

// add merges in a sighting, which an import read from a file or else came live.
func (r *row) add(sighting *event.Record, from origin) {
	r.noteRequest(*sighting)
	if from.parser == noParser {
		r.Live = merge(r.Live, sighting)
		if sighting.Source&event.SourceReport != 0 {
			r.reportedAt = time.Now()
		}
		return
	}
	// An original replaces its copies, which bear a fork's times, and a newer parser's reading an older one's.
	switch {
	case r.Filed != nil && r.Filed.Copied == sighting.Copied && from.parser == r.parser:
		r.Filed = merge(r.Filed, sighting)
	case r.Filed == nil, r.Filed.Copied && !sighting.Copied,
		r.Filed.Copied == sighting.Copied && from.parser > r.parser:
		r.Filed, r.file, r.parser = sighting, from.file, from.parser
	}
}

func (r *row) noteRequest(sighting event.Record) {
	if r.scope != callScope {
		return
	}
	if request, ok := requestHash(sighting); ok {
		if i, found := slices.BinarySearch(r.Requests, request); !found {
			r.Requests = slices.Insert(slices.Clip(r.Requests), i, request)
		}
	}
}

// own returns the row's own sightings as one, or nil if none is left.
// The session is the file's, since the proxy may only have inferred one, and a trace is only a view of it.
func (r *row) own() *event.Record {
	own := merge(r.Filed, r.Live)
	if r.Filed != nil && r.Live != nil && !r.Filed.Copied && r.Live.Source != 0 && r.Live.Source&^(event.SourceProxy|event.SourceReport) == 0 {
		own.Session = r.Filed.Session
	}
	for _, forwarded := range r.Forwarded {
		own = merge(own, forwarded)
	}
	return own
}

// whole is own with the calls that have joined it.
func (r *row) whole() *event.Record {
	whole := r.own()
	if whole == nil {
		return nil
	}
	for joined := range maps.Values(r.Joined) {
		whole = merge(whole, &joined)
	}
	return whole
}

// plain reports whether the body and the parser column tell all the parts.
func (r *row) plain() bool {
	return (r.Filed == nil || r.Live == nil) && len(r.Joined) == 0 && r.forwardedPlainly() &&
		(len(r.Requests) == 0 || (len(r.Requests) == 1 && r.own().Call.RequestID != ""))
}

// merge is [event.Merge] of sightings that may be missing. Session facts with
// one key have the same Info, which it keeps.
func merge(a, b *event.Record) *event.Record {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	merged := event.Merge(*a, *b)
	merged.Info = a.Info
	return &merged
}

const selectRows = `SELECT r.id, r.scope, r.hash, r.session, r.at, r.hidden, r.cost, r.file, r.parser, r.body, r.parts FROM records r `

// load brings the rows that a clause selects into the transaction, and returns
// them. A row that it has already keeps what has been done to it.
func (t *transaction) load(clause string, args ...any) (loaded []*row, err error) {
	var fresh []*row
	err = eachRow(t.ctx, t.tx, selectRows+clause, args, func(rows *sql.Rows) error {
		r, was := &row{}, &snapshot{}
		err := rows.Scan(&r.id, &r.scope, &r.hash, &was.session, &was.at, &was.hidden, &was.cost, &was.file, &was.parser, &was.body, &was.parts)
		if known := t.rows[r.key]; known != nil {
			r = known
		} else {
			r.stored, r.file, r.parser = was, was.file, was.parser
			fresh = append(fresh, r)
		}
		loaded = append(loaded, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, r := range fresh {
		if err := t.restore(r); err != nil {
			return nil, err
		}
		t.adopt(r)
	}
	return loaded, nil
}

// restore decodes what load has scanned.
func (t *transaction) restore(r *row) error {
	was := r.stored
	session, err := t.sessionByID(was.session)
	if err != nil {
		return err
	}
	if err := decode([]byte(was.body), &was.record); err != nil {
		return err
	}
	was.record.Session = session.Session
	switch {
	case was.parts.Valid:
		err = decode([]byte(was.parts.String), &r.parts)
	case r.parser == noParser && session.Host != "":
		r.forward(session.Host, &was.record)
	case r.parser == noParser:
		r.Live = &was.record
		r.noteRequest(was.record)
	default:
		r.Filed = &was.record
		r.noteRequest(was.record)
	}
	was.requests = r.Requests
	return err
}

func (t *transaction) adopt(r *row) {
	t.rows[r.key] = r
	t.order = append(t.order, r)
}

// loadKeys loads the rows of a scope that have one of the hashes.
func (t *transaction) loadKeys(scope int64, hashes []int64) error {
	for list := range numberLists(hashes) {
		if _, err := t.load("WHERE r.scope = ? AND r.hash IN "+list, scope); err != nil {
			return err
		}
	}
	return nil
}
