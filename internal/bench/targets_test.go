//go:build bench && linux

package bench

import (
	"fmt"
	"io"
	"regexp"
	"text/tabwriter"
)

// A reading is one figure that a benchmark has reported.
type reading struct {
	benchmark, unit string
	figure          float64
}

var readings []reading

// A bound is the side of its limit on which a figure must stay.
type bound string

const (
	atMost  bound = "at most"
	atLeast bound = "at least"
)

// A goal is a target for the figures in a unit, of the benchmarks that a pattern names.
type goal struct {
	what, benchmarks, unit string
	bound                  bound
	limit                  float64
}

var goals = []goal{
	{"Latency, times that of tail -F", "Latency", "times-tail", atMost, 10},
	{"Idle, percent of a core", "Idle", "amp-%core", atMost, 0.1},
	{"Idle, MB", "Idle", "amp-MB", atMost, 40},
	{"Fan-out with none lost, events a second", "FanOut", "events/s", atLeast, 1000},
	{"Time added to the first byte, times a bare proxy's", "FirstByte", "times-bare", atMost, 1.5},
	{"Many streams with none altered, MB", "Streams", "amp-peak-MB", atMost, 150},
	{"Ingest, share of the rate of bare inserts", "Ingest", "of-bare", atLeast, 1.0 / 3},
	{"A run or a page in ten times the records, times as long", "TraceQueries/(run|page|tenants-page)", "times", atMost, 2},
	{"Forwarding, share of the rate of bare inserts", "Forward", "of-bare", atLeast, 1.0 / 3},
	{"First usage report, share of ccusage's time", "HistoryUsage", "first/ccusage", atMost, 0.8},
	{"First usage report, MB", "HistoryUsage", "first-MB", atMost, 100},
	{"Later usage report, share of ccusage's time", "HistoryUsage", "later/ccusage", atMost, 0.05},
	{"Full import, times the floor's CPU", "HistoryImport", "cpu/floor", atMost, 10},
	{"Latency during an import, times that of tail -F", "HistoryLatency", "times-tail", atMost, 10},
	{"First usage report of ten times the corpus, times as long", "HistoryTenfold/usage", "times", atMost, 11},
	{"Full import of ten times the corpus, times as long", "HistoryTenfold/import", "times", atMost, 11},
	{"Ten times the corpus, MB", "HistoryTenfold", "tenfold-MB", atMost, 200},
}

// overrun is how far a figure is on the wrong side, as a share of the limit.
func (g goal) overrun(figure float64) float64 {
	if g.bound == atLeast {
		return 1 - figure/g.limit
	}
	return figure/g.limit - 1
}

// worst returns the least kind of the readings that the goal is about.
func (g goal) worst() (figure float64, measured bool) {
	names := regexp.MustCompile("^Benchmark" + g.benchmarks + "(/|$)")
	for _, r := range readings {
		if r.unit == g.unit && names.MatchString(r.benchmark) && (!measured || g.overrun(r.figure) > g.overrun(figure)) {
			figure, measured = r.figure, true
		}
	}
	return figure, measured
}

// printVerdicts tells of each target. A miss fails nothing, since the machine's load moves every figure.
func printVerdicts(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTarget\tLimit\tWorst figure\tVerdict")
	for _, g := range goals {
		fmt.Fprintf(table, "%s\t%s %.4g\t", g.what, g.bound, g.limit)
		switch figure, measured := g.worst(); {
		case !measured:
			fmt.Fprintln(table, "\tnot measured")
		case g.overrun(figure) <= 0:
			fmt.Fprintf(table, "%.4g\theld\n", figure)
		default:
			fmt.Fprintf(table, "%.4g\tMISSED by %.1f%%\n", figure, 100*g.overrun(figure))
		}
	}
	_ = table.Flush()
}
