package history

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
)

// maxStatements is more than the writer has.
const maxStatements = 128

// statements keeps the writer's statements compiled from one transaction to the
// next. Compiling them would be a quarter of the work of a small one.
type statements struct {
	mu      sync.Mutex
	byQuery map[string]*sql.Stmt
}

// in returns a statement for a transaction.
func (c *statements) in(ctx context.Context, tx *sql.Tx, query string) (*sql.Stmt, error) {
	c.mu.Lock()
	kept := c.byQuery[query]
	c.mu.Unlock()
	if kept == nil {
		return tx.PrepareContext(ctx, query)
	}
	return tx.StmtContext(ctx, kept), nil
}

// keep compiles the queries that a transaction has used. It needs the writer's
// one connection, and so comes after the transaction and holds no lock meanwhile.
func (c *statements) keep(ctx context.Context, writer *sql.DB, used map[string]*sql.Stmt) {
	for query := range used {
		if !c.wants(query) {
			continue
		}
		// One that fails is compiled by each transaction.
		if statement, err := writer.PrepareContext(ctx, query); err == nil { //nolint:sqlclosecheck // It is closed with the database.
			c.mu.Lock()
			c.byQuery[query] = statement
			c.mu.Unlock()
		}
	}
}

func (c *statements) wants(query string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byQuery[query] == nil && len(c.byQuery) < maxStatements
}

// A statement is one query that stays compiled, from its first use until the database is closed.
type statement struct{ kept atomic.Pointer[sql.Stmt] }

func (s *statement) compiled(ctx context.Context, db *sql.DB, query string) (*sql.Stmt, error) {
	if s.kept.Load() == nil {
		prepared, err := db.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		if !s.kept.CompareAndSwap(nil, prepared) {
			_ = prepared.Close() //nolint:sqlclosecheck // Only the one that lost the race is closed.
		}
	}
	return s.kept.Load(), nil
}
