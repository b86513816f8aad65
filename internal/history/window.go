package history

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A window is the rollups that a filter lets through.
type window struct {
	// table is the whole quarters within the filter's times and, where those
	// cut through a quarter, rows of the same shape for the calls on the inside.
	table string
	args  []any
	where clause
}

func rollupsWithin(ctx context.Context, tx *sql.Tx, f Filter) (window, error) {
	w := window{table: "rollups", where: f.onRollups()}
	since, until := f.span()
	if since == 0 && until == math.MaxInt64 {
		return w, nil
	}
	first, end := (since+quarterMillis-1)/quarterMillis, until/quarterMillis
	parts := map[rollupKey]sums{}
	head := min(first*quarterMillis, until)
	for _, span := range [][2]int64{{since, head}, {max(head, end*quarterMillis), until}} {
		if err := sumCalls(ctx, tx, span[0], span[1], parts); err != nil {
			return w, err
		}
	}
	w.table = fmt.Sprintf("SELECT * FROM rollups WHERE quarter >= %d AND quarter < %d", first, end)
	var values []string
	for k, s := range parts {
		t := s.tokens
		values = append(values, fmt.Sprintf("(%d, %d, ?, ?, %d, %d, %d, %d, %d, %d, %d, %d, %d)", k.quarter, k.session,
			s.requests, s.measured, s.priced, t.Input, t.CacheRead, t.CacheWrite, t.Output, t.Reasoning, s.cost))
		w.args = append(w.args, k.model, k.branch)
	}
	if len(values) > 0 {
		w.table += " UNION ALL SELECT * FROM (VALUES " + strings.Join(values, ", ") + ") AS edges"
	}
	w.table = "(" + w.table + ")"
	return w, nil
}

// sumCalls adds up the calls of a span that lies within one quarter.
func sumCalls(ctx context.Context, tx *sql.Tx, since, until int64, into map[rollupKey]sums) error {
	if since >= until {
		return nil
	}
	quarter := since / quarterMillis
	return eachRow(ctx, tx, `SELECT session, cost, body FROM records WHERE session IN (SELECT session FROM rollups WHERE quarter = ?)
		AND at >= ? AND at < ? AND kind = 'model_call' AND hidden = 0`, []any{quarter, since, until}, func(rows *sql.Rows) error {
		var (
			k      = rollupKey{quarter: quarter}
			cost   sql.NullInt64
			body   []byte
			record = event.Record{Call: &event.ModelCall{}}
		)
		if err := rows.Scan(&k.session, &cost, &body); err != nil {
			return err
		}
		if err := decode(body, &record); err != nil {
			return err
		}
		k.model, k.branch = record.Call.Model, record.Call.Branch
		into[k] = into[k].plus(sumsOf(record.Call, cost), 1)
		return nil
	})
}

// from returns the window as the FROM and WHERE clauses of a query, with their arguments.
// The join is a left one so that a query that reads nothing of s can skip it.
func (w window) from() (string, []any) {
	return " FROM " + w.table + " u LEFT JOIN sessions s ON s.id = u.session WHERE " + w.where.sql(),
		append(append([]any{}, w.args...), w.where.args...)
}

// sum visits each value of an expression, with the usage that has it.
func (w window) sum(ctx context.Context, tx *sql.Tx, column string, visit func(string, sums)) error {
	return w.sumPairs(ctx, tx, column, noColumn, func(value, _ string, part sums) { visit(value, part) })
}

// noColumn is an expression that divides nothing.
const noColumn = "''"

// sumPairs is sum for each pair of values of two expressions.
func (w window) sumPairs(ctx context.Context, tx *sql.Tx, first, second string, visit func(a, b string, part sums)) error {
	var (
		a, b string
		part sums
	)
	groups := "1, 2"
	if second == noColumn {
		groups = "1" // An index can then give the order.
	}
	targets := append([]any{&a, &b}, part.targets()...)
	from, args := w.from()
	return eachRow(ctx, tx, "SELECT "+first+", "+second+", "+sumColumns+from+" GROUP BY "+groups, args, func(rows *sql.Rows) error {
		err := rows.Scan(targets...)
		visit(a, b, part)
		return err
	})
}
