package spanfile

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

func TestThe64SubfoldersWithTheNewestFilesAreWatched(t *testing.T) {
	f := &Follower{files: map[string]file{}}
	for i := range 65 {
		f.files[filepath.Join(strconv.Itoa(i), "a.jsonl")] = file{Transcript: adapter.Transcript{ModTime: time.Unix(int64(i), 0)}}
	}
	if got := f.watched(); len(got) != 64 || slices.Contains(got, "0") {
		t.Error(got)
	}
}
