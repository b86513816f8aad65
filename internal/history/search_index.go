package history

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// searchable repeats the condition of PostgreSQL's index records_with_text word for word.
	searchable = "r.kind IN ('prompt', 'reply', 'tool_call', 'note') AND (r.kind <> 'note' OR r.body ->> 'text' <> '')"
	// stepBytes ends a page early, and indexStepBytes a step of indexing, which keeps only the words.
	stepBytes, indexStepBytes = 4 << 20, 8 << 20
	// purgePages is how much of the index one step rewrites.
	purgePages = 500
)

// searchedText returns what a search looks at in a record's body.
func searchedText(kind event.Kind, body string) string {
	if kind == event.KindToolCall {
		return gjson.Get(body, "tool.summary").Str
	}
	return gjson.Get(body, "text").Str
}

// Index adds up to limit new or changed records to the search index, and
// reports whether there may be more to do. A step commits with its progress.
func (s *Store) Index(ctx context.Context, limit int) (left bool, err error) {
	err = transact(ctx, s.writer, func(tx *sql.Tx) error {
		var last indexEntry
		var deleted bool
		if err := tx.QueryRowContext(ctx, "SELECT change, id, deleted FROM search_state").Scan(&last.change, &last.id, &deleted); err != nil {
			return err
		}
		entries, more, err := unindexed(ctx, tx, last, max(limit, 1))
		if err == nil && len(entries) > 0 {
			left = more || deleted
			return s.addToIndex(ctx, tx, entries)
		}
		if err == nil && deleted {
			left, err = purgeIndex(ctx, tx)
		}
		return err
	})
	return left, failed("index for search", err)
}

type indexEntry struct {
	change, id int64
	words      string
}

func unindexed(ctx context.Context, tx *sql.Tx, after indexEntry, limit int) (entries []indexEntry, more bool, err error) {
	rows, err := tx.QueryContext(ctx, "SELECT r.change, r.id, r.kind, r.body FROM records r WHERE "+searchable+
		" AND (r.change, r.id) > (?, ?) ORDER BY r.change, r.id LIMIT ?", after.change, after.id, limit+1)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = rows.Close() }()
	seen := map[string]bool{}
	for size := 0; rows.Next(); {
		if len(entries) == limit || size >= indexStepBytes {
			return entries, true, nil
		}
		var entry indexEntry
		var kind event.Kind
		var body string
		if err := rows.Scan(&entry.change, &entry.id, &kind, &body); err != nil {
			return nil, false, err
		}
		entry.words = distinctWords(searchedText(kind, body), seen)
		entries, size = append(entries, entry), size+len(body)
	}
	return entries, false, rows.Err()
}

func (s *Store) addToIndex(ctx context.Context, tx *sql.Tx, entries []indexEntry) error {
	last := entries[len(entries)-1]
	if _, err := tx.ExecContext(ctx, "UPDATE search_state SET change = ?, id = ?", last.change, last.id); err != nil {
		return err
	}
	if s.postgres != nil {
		return addVectors(ctx, tx, entries)
	}
	insert, err := tx.PrepareContext(ctx, "INSERT OR REPLACE INTO search (rowid, words) VALUES (?, ?)")
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	// FTS5 writes a segment whenever an id is lower than the one before.
	slices.SortFunc(entries, func(a, b indexEntry) int { return cmp.Compare(a.id, b.id) })
	// The driver starts a goroutine for each statement that can be cancelled.
	ctx = context.WithoutCancel(ctx)
	for _, entry := range entries {
		if _, err := insert.ExecContext(ctx, entry.id, entry.words); err != nil {
			return err
		}
	}
	return nil
}

// purgeIndex rewrites part of the index. Deleting a record only hides its
// words, and what a user has pruned should not stay readable.
func purgeIndex(ctx context.Context, tx *sql.Tx) (left bool, err error) {
	var before int64
	if err := tx.QueryRowContext(ctx, "SELECT total_changes()").Scan(&before); err != nil {
		return false, err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO search (search, rank) VALUES ('merge', ?)", -purgePages); err != nil {
		return false, err
	}
	// By FTS5's manual, a merge that had work to do makes two changes or more.
	err = tx.QueryRowContext(ctx, "UPDATE search_state SET deleted = total_changes() - ? >= 2 RETURNING deleted", before).Scan(&left)
	return left, err
}
