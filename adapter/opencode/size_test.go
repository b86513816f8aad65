package opencode

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAMessagePastTheLimitIsNotLoaded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "message.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 64<<20+1)); err != nil {
		t.Fatal(err)
	}
	if m, err := readMessageFile(t.TempDir(), path); err != nil || m.data != "" {
		t.Errorf("%d bytes of a file are loaded: %v", len(m.data), err)
	}
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	for size, want := range map[int]int{1: 1, 64<<20 + 1: 0} {
		var got int
		err := db.QueryRowContext(t.Context(), "SELECT length("+boundedData()+") FROM (SELECT zeroblob(?) AS data)", size).Scan(&got)
		if err != nil || got != want {
			t.Errorf("%d bytes of a row of %d are loaded: %v", got, size, err)
		}
	}
}
