package tail

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// BenchmarkImport reads 500 MB of 200-byte lines, beside only copying them.
func BenchmarkImport(b *testing.B) {
	path := tempPath(b)
	text, _ := numbered(25_000)
	for range 100 {
		add(b, path, text)
	}
	b.Run("Import", func(b *testing.B) {
		b.SetBytes(100 * int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			must(b, Import(b.Context(), path, nil, newCounter, &sink{}))
		}
	})
	b.Run("Copy", func(b *testing.B) {
		b.SetBytes(100 * int64(len(text)))
		for b.Loop() {
			file, err := os.Open(path)
			must(b, err)
			_, err = io.Copy(io.Discard, file)
			must(b, err)
			must(b, file.Close())
		}
	})
}

// BenchmarkLatency is the time from a write to its record, beside tail -F into a pipe.
func BenchmarkLatency(b *testing.B) {
	measure := func(b *testing.B, path string, next func()) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		must(b, err)
		var times []time.Duration
		for b.Loop() {
			began := time.Now()
			_, err := file.WriteString("line\n")
			must(b, err)
			next()
			times = append(times, time.Since(began))
		}
		must(b, file.Close())
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
	}
	b.Run("Log", func(b *testing.B) {
		path := tempPath(b)
		write(b, path, "")
		lines := followWatched(b, &Notifier{}, path)
		measure(b, path, func() { <-lines })
	})
	b.Run("TailCommand", func(b *testing.B) {
		path := tempPath(b)
		write(b, path, "")
		command := exec.CommandContext(b.Context(), "tail", "-F", path)
		pipe, err := command.StdoutPipe()
		must(b, err)
		if err := command.Start(); err != nil {
			b.Skip(err)
		}
		b.Cleanup(func() { _ = command.Wait() })
		lines := bufio.NewScanner(pipe)
		measure(b, path, func() { lines.Scan() })
	})
}

// BenchmarkSafetyPoll is all the work of an idle notifier in one interval: 20
// files, and 20 folders with 5,000 files in all.
func BenchmarkSafetyPoll(b *testing.B) {
	var paths []string
	for range 20 {
		folder := b.TempDir()
		for i := range 250 {
			write(b, fmt.Sprint(folder, "/", i), "")
		}
		paths = append(paths, folder, folder+"/0")
	}
	watch := eventsOnly().Watch(paths...)
	defer watch.Close()
	for b.Loop() {
		for _, t := range watch.targets {
			watch.hub.look(t, true)
		}
	}
	b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/safetyInterval.Seconds(), "%core")
}
