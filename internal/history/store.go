// Package history keeps what agents did and spent in an SQLite file.
//
// A [Store] takes sightings in any order, any number of times, and keeps one
// record of each fact. It has one writer, whose transactions commit records
// together with the checkpoints of the files that they came from, and a few
// readers, which never wait for the writer.
package history

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"go.uber.org/zap"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/agent-monitor-proxy/amp/internal/price"
)

var (
	// ErrNewerSchema means that a later version of amp wrote the file.
	ErrNewerSchema = errors.New("the history file was written by a newer version of amp")
	// ErrDamaged means that the file is not a sound database. It is left as it is.
	ErrDamaged = errors.New("the history file is damaged")
)

const (
	maxReaders = 4
	// idleTime is how long an unused connection keeps its page cache.
	idleTime = 15 * time.Second
	// The writer's cache holds the two indexes of random keys for about half a
	// million calls, and fills only during an import.
	writerSettings = "_txlock=immediate&_pragma=synchronous(NORMAL)&_pragma=cache_size(-24000)" +
		"&_pragma=wal_autocheckpoint(8000)&_pragma=journal_size_limit(4194304)&_pragma=temp_store(MEMORY)"
	readerSettings = "_pragma=query_only(1)&_pragma=cache_size(-1000)"
)

//go:embed migrations/*/*.sql
var migrations embed.FS

// Options configure [Open].
type Options struct {
	// Path is the database file, which is made if it is missing.
	Path string
	// URL, if set, is a PostgreSQL database to use in place of the file.
	URL string
	// Prices may be nil, and then no call has a cost.
	Prices *price.Book
	Log    *zap.Logger
}

// A Store is an open history. It is safe for concurrent use.
type Store struct {
	// writer has one connection, so its transactions take turns.
	writer, reader *sql.DB
	compiled       statements
	changed        broadcast
	prices         *price.Book
	log            *zap.Logger
}

// Open opens a history and brings its schema up to date.
func Open(ctx context.Context, o Options) (*Store, error) {
	s, err := open(ctx, o)
	return s, failed("open "+o.Path, err)
}

func open(ctx context.Context, o Options) (*Store, error) {
	path, err := filepath.Abs(o.Path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	s := &Store{prices: o.Prices, log: o.Log, compiled: statements{byQuery: map[string]*sql.Stmt{}}}
	if s.log == nil {
		s.log = zap.NewNop()
	}
	if s.reader, err = connect(path, readerSettings, maxReaders); err != nil {
		return nil, err
	}
	if s.writer, err = connect(path, writerSettings, 1); err != nil {
		return nil, errors.Join(err, s.reader.Close())
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// createPrivate makes the file owner-only; SQLite gives its side files the
// same mode. It never opens a file that exists, since closing that would drop
// the locks that this process holds on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path, settings string, connections int) (*sql.DB, error) {
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(10000)&" + settings,
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections) // A new one has to read the schema again.
	db.SetConnMaxIdleTime(idleTime)
	return db, nil
}

// migrate writes nothing until it knows that the schema is an older one.
func (s *Store) migrate(ctx context.Context) error {
	folder, err := fs.Sub(migrations, "migrations/sqlite")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer, folder, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	latest := sources[len(sources)-1].Version
	version, err := s.schemaVersion(ctx)
	switch {
	case err != nil || version == latest:
		return err
	case version > latest:
		return fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewerSchema, version, latest)
	}
	if _, err := s.writer.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func (s *Store) schemaVersion(ctx context.Context) (version int64, err error) {
	var tables int
	err = s.reader.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name = ?", goose.DefaultTablename).Scan(&tables)
	if err == nil && tables > 0 {
		err = s.reader.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM "+goose.DefaultTablename).Scan(&version)
	}
	return version, err
}

// Close waits for running statements, and closes the file.
func (s *Store) Close() error {
	return failed("close", errors.Join(s.reader.Close(), s.writer.Close()))
}

// failed names the step that gave err, if any, and marks damage as [ErrDamaged].
func failed(step string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		if code := cause.Code() & 0xff; code == sqlitelib.SQLITE_CORRUPT || code == sqlitelib.SQLITE_NOTADB {
			err = fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		// SQLite calls it an I/O error when it has no room for the index of its log.
		if cause.Code() == sqlitelib.SQLITE_IOERR_SHMSIZE {
			err = fmt.Errorf("the disk may be full: %w", err)
		}
	}
	return fmt.Errorf("history: %s: %w", step, err)
}

// A querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachRow runs a query, and calls visit at each row.
func eachRow(ctx context.Context, db querier, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// transact commits what work does, unless it fails.
func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}
