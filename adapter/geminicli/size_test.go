package geminicli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWholeSessionPastTheLimitIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "session.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 64<<20+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := readSnapshot(path); !strings.Contains(fmt.Sprint(err), "limit of 64 MiB") {
		t.Error(err)
	}
}
