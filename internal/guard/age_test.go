package guard

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStartDropsHintsUnusedForOver30Days(t *testing.T) {
	path := filepath.Join(t.TempDir(), "guard.json")
	synctest.Test(t, func(t *testing.T) {
		text, err := json.Marshal(file{Version: fileVersion, Subjects: []*ward{{Subject: ours, UsedAt: time.Now()}}})
		if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(30 * 24 * time.Hour)
		at := len(newRig(t, path).subjects)
		time.Sleep(time.Second)
		if past := len(newRig(t, path).subjects); at != 1 || past != 0 {
			t.Errorf("sessions kept for 30 days: %d; for longer: %d", at, past)
		}
	})
}
