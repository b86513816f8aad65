package tail

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A follower returns what is new in a file each time it is called.
type follower func(t failer) *sink

func followLive(path string) follower {
	log := NewLog(path, newEcho)
	return func(t failer) *sink {
		out := &sink{}
		must(t, log.Read(out))
		return out
	}
}

// followByImport keeps nothing but the checkpoint, as across a restart.
func followByImport(path string) follower {
	var checkpoint []byte
	return func(t failer) *sink {
		out := &sink{}
		must(t, Import(context.Background(), path, checkpoint, newEcho, out))
		checkpoint = out.checkpoint()
		return out
	}
}

func bothWays(t *testing.T, test func(t *testing.T, path string, read follower)) {
	for name, follow := range map[string]func(string) follower{"Log": followLive, "Import": followByImport} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			test(t, path, follow(path))
		})
	}
}

func TestHalfLineWaitsForTheRest(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		add(t, path, "one\n"+`{"a":{"b":1}`)
		wantStrings(t, read(t).lines(), "one")
		wantStrings(t, read(t).lines())
		add(t, path, "}\n")
		out := read(t)
		wantStrings(t, out.lines(), `{"a":{"b":1}}`)
		wantStrings(t, []string{out.records[0].Name}, "..")
		wantStrings(t, read(t).lines())
	})
}

func TestSavedFileReadsLikeACleanOne(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		add(t, path, "\uFEFF{}\r\n\r\n \t\n\n  indented\r\n{\"last\":1}")
		out := read(t)
		wantStrings(t, out.lines(), "{}", "  indented", `{"last":1}`)
		wantStrings(t, out.skips)
	})
}

func TestBadLineCostsOnlyItself(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		add(t, path, "one\n\nmalformed\npanic secret\nout of range\ntwo\n")
		out := read(t)
		wantStrings(t, out.lines(), "one", "two")
		wantStrings(t, out.skips, "line 3: not JSON", "line 4: the parser panicked with a string",
			"line 5: the parser panicked: runtime error: index out of range [12] with length 12")
	})
}

func TestLineAtTheLimitIsRead(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		usual, longest := strings.Repeat("x", 15<<20), strings.Repeat("y", MaxLine)
		add(t, path, usual+"\n"+longest+"\nafter\n")
		wantStrings(t, read(t).lines(), usual, longest, "after")
	})
}

func TestLinePastTheLimitIsSkippedInBoundedMemory(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		add(t, path, "before\n")
		must(t, os.Truncate(path, 4*MaxLine))
		wantStrings(t, read(t).lines(), "before")
		add(t, path, "\nafter\n")
		var out *sink
		if used := allocated(func() { out = read(t) }); used > 2*MaxLine {
			t.Errorf("allocated %d MB", used>>20)
		}
		wantStrings(t, out.lines(), "after")
		wantStrings(t, out.skips, "line 2: longer than the limit of 64 MB")
		add(t, path, "more\n")
		wantStrings(t, read(t).lines(), "more")
	})
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestChangedFileIsReadAgainWithANewParser(t *testing.T) {
	padding := strings.Repeat("p", 4*edgeSize)
	text := func(middle, end string) string { return padding + "\n" + middle + "\n" + padding + end + "\n" }
	later := time.Now().Add(time.Hour)
	changes := map[string]func(t *testing.T, path string){
		"truncated":                    func(t *testing.T, path string) { write(t, path, "short\n") },
		"longer, with the same header": func(t *testing.T, path string) { write(t, path, text("old", "B")+"more\n") },
		"longer, with the same ending": func(t *testing.T, path string) { write(t, path, "q"+text("old", "A")[1:]+"more\n") },
		"the same size, another middle": func(t *testing.T, path string) {
			write(t, path, text("new", "A"))
			must(t, os.Chtimes(path, later, later))
		},
		"the same size and time": func(t *testing.T, path string) {
			info, err := os.Stat(path)
			must(t, err)
			write(t, path, text("old", "B"))
			must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		},
		"replaced, with the same edges": func(t *testing.T, path string) {
			write(t, path+".new", text("new", "A")+"more\n")
			must(t, os.Rename(path+".new", path))
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, path string, read follower) {
				write(t, path, text("old", "A"))
				read(t)
				change(t, path)
				content, err := os.ReadFile(path)
				must(t, err)
				out := read(t)
				wantStrings(t, out.lines(), strings.Fields(string(content))...)
				wantStrings(t, []string{out.records[0].Name}, ".")
			})
		})
	}
}

func TestSameContentIsNotReadAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		write(t, path, "one\n")
		read(t)
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
		wantStrings(t, read(t).lines())
		write(t, path+".new", "one\ntwo\n")
		must(t, os.Rename(path+".new", path))
		wantStrings(t, read(t).lines(), "two")
	})
}

func TestRewrittenHalfLineIsRead(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		write(t, path, "one\nhalf of a long line")
		read(t)
		write(t, path, "one\ntwo\n")
		wantStrings(t, read(t).lines(), "two")
	})
}

func TestGrowthWithTheSameTimeIsRead(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		for _, line := range []string{"one", "two"} {
			add(t, path, line+"\n")
			must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
			wantStrings(t, read(t).lines(), line)
		}
	})
}

func TestAppendCostsOnlyItsOwnBytes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("counting bytes read needs /proc")
	}
	bothWays(t, func(t *testing.T, path string, read follower) {
		add(t, path, strings.Repeat(strings.Repeat("x", 999)+"\n", 8000))
		read(t)
		add(t, path, "new\n")
		if n := bytesRead(t, func() { wantStrings(t, read(t).lines(), "new") }); n > 8*edgeSize {
			t.Errorf("read %d bytes", n)
		}
	})
	t.Run("PieceOfALongLine", func(t *testing.T) {
		path := tempPath(t)
		read := followLive(path)
		add(t, path, strings.Repeat("x", 1<<20))
		read(t)
		add(t, path, "piece")
		if n := bytesRead(t, func() { read(t) }); n > 8*edgeSize {
			t.Errorf("read %d bytes", n)
		}
	})
}

func bytesRead(t *testing.T, f func()) int {
	total := func() (n int) {
		counts, err := os.ReadFile("/proc/self/io")
		if _, _ = fmt.Sscanf(string(counts), "rchar: %d", &n); n == 0 {
			t.Skipf("the system does not count bytes read: %v", err)
		}
		return n
	}
	before := total()
	f()
	return total() - before
}

func TestBatchesAreBounded(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, read follower) {
		const lines, length = 20_000, 128
		add(t, path, strings.Repeat(strings.Repeat("x", length-1)+"\n", lines))
		out := read(t)
		for _, size := range out.batches {
			if size > batchRecords+chunkSize/length {
				t.Errorf("a batch of %d records", size)
			}
		}
		if len(out.records) != lines {
			t.Errorf("%d records, want %d", len(out.records), lines)
		}
	})
}

func TestAnySplitOfWritesGivesTheSameLines(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	path := tempPath(t)
	words := []string{"", "plain", "é世", `{}`, `{"a":{"b":"}"}}`, strings.Repeat("x", 3*edgeSize), strings.Repeat("y", chunkSize)}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark")
		var want []string
		for _, line := range rapid.SliceOfN(rapid.SampledFrom(words), 1, 8).Draw(t, "lines") {
			text += line + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
			if line != "" {
				want = append(want, line+strings.Repeat(".", len(want)+1))
			}
		}
		write(t, path, "")
		readLive, readImport := followLive(path), followByImport(path)
		var live, imported []string
		for text != "" {
			n := rapid.IntRange(1, len(text)).Draw(t, "write")
			add(t, path, text[:n])
			text = text[n:]
			for _, r := range readLive(t).records {
				live = append(live, r.Text+r.Name)
			}
			for _, r := range readImport(t).records {
				// A last line without a newline comes again, the same.
				if len(imported) == 0 || imported[len(imported)-1] != r.Text+r.Name {
					imported = append(imported, r.Text+r.Name)
				}
			}
		}
		wantStrings(t, live, want...)
		wantStrings(t, imported, want...)
	})
}
