package detour

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsPastTheLimitAreRefused(t *testing.T) {
	for size, want := range map[int]string{4 << 20: "<nil>", 4<<20 + 1: "4 MiB"} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte("{}"+strings.Repeat(" ", size-2)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadSettings(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
