package history

import (
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// exportPage is how many records an export holds at a time.
const exportPage = 500

// errPageFull ends a walk over rows early.
var errPageFull = errors.New("the page is full")

// A TimelinePage is records in time order. Next is empty on the last page.
type TimelinePage struct {
	Records []TimelineRecord `json:"records"`
	Next    string           `json:"next,omitempty"`
}

// A TimelineRecord is a record and, for a model call with a price, its cost.
type TimelineRecord struct {
	event.Record
	CostUSD *float64 `json:"costUsd,omitempty"`
}

// A place is a record's position in time order. The zero place is before all.
type place struct{ at, id int64 }

func (p place) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "record %d %d", p.at, p.id))
}

func parsePlace(cursor string) (p place, err error) {
	if cursor == "" {
		return p, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil {
		_, err = fmt.Sscanf(string(text), "record %d %d", &p.at, &p.id)
	}
	if err != nil || p.cursor() != cursor {
		return p, fmt.Errorf("%w: cursor is not the next of an earlier page", ErrBadQuery)
	}
	return p, nil
}

// Timeline returns the records that count for a session and its subagents,
// from after cursor. A page of large records has fewer than limit, which is 0 for any number.
func (s *Store) Timeline(ctx context.Context, session Session, cursor string, limit int) (TimelinePage, error) {
	after, err := parsePlace(cursor)
	if err != nil {
		return TimelinePage{}, err
	}
	records, next, err := s.recordsAfter(ctx, session.row, Filter{}, after, limit)
	page := TimelinePage{Records: make([]TimelineRecord, len(records))}
	for i, r := range records {
		page.Records[i].Record = r.Record
		if r.cost != nil {
			page.Records[i].CostUSD = new(r.cost.USD())
		}
	}
	if next != nil {
		page.Next = next.cursor()
	}
	return page, failed("read a timeline", err)
}

// recordsAfter reads one page of a session's records within f's times. What
// describes the session is always included. next is nil on the last page.
func (s *Store) recordsAfter(ctx context.Context, session int64, f Filter, after place, limit int) (records []storedRecord, next *place, err error) {
	since, until := f.span()
	size := 0
	err = s.walkRows(ctx, "SELECT "+recordColumns+", octet_length(r.body) FROM "+recordTables+`
		WHERE r.session = ? AND (r.at, r.id) > (?, ?) AND r.hidden = 0 AND (r.kind = 'session' OR r.at >= ? AND r.at < ?)
		ORDER BY r.at, r.id`, []any{session, after.at, after.id, since, until}, func(rows *sql.Rows) error {
		if limit > 0 && len(records) == limit || size >= stepBytes {
			next = &after
			return errPageFull
		}
		var length int
		r, err := scanRecord(rows, &length)
		records, size, after = append(records, r), size+length, place{r.at, r.id}
		return err
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return records, next, err
}

// Export yields the records that count, session by session and each in time
// order. It holds no transaction while it yields, so a slow consumer costs
// nothing. An error is the last thing yielded.
func (s *Store) Export(ctx context.Context, f Filter) iter.Seq2[event.Record, error] {
	return func(yield func(event.Record, error) bool) {
		if err := s.export(ctx, f, func(r event.Record) bool { return yield(r, nil) }); err != nil {
			yield(event.Record{}, failed("export", err))
		}
	}
}

func (s *Store) export(ctx context.Context, f Filter, yield func(event.Record) bool) error {
	for session := int64(0); ; {
		var err error
		if session, err = s.sessionAfter(ctx, f, session); errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		for next := new(place); next != nil; {
			var records []storedRecord
			if records, next, err = s.recordsAfter(ctx, session, f, *next, exportPage); err != nil {
				return err
			}
			for _, r := range records {
				if !yield(r.Record) {
					return nil
				}
			}
		}
	}
}

// sessionAfter returns the next row of sessions that has records for f.
func (s *Store) sessionAfter(ctx context.Context, f Filter, after int64) (session int64, err error) {
	c := f.onWholeSessions()
	since, until := f.span()
	c.and("s.id > ? AND EXISTS (SELECT 1 FROM records r WHERE r.session = s.id AND r.at >= ? AND r.at < ? AND r.hidden = 0)", after, since, until)
	err = s.reader.QueryRowContext(ctx, "SELECT s.id FROM sessions s WHERE "+c.sql()+" ORDER BY s.id LIMIT 1", c.args...).Scan(&session)
	return session, err
}

// onWholeSessions adds to onSessions that s has used the model and the branch.
// A prompt or a command has neither of its own.
func (f Filter) onWholeSessions() clause {
	c := f.onSessions()
	if f.Model != "" {
		c.and("s.id IN (SELECT session FROM rollups WHERE model = ?)", f.Model)
	}
	if f.Branch != "" {
		c.and("(s.branch = ? OR s.id IN (SELECT session FROM rollups WHERE branch = ?))", f.Branch, f.Branch)
	}
	return c
}
