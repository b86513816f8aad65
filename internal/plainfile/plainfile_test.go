package plainfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadTakesAFileUpToItsLimit(t *testing.T) {
	path := saved(t, "\ufeffabc")
	if text, err := Read(path, 6); string(text) != "abc" || err != nil {
		t.Errorf("at the limit: %q, %v", text, err)
	}
	if text, err := Read(path, 5); text != nil || err == nil || err.Error() != path+": larger than the limit of 5 bytes" {
		t.Errorf("past the limit: %q, %v", text, err)
	}
	if text, err := ReadAll(strings.NewReader("abc"), 2); text != nil || err == nil {
		t.Errorf("a stream past the limit: %q, %v", text, err)
	}
}

func TestReadTellsWhyThereIsNoFile(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]error{folder: ErrNotRegular, filepath.Join(folder, "missing"): fs.ErrNotExist} {
		if _, err := Read(path, 1); !errors.Is(err, want) || Exists(path) || Peek(path) != nil {
			t.Errorf("%s: error %v, want %v; exists: %t", path, err, want, Exists(path))
		}
	}
}

func TestPeekReadsOnlyTheStart(t *testing.T) {
	if start := Peek(saved(t, "\ufeff"+strings.Repeat("a", 1<<17))); string(start) != strings.Repeat("a", 64<<10-3) {
		t.Errorf("read %d bytes, starting %.4q", len(start), start)
	}
}
