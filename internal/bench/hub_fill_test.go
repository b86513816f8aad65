//go:build bench && linux

package bench

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

const (
	teamHosts = 200
	day       = 24 * time.Hour
)

// A teamHistory has one session of each host on every day until end.
type teamHistory struct {
	*history.Store
	end time.Time
}

func teamHost(n int) string { return fmt.Sprint("laptop-", n) }

// teamSession is [runRecords] on a host, with a prompt in place of the first.
func teamSession(n int, start time.Time) []event.Record {
	records := runRecords(n)
	shift := start.Sub(records[0].Start)
	records[0].Kind, records[0].Call, records[0].Text = event.KindPrompt, nil, fmt.Sprintf("Mend part%d of the cart", n)
	for i := range records {
		r := &records[i]
		r.Session.Host, r.Start, r.End = teamHost(n), r.Start.Add(shift), r.End.Add(shift)
	}
	return records
}

// fillTeamHistory has amp write and index one day, which SQL then copies to the following ones.
func fillTeamHistory(b *testing.B, url string, records int) teamHistory {
	prices, err := price.Load(price.Options{})
	must(b, err)
	store, err := history.Open(b.Context(), history.Options{URL: url, Prices: prices})
	must(b, err)
	b.Cleanup(func() { must(b, store.Close()) })
	first, days := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), records/(teamHosts*spansPerRun)
	for n := range teamHosts {
		must(b, store.Write(b.Context(), history.Batch{Records: teamSession(n, first.Add(time.Duration(n)*7*time.Minute))}))
	}
	for left := true; left; {
		left, err = store.Index(b.Context(), 5000)
		must(b, err)
	}
	db, err := pgx.Connect(b.Context(), url)
	must(b, err)
	defer func() { must(b, db.Close(b.Context())) }()
	database{b, db}.copyDay(days - 1)
	return teamHistory{store, first.Add(time.Duration(days) * day)}
}

func (db database) copyDay(copies int) {
	ids := db.texts("SELECT greatest(last_id, last_change, (SELECT max(id) FROM sessions))::text FROM state")[0]
	id := func(column string) string { return column + " + n * " + ids }
	later := func(column string) string { return fmt.Sprintf("%s + n * %d", column, day.Milliseconds()) }
	db.copyRows("sessions", copies, map[string]string{
		"id": id("id"), "name": "md5(name || n)", "uuid": "md5(uuid || n)::uuid::text",
		"started_at": later("started_at"), "ended_at": later("ended_at"), "prompted_at": later("prompted_at"),
		"reached_at": later("reached_at"), "touched_at": later("reached_at"),
	})
	db.copyRows("records", copies, map[string]string{
		"id": id("id"), "change": id("change"), "session": id("session"), "at": later("at"), "took": "took + n",
		"scope": "CASE WHEN scope > 0 THEN " + id("scope") + " ELSE scope END", "hash": "hashint8extended(hash, n)",
	})
	db.copyRows("rollups", copies, map[string]string{"quarter": "quarter + n * 96", "session": id("session")})
	db.copyRows("search", copies, map[string]string{"id": id("id")})
	db.exec(fmt.Sprintf("UPDATE session_counts SET sessions = sessions * %d", copies+1))
	db.exec("VACUUM ANALYZE")
}

type database struct {
	b    *testing.B
	conn *pgx.Conn
}

func (db database) exec(query string) {
	_, err := db.conn.Exec(db.b.Context(), query)
	must(db.b, err)
}

func (db database) texts(query string, args ...any) []string {
	rows, _ := db.conn.Query(db.b.Context(), query, args...) // The rows carry the error.
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(db.b, err)
	return texts
}

// copyRows adds copies of a table's rows, in which some columns are expressions
// of the copy's number, n. Its indexes are built afterwards, which is quicker.
func (db database) copyRows(table string, copies int, changed map[string]string) {
	const indexes = " FROM pg_index WHERE indrelid = $1::text::regclass AND NOT indisprimary"
	builds := db.texts("SELECT pg_get_indexdef(indexrelid)"+indexes, table)
	for _, index := range db.texts("SELECT indexrelid::regclass::text"+indexes, table) {
		db.exec("DROP INDEX " + index)
	}
	values := ""
	for _, column := range db.texts("SELECT column_name::text FROM information_schema.columns WHERE table_name = $1 AND table_schema = 'public' ORDER BY ordinal_position", table) {
		values += ", " + cmp.Or(changed[column], column)
	}
	// The lateral join keeps the rows in order of time, as they would have arrived.
	db.exec(fmt.Sprintf("CREATE TEMP TABLE one_day AS SELECT * FROM %s ORDER BY 1", table))
	db.exec(fmt.Sprintf("INSERT INTO %s SELECT copy.* FROM generate_series(1::bigint, %d) n, LATERAL (SELECT %s FROM one_day OFFSET 0) copy", table, copies, values[2:]))
	db.exec("DROP TABLE one_day")
	for _, build := range builds {
		db.exec(build)
	}
}
