package history

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// Words come already folded and split, so PostgreSQL's parser and dictionaries
// are not used. The index may name too many records, since their text decides.
const (
	// lexemeBytes is how much of a word is indexed and looked up.
	lexemeBytes = 64
	// vectorBytes keeps a record's words within a tsvector's megabyte. One with
	// more is indexed as anyWord, and is a candidate of every search.
	vectorBytes = 512 << 10
	anyWord     = "*"
	// queryWords is how many of a query's words are looked up.
	queryWords = 32
	// newestTried is how many records a search tries one by one before it asks the index.
	newestTried = 4096
)

func lexeme(word string) string { return cutTo(word, lexemeBytes) }

func addVectors(ctx context.Context, tx *sql.Tx, entries []indexEntry) error {
	insert, err := tx.PrepareContext(ctx, `INSERT INTO search VALUES (?, array_to_tsvector(string_to_array(?, ' ')))
		ON CONFLICT (id) DO UPDATE SET words = excluded.words`)
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	ctx = unawaited(ctx)
	for _, entry := range entries {
		lexemes := strings.Fields(entry.words)
		for i, word := range lexemes {
			lexemes[i] = lexeme(word)
		}
		vector := strings.Join(lexemes, " ")
		if len(vector) > vectorBytes {
			vector = anyWord
		}
		if _, err := insert.ExecContext(ctx, entry.id, vector); err != nil {
			return err
		}
	}
	return nil
}

// eachVectorCandidate is eachCandidate for the records that match a tsquery.
//
// Common words fill a page from the newest records, and rare ones have few
// records to sort. The planner cannot tell which a word is, and a wrong guess
// reads all history, so each step is written to leave it no choice.
func eachVectorCandidate(ctx context.Context, tx *sql.Tx, where clause, query string, hits int, visit func(place) error) error {
	var (
		matching []place
		oldest   place
		tried    int
	)
	newest := "SELECT r.at, r.id FROM " + recordTables + " WHERE " + where.sql() + " ORDER BY r.at DESC, r.id DESC LIMIT ?"
	err := eachRow(ctx, tx, "SELECT at, id, (SELECT words @@ CAST(? AS tsquery) FROM search WHERE id = p.id) IS TRUE FROM ("+newest+") p ORDER BY at DESC, id DESC",
		slices.Concat([]any{query}, where.args, []any{newestTried}), func(rows *sql.Rows) error {
			var matches bool
			err := rows.Scan(&oldest.at, &oldest.id, &matches)
			if tried++; matches {
				matching = append(matching, oldest)
			}
			return err
		})
	for i := 0; err == nil && i < len(matching); i++ {
		err = visit(matching[i])
	}
	if err != nil || tried < newestTried {
		return err
	}
	where.and("(r.at, r.id) < (?, ?) AND r.id = ANY (ARRAY(SELECT id FROM search WHERE words @@ CAST(? AS tsquery)))", oldest.at, oldest.id, query)
	return eachCandidate(ctx, tx, where, hits, visit)
}

// vectorQuery is indexQuery as a tsquery.
func vectorQuery(terms []term) string {
	var parts []string
	for _, t := range terms {
		for word := range words(t.text) {
			parts = append(parts, "'"+lexeme(word)+"'")
		}
		if t.prefix {
			parts[len(parts)-1] += ":*"
		}
	}
	return strings.Join(parts[:min(len(parts), queryWords)], " & ") + " | '" + anyWord + "'"
}
