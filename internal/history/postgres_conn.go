package history

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// pingAfter is the rest after which a connection is tried before use, in case the server has restarted.
	pingAfter = 200 * time.Millisecond
	// patience is the longest that a connection, a ping or a rollback may take.
	patience = 10 * time.Second
)

// A pgConnector gives database/sql connections that take history's SQL as it is
// written, and that send the statements of a write together. pgx's own adapter
// waits for the answer to each.
type pgConnector struct {
	config *pgconn.Config
	// setup is run on each new connection, and begin starts each transaction.
	setup string
	begin []string
	// timeout, if set, is the longest wait for one answer.
	timeout time.Duration
}

func (c *pgConnector) Connect(ctx context.Context) (driver.Conn, error) {
	pg, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &pgConn{pgConnector: c, pg: pg, names: map[string]string{}, usedAt: time.Now()}, nil
}

func (c *pgConnector) connect(ctx context.Context) (*pgconn.PgConn, error) {
	pg, err := pgconn.ConnectConfig(ctx, c.config)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	if err := pg.Exec(ctx, c.setup).Close(); err != nil {
		return nil, errors.Join(unavailable(ctx, err), pg.Close(ctx))
	}
	return pg, nil
}

func (c *pgConnector) Driver() driver.Driver { return c }

func (c *pgConnector) Open(string) (driver.Conn, error) { return c.Connect(context.Background()) }

func unavailable(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

type unawaitedKey struct{}

// unawaited marks statements whose results nobody reads. In a transaction on
// PostgreSQL they go with the next query or the commit, which has their error.
func unawaited(ctx context.Context) context.Context {
	return context.WithValue(ctx, unawaitedKey{}, true)
}

type pgConn struct {
	*pgConnector
	pg *pgconn.PgConn
	// names has the server's name for each statement that it keeps planned.
	names  map[string]string
	usedAt time.Time

	inTransaction bool
	queue         pgconn.Batch
	queued        int
}

// blame tells a server that cannot serve now from a statement that is at fault.
func (c *pgConn) blame(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	const noResources, intervention, lockTimeout, readOnly = "53", "57", "55P03", "25006"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if c.pg.IsClosed() || refused && (strings.HasPrefix(refusal.Code, noResources) || strings.HasPrefix(refusal.Code, intervention) ||
		refusal.Code == lockTimeout || refusal.Code == readOnly) {
		return unavailable(ctx, err)
	}
	return err
}

func (c *pgConn) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, c.timeout)
}

// enqueue adds a statement to those that the next send takes. One that is not
// kept is planned for its arguments.
func (c *pgConn) enqueue(ctx context.Context, query string, args []driver.NamedValue, keep bool) error {
	values, formats, err := pgArguments(args)
	if err != nil {
		return err
	}
	name := c.names[query]
	if name == "" && keep && len(c.names) < 2*maxStatements {
		ctx, cancel := c.bounded(ctx)
		defer cancel()
		name = "amp" + strconv.Itoa(len(c.names))
		if _, err := c.pg.Prepare(ctx, name, pgSQL(query), nil); err != nil {
			return c.blame(ctx, err)
		}
		c.names[query] = name
	}
	if c.queued++; name == "" {
		c.queue.ExecParams(pgSQL(query), values, nil, formats, nil)
	} else {
		c.queue.ExecPrepared(name, values, formats, nil)
	}
	return nil
}

// send runs the queue in one round trip, and returns the rows of its last statement.
func (c *pgConn) send(ctx context.Context) (*pgRows, error) {
	ctx, cancel := c.bounded(ctx)
	queue, queued := c.queue, c.queued
	c.queue, c.queued, c.usedAt = pgconn.Batch{}, 0, time.Now()
	rows := &pgRows{conn: c, ctx: ctx, cancel: cancel, results: c.pg.ExecBatch(ctx, &queue)}
	for ; rows.results.NextResult(); queued-- {
		if rows.result = rows.results.ResultReader(); queued == 1 {
			return rows, nil
		}
		_, _ = rows.result.Close() // The results have its error too.
	}
	return nil, cmp.Or(rows.Close(), errors.New("a statement had no answer"))
}

func (c *pgConn) query(ctx context.Context, query string, args []driver.NamedValue, keep bool) (driver.Rows, error) {
	if err := c.enqueue(ctx, query, args, keep); err != nil {
		return nil, err
	}
	return c.send(ctx)
}

func (c *pgConn) exec(ctx context.Context, query string, args []driver.NamedValue, keep bool) (driver.Result, error) {
	if err := c.enqueue(ctx, query, args, keep); err != nil || c.inTransaction && ctx.Value(unawaitedKey{}) != nil {
		return driver.ResultNoRows, err
	}
	tag, err := c.finish(ctx)
	return driver.RowsAffected(tag.RowsAffected()), err
}

// finish is send for a last statement that has no rows.
func (c *pgConn) finish(ctx context.Context) (pgconn.CommandTag, error) {
	rows, err := c.send(ctx)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	tag, _ := rows.result.Close()
	return tag, rows.Close()
}

func (c *pgConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(ctx, query, args, false)
}

func (c *pgConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.exec(ctx, query, args, false)
}

func (c *pgConn) Prepare(query string) (driver.Stmt, error) { return pgStatement{c, query}, nil }

func (c *pgConn) Begin() (driver.Tx, error) {
	for _, statement := range c.begin {
		c.queue.ExecParams(statement, nil, nil, nil, nil)
	}
	c.inTransaction, c.queued = true, len(c.begin)
	return c, nil
}

func (c *pgConn) Commit() error {
	c.queue.ExecParams("COMMIT", nil, nil, nil, nil)
	c.inTransaction, c.queued = false, c.queued+1
	tag, err := c.finish(context.Background())
	if err == nil && tag.String() != "COMMIT" {
		return errors.New("the transaction had failed, and was rolled back")
	}
	return errors.Join(err, c.Rollback()) // A statement that fails keeps the commit from being run.
}

func (c *pgConn) Rollback() error {
	c.inTransaction, c.queue, c.queued = false, pgconn.Batch{}, 0
	if c.pg.IsClosed() || c.pg.TxStatus() == 'I' {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return c.blame(ctx, c.pg.Exec(ctx, "ROLLBACK").Close())
}

func (c *pgConn) IsValid() bool { return !c.pg.IsClosed() && c.pg.TxStatus() == 'I' }

func (c *pgConn) ResetSession(ctx context.Context) error {
	if time.Since(c.usedAt) < pingAfter {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if c.pg.Ping(ctx) != nil {
		return driver.ErrBadConn
	}
	return nil
}

func (c *pgConn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = c.pg.Close(ctx) // A server that has gone needs no farewell.
	return nil
}

// A pgStatement is kept planned by the server from its first use.
type pgStatement struct {
	conn *pgConn
	text string
}

func (s pgStatement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, s.text, args, true)
}

func (s pgStatement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.exec(ctx, s.text, args, true)
}

func (pgStatement) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }
func (pgStatement) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (pgStatement) NumInput() int                              { return -1 }
func (pgStatement) Close() error                               { return nil }
