package tail

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestMissingFileIsWaitedFor(t *testing.T) {
	path := tempPath(t)
	read := followLive(path)
	wantStrings(t, read(t).lines())
	add(t, path, "one\n")
	wantStrings(t, read(t).lines(), "one")
	must(t, os.Remove(path))
	wantStrings(t, read(t).lines())
	add(t, path, "two\n")
	wantStrings(t, read(t).lines(), "two")
}

func TestObjectBeforeItsNewlineIsEmittedOnce(t *testing.T) {
	path := tempPath(t)
	read := followLive(path)
	add(t, path, `{"a":`)
	wantStrings(t, read(t).lines())
	add(t, path, `1}`)
	wantStrings(t, read(t).lines(), `{"a":1}`)
	add(t, path, "\r")
	wantStrings(t, read(t).lines())
	add(t, path, "\nnext\n")
	wantStrings(t, read(t).lines(), "next")
}

func TestRewrittenObjectWithoutNewlineIsEmitted(t *testing.T) {
	path := tempPath(t)
	read := followLive(path)
	for _, text := range []string{`{"a":1}`, `{"a":2}`} {
		write(t, path, text)
		wantStrings(t, read(t).lines(), text)
	}
}

func TestLongLineIsNotRetained(t *testing.T) {
	path := tempPath(t)
	add(t, path, strings.Repeat("x", 15<<20)+"\n"+strings.Repeat("y", 15<<20))
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	log, before := NewLog(path, newEcho), heap()
	must(t, log.Read(&sink{}))
	if kept := heap() - before; kept > 1<<20 {
		t.Errorf("%d bytes are kept", kept)
	}
	if seen := log.Parser().(*echo).Seen; seen != 1 {
		t.Errorf("the parser saw %d lines, want 1", seen)
	}
}
