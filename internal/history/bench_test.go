package history

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// importOf yields the transactions of a first import: files of 74 calls, 20 s apart.
func importOf(calls int, write func([]Batch)) {
	const perFile, filesPerWrite = 74, 50
	var batches []Batch
	for f := range calls / perFile {
		id := fmt.Sprintf("%016x-session", hashOf("session", fmt.Sprint(f)))
		batch := readFrom(id, 1, 1000, factOf(id, noon, event.SessionInfo{Project: "/nowhere/app"}))
		for i := range perFile {
			name := fmt.Sprintf("%024x", hashOf(id, fmt.Sprint(i)))
			r := callOf(id, "msg_"+name, noon.Add(time.Duration(f)*4*time.Hour+time.Duration(i)*20*time.Second), 500)
			r.Call.RequestID, r.Call.Tokens.CacheRead, r.End = "req_"+name, 80_000, r.Start
			batch.Records = append(batch.Records, r)
		}
		if batches = append(batches, batch); len(batches) == filesPerWrite {
			write(batches)
			batches = nil
		}
	}
	write(batches)
}

// BenchmarkImport writes model calls, beside bare inserts of as many keyed rows.
func BenchmarkImport(b *testing.B) {
	for _, calls := range []int{37_000, 370_000} {
		b.Run(fmt.Sprint("store/", calls), func(b *testing.B) {
			for b.Loop() {
				s := openAt(b, tempPath(b), nil)
				importOf(calls, func(batches []Batch) { mustWrite(b, s, batches...) })
				check(b, s.Close())
			}
		})
		b.Run(fmt.Sprint("bare/", calls), func(b *testing.B) {
			for b.Loop() {
				s := openAt(b, tempPath(b), nil)
				_, err := s.writer.ExecContext(b.Context(), "CREATE TABLE bare (id TEXT PRIMARY KEY, request TEXT, session TEXT, at BIGINT, model TEXT, output BIGINT)")
				check(b, err)
				importOf(calls, func(batches []Batch) { insertBare(b, s.writer, batches) })
				check(b, s.Close())
			}
		})
	}
}

func insertBare(b *testing.B, db *sql.DB, batches []Batch) {
	check(b, transact(b.Context(), db, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(b.Context(), "INSERT INTO bare VALUES (?, ?, ?, ?, ?, ?)")
		check(b, err)
		for _, batch := range batches {
			for _, r := range batch.Records[1:] {
				_, err := insert.Exec(r.ID, r.Call.RequestID, r.Session.ID, millis(r.Start), r.Call.Model, r.Call.Tokens.Output)
				check(b, err)
			}
		}
		return insert.Close()
	}))
}

// BenchmarkLaterUsage is what a report costs when nothing is new, beside a scan of the calls.
func BenchmarkLaterUsage(b *testing.B) {
	path := tempPath(b)
	filled := openAt(b, path, nil)
	importOf(37_000, func(batches []Batch) { mustWrite(b, filled, batches...) })
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			check(b, filled.reader.QueryRowContext(b.Context(), "SELECT count(*) FROM (SELECT sum(cost) FROM records GROUP BY at / 86400000)").Scan(new(int)))
		}
	})
	check(b, filled.Close())
	b.Run("store", func(b *testing.B) {
		for b.Loop() {
			s := openAt(b, path, nil)
			_, err := s.Checkpoints(b.Context(), 0)
			check(b, err)
			check(b, s.Reprice(b.Context()))
			usageOf(b, s, UsageQuery{})
			check(b, s.Close())
		}
	})
}
