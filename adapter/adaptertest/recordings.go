package adaptertest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Recordings runs check for each folder in cases, with its "home" folder and the
// tally in its "truth.json". It skips the test if there is none.
func Recordings(t *testing.T, cases string, check func(t *testing.T, home string, want Tally)) {
	t.Helper()
	truths, _ := filepath.Glob(filepath.Join(cases, "*", "truth.json"))
	if len(truths) == 0 {
		t.Skip("no recordings")
	}
	for _, path := range truths {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var want Tally
			text, err := os.ReadFile(filepath.Clean(path))
			if err := errors.Join(err, json.Unmarshal(text, &want)); err != nil {
				t.Fatal(err)
			}
			check(t, filepath.Join(folder, "home"), want)
		})
	}
}

// Append adds text to a file as an agent would, and makes the file and its folders if need be.
func Append(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Clean(path), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	// The system stamps files by a coarser clock than it gives to processes.
	return errors.Join(err, file.Close(), os.Chtimes(path, time.Time{}, time.Now()))
}
