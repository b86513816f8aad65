package pgtest

import (
	"regexp"
	"testing"
)

// notPortable is a dump's comments, psql's own commands, and a setting that version 15 lacks.
var notPortable = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout .*)\n+`)

// Dump returns a database as plain SQL, which any client can run.
func (s *Server) Dump(t testing.TB, url string) []byte {
	t.Helper()
	dump := s.command("pg_dump", "--inserts", "--no-owner", "--no-privileges", url)
	dump.Stderr = t.Output()
	text, err := dump.Output()
	if err != nil {
		t.Fatalf("pg_dump: %v", err)
	}
	return notPortable.ReplaceAll(text, nil)
}
