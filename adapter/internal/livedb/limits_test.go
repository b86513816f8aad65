package livedb

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALogOfOverAMillionPagesIsRefused(t *testing.T) {
	index := walIndex{pageSize: 512, offsets: make(map[uint32]int64, 1<<20)}
	for page := range uint32(1<<20 - 1) {
		index.offsets[page] = 0
	}
	var (
		frames []byte
		sum    checksum
	)
	for more, want := range []string{"<nil>", "over a million pages"} {
		frame := make([]byte, frameHeaderSize+index.pageSize)
		binary.BigEndian.PutUint32(frame, 1<<20+uint32(more))
		sum = index.add(index.add(sum, frame[:8]), frame[frameHeaderSize:])
		binary.BigEndian.PutUint64(frame[16:], uint64(sum[0])<<32|uint64(sum[1]))
		frames = append(frames, frame...)
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, frames, 0o600); err != nil {
			t.Fatal(err)
		}
		wal, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = index.extend(wal); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		_ = wal.Close()
	}
}
