package history

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/pgtest"
)

var (
	// postgres is set while the tests run for the second time.
	postgres *pgtest.Server
	// databases has the URL that stands for each path meanwhile.
	databases sync.Map
)

// TestMain runs every test on SQLite, and then again on PostgreSQL.
func TestMain(m *testing.M) {
	code := m.Run()
	if flag.Lookup("test.bench").Value.String()+flag.Lookup("test.fuzz").Value.String() != "" {
		os.Exit(code)
	}
	var err error
	switch postgres, err = pgtest.Launch(); {
	case errors.Is(err, pgtest.ErrNotInstalled):
		fmt.Println("SKIP on PostgreSQL:", err)
	case err != nil:
		fmt.Println("FAIL:", err)
		code = 1
	default:
		fmt.Println("On PostgreSQL:")
		code = max(code, m.Run())
		postgres.Close()
	}
	os.Exit(code)
}

// optionsAt names the history at a path, in the store that is being tested.
func optionsAt(t testing.TB, path string) Options {
	if postgres == nil {
		return Options{Path: path}
	}
	url, known := databases.Load(path)
	if !known {
		url = postgres.Schema(t)
		databases.Store(path, url)
	}
	return Options{URL: fmt.Sprint(url)}
}

func onlySQLite(t *testing.T) {
	if postgres != nil {
		t.Skip("it is about the file")
	}
}

func onlyPostgres(t *testing.T) {
	if postgres == nil {
		t.Skip("it is about the server")
	}
}

func openWith(t testing.TB, o Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}
