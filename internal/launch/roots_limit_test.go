package launch

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileOfRootsPastTheLimitIsPassedOver(t *testing.T) {
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("a")})
	for size, read := range map[int]bool{4 << 20: true, 4<<20 + 1: false} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, append(root, make([]byte, size-len(root))...), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := certificatesIn(path); (got != nil) != read {
			t.Errorf("%d bytes give %q", size, got)
		}
	}
}
