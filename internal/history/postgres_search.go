package history

import (
	"context"
	"database/sql"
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
