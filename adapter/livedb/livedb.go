// Package livedb reads a SQLite database that another program owns and may be
// writing. It changes no file, and never keeps the owner waiting.
package livedb

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/agent-monitor-proxy/amp/adapter"
)

const walSuffix = "-wal"

// Paths lists the files in which a write to the database shows.
func Paths(path string) []string { return []string{path, path + walSuffix} }

// Stat describes a database together with its write-ahead log, which may hold
// all that is new.
func Stat(path string) (adapter.Transcript, error) {
	info, err := os.Stat(path)
	if err != nil {
		return adapter.Transcript{}, err
	}
	t := adapter.Transcript{Path: path, Size: info.Size(), ModTime: info.ModTime()}
	if log, err := os.Stat(path + walSuffix); err == nil {
		t.Size += log.Size()
		if log.ModTime().After(t.ModTime) {
			t.ModTime = log.ModTime()
		}
	}
	return t, nil
}

// Read calls read with one snapshot of the database, and holds nothing open
// afterwards. It may call read again, so read keeps its results to itself until
// Read has returned nil. Keep it short: the owner cannot empty its log meanwhile.
func Read(ctx context.Context, path string, read func(*sql.Tx) error) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	options := "mode=ro"
	if _, err := os.Stat(path + walSuffix); err != nil {
		options += "&immutable=1" // Otherwise SQLite would make the log.
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(ctx, nil)
	if err == nil {
		defer func() { _ = tx.Rollback() }()
		err = read(tx)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}
