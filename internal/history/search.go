package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A SearchQuery looks for Text in prompts, replies, commands and notes.
type SearchQuery struct {
	Filter
	// Text is words and quoted phrases, of which a hit has all.
	Text string
	// Kind is empty for any.
	Kind event.Kind
	// Limit is 0 for all.
	Limit  int
	Cursor string
}

// A SearchPage is hits, newest first. Next is empty on the last page.
type SearchPage struct {
	Hits []Hit  `json:"hits"`
	Next string `json:"next,omitempty"`
}

// A Hit is one record that a search found.
type Hit struct {
	Session     string       `json:"session"`
	SessionUUID string       `json:"sessionUuid"`
	Subagent    string       `json:"subagent,omitempty"`
	Agent       string       `json:"agent"`
	Host        string       `json:"host,omitempty"`
	Project     string       `json:"project"`
	Time        event.Millis `json:"time"`
	Kind        event.Kind   `json:"kind"`
	// ID is the record's, and Name the tool's or the note's.
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Snippet is one line of plain text, and Matches its parts that matched, in order.
	Snippet string  `json:"snippet"`
	Matches []Match `json:"matches"`
}

// A Match is []rune(snippet)[Start:End].
type Match struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Search finds records among those that [Store.Index] has reached.
//
// The index only names the records that have the query's words. Their text
// decides, so that punctuation and the order of words count too.
func (s *Store) Search(ctx context.Context, q SearchQuery) (SearchPage, error) {
	page, terms := SearchPage{Hits: []Hit{}}, parseTerms(q.Text)
	where, err := q.candidates()
	if err != nil || len(terms) == 0 {
		return page, err
	}
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		// Bodies are read apart, so that only ids are sorted.
		read, err := tx.PrepareContext(ctx, "SELECT r.kind, s.name, s.uuid, s.agent, s.host, s.project, r.body FROM "+recordTables+" WHERE r.id = ?")
		if err != nil {
			return err
		}
		defer func() { _ = read.Close() }()
		var last place
		visit := func(here place) error {
			hit, found, err := readHit(context.WithoutCancel(ctx), read, here, terms)
			if !found {
				return err
			}
			if q.Limit > 0 && len(page.Hits) == q.Limit {
				page.Next = last.cursor()
				return errPageFull
			}
			page.Hits, last = append(page.Hits, hit), here
			return nil
		}
		switch words := indexQuery(terms); {
		case words == "":
		case s.postgres != nil:
			return eachVectorCandidate(ctx, tx, where, vectorQuery(terms), q.Limit, visit)
		default:
			where.and("r.id IN (SELECT rowid FROM search WHERE search MATCH ?)", words)
		}
		return eachCandidate(ctx, tx, where, q.Limit, visit)
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, failed("search", err)
}

// candidates returns the conditions on recordTables that SQL can check, the words aside.
func (q SearchQuery) candidates() (clause, error) {
	c := q.onWholeSessions()
	since, until := q.span()
	c.and(searchable+" AND r.hidden = 0 AND r.at >= ? AND r.at < ?", since, until)
	if q.Kind != "" {
		c.and("r.kind = ?", string(q.Kind))
	}
	if q.Cursor == "" {
		return c, nil
	}
	last, err := parsePlace(q.Cursor)
	c.and("(r.at, r.id) < (?, ?)", last.at, last.id)
	return c, err
}

// eachCandidate visits places, newest first. It reads them in growing pieces,
// since a page seldom needs many more than its hits, and visit has queries of its own.
func eachCandidate(ctx context.Context, tx *sql.Tx, where clause, hits int, visit func(place) error) error {
	const largestPiece = 1 << 20
	query := "SELECT r.at, r.id FROM " + recordTables + " WHERE " + where.sql() + " ORDER BY r.at DESC, r.id DESC LIMIT ? OFFSET ?"
	for size, seen := 256+4*min(cmp.Or(max(hits, 0), largestPiece), largestPiece/4), 0; ; size = min(16*size, largestPiece) {
		var piece []place
		err := eachRow(ctx, tx, query, append(slices.Clip(where.args), size, seen), func(rows *sql.Rows) error {
			piece = append(piece, place{})
			return rows.Scan(&piece[len(piece)-1].at, &piece[len(piece)-1].id)
		})
		for i := 0; err == nil && i < len(piece); i++ {
			err = visit(piece[i])
		}
		if seen += size; err != nil || len(piece) < size {
			return err
		}
	}
}

func readHit(ctx context.Context, read *sql.Stmt, p place, terms []term) (hit Hit, found bool, err error) {
	var body []byte
	if err := read.QueryRowContext(ctx, p.id).Scan(&hit.Kind, &hit.Session, &hit.SessionUUID, &hit.Agent, &hit.Host, &hit.Project, &body); err != nil {
		return hit, false, err
	}
	if hit.Snippet, hit.Matches, found = excerpt(searchedText(hit.Kind, string(body)), terms); found {
		fields := gjson.GetManyBytes(body, "id", "name", "subagent")
		hit.ID, hit.Name, hit.Subagent, hit.Time = fields[0].Str, strings.TrimPrefix(fields[1].Str, event.AuditNote), fields[2].Str, event.Millis(p.at)
		if hit.Name == event.AuditPart {
			hit.Name = ""
		}
	}
	return hit, found, nil
}
