package cursor

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestHeaderPastTheLimitsIsListedBare(t *testing.T) {
	home := t.TempDir()
	s := newStore(t, home)
	s.put("deep", time.Now(), `"a":`+strings.Repeat("[", 10_001)+strings.Repeat("]", 10_001)+",")
	s.put("plain", time.Now(), "")
	headers, err := readHeaders(t.Context(), filepath.Join(home, ".config", "Cursor", "User", "globalStorage", storeName), time.UnixMilli(0))
	must(t, err)
	if len(headers) != 2 || headers[0].info.Title != "" || headers[1].info.Title != "Tidy up" {
		t.Errorf("got %+v", headers)
	}
}
