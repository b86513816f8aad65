//go:build bench && linux

package bench

import (
	"os/exec"
	"testing"
	"time"
)

// BenchmarkStart times amp version, which is all start-up, in turn with a program that does nothing.
func BenchmarkStart(b *testing.B) {
	const samples = 101
	timeOf := func(argv ...string) time.Duration {
		began := time.Now()
		must(b, exec.Command(argv[0], argv[1:]...).Run())
		return time.Since(began)
	}
	var amp, nothing []time.Duration
	for range samples {
		amp, nothing = append(amp, timeOf(*ampPath, "version")), append(nothing, timeOf("true"))
	}
	report(b, map[string]float64{"amp-p50-ms": percentile(amp, 50), "true-p50-ms": percentile(nothing, 50)})
}
