package cursor

import (
	"database/sql"
	"testing"
)

func TestAMessagePastTheLimitIsPassedOver(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(t.Context(), `CREATE VIEW cursorDiskKV (key, value) AS
		SELECT 'small', '{}' || zeroblob(1) UNION ALL SELECT 'large', '{}' || zeroblob(64 * 1024 * 1024 - 1)`)
	if err != nil {
		t.Fatal(err)
	}
	for key, read := range map[string]bool{"small": true, "large": false} {
		if value, err := queryValue(t.Context(), tx, key); err != nil || value.Exists() != read {
			t.Errorf("the %s one is read: %t, %v", key, value.Exists(), err)
		}
	}
}
