//go:build bench && linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

var (
	ampPath = flag.String("amp", "", "the amp binary")
	window  = flag.Duration("window", time.Minute, "how long the idle benchmark measures")
	busy    = flag.Duration("busy", 16*time.Second, "how long the agents of the fan-out benchmark work")
	rounds  = flag.Int("rounds", 3, "how often the benchmarks of ingest and history repeat")
)

// standInVariable makes this binary the process of a pretend agent.
const standInVariable = "BENCH_STAND_IN"

func TestMain(m *testing.M) {
	if os.Getenv(standInVariable) != "" {
		time.Sleep(24 * time.Hour)
		return
	}
	if provider := os.Getenv(baselineVariable); provider != "" {
		fmt.Fprintln(os.Stderr, serveBaseline(provider))
		os.Exit(1)
	}
	if root := os.Getenv(floorVariable); root != "" {
		if err := printFloor(root); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	flag.Parse()
	if os.Getenv("ISOLATED_HOME") == "" || *ampPath == "" {
		fmt.Fprintln(os.Stderr, "amp would watch this machine's processes: start the benchmarks with internal/bench/run")
		os.Exit(2)
	}
	m.Run()
	printVerdicts(os.Stdout)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// launch starts a process that ends with the benchmark.
func launch(b *testing.B, cmd *exec.Cmd) int {
	b.Helper()
	must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func eventually(b *testing.B, what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting for %s", what)
		}
	}
}

// percentile is in milliseconds.
func percentile(samples []time.Duration, p int) float64 {
	slices.Sort(samples)
	return samples[(len(samples)-1)*p/100].Seconds() * 1000
}

// report shows figures by unit, in place of the time that the benchmark took.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
		readings = append(readings, reading{b.Name(), unit, figure})
	}
}
