// Package history keeps what agents did and spent in an SQLite file, or in
// a PostgreSQL database that several stores may share.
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
	// ErrNewerSchema means that a later version of amp wrote the database.
	ErrNewerSchema = errors.New("history was written by a newer version of amp")
	// ErrDamaged means that the file is not a sound database. It is left as it is.
	ErrDamaged = errors.New("the history file is damaged")
)

const (
	maxReaders = 4
	// idleTime is how long an unused connection keeps its page cache.
	idleTime = 15 * time.Second
	// The log keeps its size until the last connection closes, since overwriting
	// a file costs less than growing it.
	writerSettings = "_txlock=immediate&_pragma=synchronous(NORMAL)&_pragma=cache_size(-8000)" +
		"&_pragma=wal_autocheckpoint(8000)&_pragma=journal_size_limit(67108864)&_pragma=temp_store(MEMORY)"
	readerSettings = "_pragma=query_only(1)&_pragma=cache_size(-1000)"
	// Past manyRows, the two indexes of random keys outgrow the writer's cache. The larger one holds
	// them for about half a million calls. A cache takes twice its size in memory, as it fills.
	manyRows     = 120_000
	enlargeCache = "PRAGMA cache_size = -24000"
)

//go:embed migrations/*/*.sql
var migrations embed.FS

// Options configure [Open].
type Options struct {
	// Path is the database file, which is made if it is missing.
	Path string
	// URL, if set, is a PostgreSQL database to use in place of the file.
	URL string
	// Machine keeps the checkpoints of this store's files apart from those of others on the database.
	Machine string
	// Prices may be nil, and then no call has a cost.
	Prices *price.Book
	Log    *zap.Logger
}

// A Store is an open history. It is safe for concurrent use.
type Store struct {
	// writer has one connection, so its transactions take turns.
	writer, reader *sql.DB
	compiled       statements
	grants         statement
	changed        broadcast
	// postgres and holder are nil on SQLite.
	postgres *listener
	holder   *sql.DB
	machine  string
	prices   *price.Book
	log      *zap.Logger
}

// Open opens a history and brings its schema up to date.
func Open(ctx context.Context, o Options) (*Store, error) {
	s := &Store{prices: o.Prices, log: o.Log, machine: o.Machine, compiled: statements{byQuery: map[string]*sql.Stmt{}}}
	if s.log == nil {
		s.log = zap.NewNop()
	}
	var err error
	if o.URL != "" {
		err = failed("open history.url", s.openPostgres(ctx, o.URL))
	} else {
		err = failed("open "+o.Path, s.openFile(ctx, o.Path))
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) openFile(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := createPrivate(path); err != nil {
		return err
	}
	if s.reader, err = connect(path, readerSettings, maxReaders); err != nil {
		return err
	}
	if s.writer, err = connect(path, writerSettings, 1); err != nil {
		return errors.Join(err, s.reader.Close())
	}
	if err := s.migrateFile(ctx); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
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

// migrateFile writes nothing until it knows that the schema is an older one.
func (s *Store) migrateFile(ctx context.Context) error {
	var migrated bool
	err := s.reader.QueryRowContext(ctx, "SELECT count(*) > 0 FROM sqlite_schema WHERE name = ?", goose.DefaultTablename).Scan(&migrated)
	if err != nil {
		return err
	}
	provider, behind, err := pendingMigrations(ctx, goose.DialectSQLite3, "sqlite", s.reader, s.writer, migrated)
	if !behind {
		return err
	}
	if _, err := s.writer.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// pendingMigrations reports whether the schema is behind a folder's migrations, and fails if it is ahead.
func pendingMigrations(ctx context.Context, dialect goose.Dialect, folder string, reader, writer *sql.DB, migrated bool) (*goose.Provider, bool, error) {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return nil, false, err
	}
	provider, err := goose.NewProvider(dialect, writer, files, goose.WithDisableGlobalRegistry(true))
	if err != nil || !migrated {
		return provider, err == nil, err
	}
	var version int64
	if err := reader.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM "+goose.DefaultTablename).Scan(&version); err != nil {
		return nil, false, err
	}
	sources := provider.ListSources()
	latest := sources[len(sources)-1].Version
	if version > latest {
		return nil, false, fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewerSchema, version, latest)
	}
	return provider, version < latest, nil
}

// Close waits for running statements, and lets go of the database.
func (s *Store) Close() error {
	if s.postgres != nil {
		s.postgres.close()
		_ = s.holder.Close() // It has written nothing.
	}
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
