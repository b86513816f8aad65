package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"
)

// ErrUnavailable means that the database cannot be reached, or cannot serve, for now.
var ErrUnavailable = errors.New("PostgreSQL is not available")

const (
	pgReaders  = 8
	pgIdleTime = 5 * time.Minute
	// migrationLock is the number of an advisory lock: "amp" in ASCII.
	migrationLock = 0x616d70

	// Compiling a query takes longer than any of these runs.
	pgSetup = "SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET bytea_output = 'hex'; SET jit = off;"
	// The writer's plans outlast the sizes of the tables that they were made for.
	// A replica that freezes in a transaction must not hold up the others for long.
	pgWriterSetup = pgSetup + "SET enable_seqscan = off; SET idle_in_transaction_session_timeout = '30s'; SET lock_timeout = '45s'"
)

// FromPostgres reports whether err is the server's refusal of a statement.
func FromPostgres(err error) bool {
	_, refused := errors.AsType[*pgconn.PgError](err)
	return refused
}

// CheckURL returns the database that a PostgreSQL URL names, as host/name.
// Neither that nor the error has the password.
func CheckURL(address string) (string, error) {
	config, err := parseURL(address)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database, nil
}

func parseURL(address string) (*pgconn.Config, error) {
	// With a bare "/", "?", "#" or "@" in it, part of a password would pass for a name, which errors quote.
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") ||
		strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") || strings.Count(address, "@") > 1 || strings.Contains(address, "#") {
		return nil, errors.New("it must be like postgres://user:password@host:5432/name, with any / ? # @ % or space in a part percent-encoded")
	}
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		// The message quotes the URL, and then gives the cause.
		said := strings.Split(err.Error(), "`: ")
		return nil, errors.New(said[len(said)-1])
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = patience
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "amp"
	}
	return config, nil
}

func (s *Store) openPostgres(ctx context.Context, address string) error {
	config, err := parseURL(address)
	if err != nil {
		return err
	}
	if err := migratePostgres(ctx, config); err != nil {
		return err
	}
	s.postgres = &listener{connector: &pgConnector{config: config, setup: "LISTEN " + changeChannel}}
	s.reader = pgPool(&pgConnector{config: config, setup: pgSetup, begin: []string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}}, pgReaders)
	// Writers take turns at the state row, so change numbers commit in order. A
	// standby refuses the lock, and so is not taken for the primary.
	s.writer = pgPool(&pgConnector{
		config: config, setup: pgWriterSetup, timeout: time.Minute,
		begin: []string{"BEGIN ISOLATION LEVEL READ COMMITTED", "SELECT FROM state FOR UPDATE"},
	}, 1)
	s.holder = pgPool(&pgConnector{config: config, setup: pgWriterSetup, timeout: time.Minute, begin: []string{"BEGIN ISOLATION LEVEL READ COMMITTED"}}, pgHolders)
	return nil
}

func pgPool(connector *pgConnector, connections int) *sql.DB {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(pgIdleTime)
	return db
}

// migratePostgres holds a lock until its connection ends, since replicas start together.
func migratePostgres(ctx context.Context, config *pgconn.Config) error {
	db := pgPool(&pgConnector{config: config, setup: pgSetup + fmt.Sprintf("SELECT pg_advisory_lock(%d)", migrationLock), begin: []string{"BEGIN"}}, 1)
	defer func() { _ = db.Close() }()
	var (
		encoding string
		migrated bool
	)
	err := db.QueryRowContext(ctx, "SELECT current_setting('server_encoding'), to_regclass(?) IS NOT NULL", goose.DefaultTablename).Scan(&encoding, &migrated)
	if err != nil {
		return err
	}
	if encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s: create it with ENCODING 'UTF8'", encoding)
	}
	provider, behind, err := pendingMigrations(ctx, goose.DialectPostgres, "postgres", db, db, migrated)
	if behind {
		_, err = provider.Up(ctx)
	}
	return err
}

// walkRows is eachRow for a visit that may end it early with an error.
// PostgreSQL would send all the rows regardless, so they are fetched in growing pieces.
func (s *Store) walkRows(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	if s.postgres == nil {
		return eachRow(ctx, s.reader, query, args, visit)
	}
	return transact(ctx, s.reader, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(unawaited(ctx), "DECLARE walk NO SCROLL CURSOR FOR "+query, args...)
		for piece, missing := 64, 0; err == nil && missing == 0; piece = min(2*piece, 2048) {
			missing = piece
			err = eachRow(ctx, tx, "FETCH "+strconv.Itoa(piece)+" FROM walk", nil, func(rows *sql.Rows) error {
				missing--
				return visit(rows)
			})
		}
		return err
	})
}

// likeInAnyCase is the operator that matches a pattern whatever the case of its ASCII letters.
func (s *Store) likeInAnyCase() string {
	if s.postgres != nil {
		return " ILIKE "
	}
	return " LIKE "
}
