package history

import (
	"context"
	"database/sql"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// A transaction is one numbered change. Its work loads rows and alters their
// parts; save then derives all else from those, and writes what differs.
type transaction struct {
	// ctx is never done: the driver would watch it anew at each statement,
	// and tx already ends with the caller's.
	ctx        context.Context
	tx         *sql.Tx
	machine    string
	prices     *price.Book
	compiled   *statements
	statements map[string]*sql.Stmt

	change, lastID, prunedBefore int64
	priceVersion                 string
	// These say whether history began the transaction with any tombstone, copy or call with no response id.
	anyBuried, anyCopies, anyNameless bool

	rows         map[key]*row
	order        []*row
	sessions     map[event.Session]*session
	sessionsByID map[int64]*session
	// sought has the sessions that are in sessions if they are stored.
	sought      map[event.Session]bool
	files       map[int64]*file
	filesByName map[fileName]*file
	rollups     map[rollupKey]sums
}

// update runs work in a transaction, and saves what it did.
func (s *Store) update(ctx context.Context, work func(*transaction) error) error {
	used := map[string]*sql.Stmt{}
	defer s.compiled.keep(ctx, s.writer, used)
	err := transact(ctx, s.writer, func(tx *sql.Tx) error {
		t := &transaction{
			ctx: context.WithoutCancel(ctx), tx: tx, machine: s.machine, prices: s.prices, compiled: &s.compiled, statements: used,
			rows: map[key]*row{}, sessions: map[event.Session]*session{}, sessionsByID: map[int64]*session{},
			files: map[int64]*file{}, filesByName: map[fileName]*file{}, rollups: map[rollupKey]sums{}, sought: map[event.Session]bool{},
		}
		err := t.scan(`SELECT last_change + 1, last_id, pruned_before, price_version, EXISTS (SELECT 1 FROM tombstones),
			EXISTS (SELECT 1 FROM records WHERE scope = ?), EXISTS (SELECT 1 FROM records WHERE scope = ?) FROM state`,
			[]any{int64(copyScope), requestScope}, &t.change, &t.lastID, &t.prunedBefore, &t.priceVersion, &t.anyBuried, &t.anyCopies, &t.anyNameless)
		if err == nil && s.postgres == nil && t.lastID > manyRows {
			_, err = tx.ExecContext(t.ctx, enlargeCache)
		}
		if err != nil {
			return err
		}
		t.prunedBefore = passedHorizon(t.prunedBefore)
		prices := s.priceVersion()
		if t.lastID == 0 {
			t.priceVersion = prices
		}
		if err := work(t); err != nil {
			return err
		}
		if err := t.save(); err != nil {
			return err
		}
		if prices != s.priceVersion() || prices != strings.TrimPrefix(t.priceVersion, repricingTo) {
			t.priceVersion = ""
		}
		return t.exec("UPDATE state SET last_change = ?, last_id = ?, pruned_before = ?, price_version = ?",
			t.change, t.lastID, t.prunedBefore, t.priceVersion)
	})
	if err == nil {
		s.changed.wake()
	}
	return err
}

func (t *transaction) nextID() int64 {
	t.lastID++
	return t.lastID
}

// prepared returns a statement that lasts as long as the transaction.
func (t *transaction) prepared(query string) (*sql.Stmt, error) {
	if statement := t.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := t.compiled.in(t.ctx, t.tx, query)
	t.statements[query] = statement
	return statement, err
}

// exec runs a statement. Its error may come from a later query, or from the commit.
func (t *transaction) exec(query string, args ...any) error {
	statement, err := t.prepared(query)
	if err == nil {
		_, err = statement.ExecContext(unawaited(t.ctx), args...)
	}
	return err
}

// QueryContext makes the transaction a [querier], for queries whose text does not vary.
func (t *transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := t.prepared(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

// scan reads the one row of a query, or gives [sql.ErrNoRows].
func (t *transaction) scan(query string, args []any, into ...any) error {
	statement, err := t.prepared(query)
	if err != nil {
		return err
	}
	return statement.QueryRowContext(t.ctx, args...).Scan(into...)
}

// An inserter adds rows to a table, many to a statement.
type inserter struct {
	t     *transaction
	table string
	rows  int
	args  []any
}

const rowsPerInsert = 25

func (t *transaction) inserter(table string) *inserter { return &inserter{t: t, table: table} }

func (in *inserter) add(values ...any) error {
	in.args = append(in.args, values...)
	if in.rows++; in.rows < rowsPerInsert {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	if in.rows == 0 {
		return nil
	}
	row := "(?" + strings.Repeat(",?", len(in.args)/in.rows-1) + ")"
	err := in.t.exec("INSERT INTO "+in.table+" VALUES "+row+strings.Repeat(","+row, in.rows-1), in.args...)
	in.rows, in.args = 0, in.args[:0]
	return err
}

// numberLists writes numbers as SQL lists of a bounded length, in index order.
func numberLists(numbers []int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		slices.Sort(numbers)
		for chunk := range slices.Chunk(slices.Compact(numbers), 1000) {
			var list []byte
			for _, n := range chunk {
				list = append(strconv.AppendInt(list, n, 10), ',')
			}
			if !yield("(" + strings.TrimSuffix(string(list), ",") + ")") {
				return
			}
		}
	}
}
