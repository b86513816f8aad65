//go:build bench && linux

package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

var (
	corpusDir  = flag.String("corpus", "", "a folder with Claude Code's transcripts in home/.claude, and their truth.json")
	tenfoldDir = flag.String("tenfold", "", "a corpus of ten times that size")
	ccusage    = flag.String("ccusage", "", "the ccusage command")
	word       = flag.String("word", "eme", "a word that a search finds in the corpus")
)

// listPrices are Anthropic's, in dollars for a million tokens of input, written
// down apart from amp's table. Every other rate is a fixed multiple.
var listPrices = map[string]float64{
	"claude-haiku-4-5-20251001": 1, "claude-sonnet-4-5-20250929": 3, "claude-opus-4-5-20251101": 5,
}

// A corpus is transcripts whose totals are known.
type corpus struct {
	b *testing.B
	// root is the .claude folder.
	root    string
	total   count
	dollars float64
}

func openCorpus(b *testing.B, dir string) corpus {
	if dir == "" {
		b.Skip("no corpus: see internal/bench/run")
	}
	// A child's peak memory starts at this process's, which earlier benchmarks have raised.
	debug.FreeOSMemory()
	must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	text, err := os.ReadFile(filepath.Join(dir, "truth.json"))
	must(b, err)
	var truth struct {
		Total   count
		ByModel map[string]struct {
			count
			CacheWrite1h int64 `json:"cache_write_1h"`
		} `json:"by_model"`
	}
	must(b, json.Unmarshal(text, &truth))
	root, err := filepath.Abs(filepath.Join(dir, "home", ".claude"))
	must(b, err)
	c := corpus{b: b, root: root, total: truth.Total}
	for model, t := range truth.ByModel {
		hundredths := 100*t.Input + 500*t.Output + 10*t.CacheRead + 125*(t.CacheWrite-t.CacheWrite1h) + 200*t.CacheWrite1h
		c.dollars += listPrices[model] * float64(hundredths) / 1e8
	}
	return c
}

// An effort is what one command took.
type effort struct{ wall, cpu, megabytes float64 }

// run gives a command the corpus as Claude Code's folder.
func (c corpus) run(env []string, argv ...string) (effort, []byte) {
	c.b.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{"CLAUDE_CONFIG_DIR=" + c.root, "AMP_PRICES_REFRESH=off"})
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	began := time.Now()
	out, err := cmd.Output()
	wall := time.Since(began)
	if err != nil {
		c.b.Fatalf("%q: %v\n%s", argv, err, &complaint)
	}
	state := cmd.ProcessState
	return effort{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6}, out
}

// usage fails unless the tokens are exact, and the cost too, to the cent.
func (c corpus) usage(data string) effort {
	c.b.Helper()
	took, out := c.run(nil, *ampPath, "usage", "--json", "--data-dir", data)
	var answer struct {
		Totals struct {
			event.Usage
			Requests int64
		}
	}
	must(c.b, json.Unmarshal(out, &answer))
	t := answer.Totals
	c.isExact("amp", count{t.Requests, t.InputTokens, t.OutputTokens, t.CacheWriteTokens, t.CacheReadTokens})
	if !t.CostKnown {
		c.b.Fatal("amp left calls unpriced")
	}
	if math.Abs(*t.CostUSD-c.dollars) > 0.005 {
		c.b.Fatalf("amp's cost is $%.4f, want $%.4f", *t.CostUSD, c.dollars)
	}
	return took
}

// importAll is a search in an empty data folder, which waits for every record and the index.
func (c corpus) importAll(data string) effort {
	c.b.Helper()
	took, out := c.run(nil, *ampPath, "search", *word, "--json", "--data-dir", data)
	var hits []json.RawMessage
	must(c.b, json.Unmarshal(out, &hits))
	if len(hits) == 0 {
		c.b.Fatal("the search found nothing")
	}
	c.usage(data)
	return took
}

func (c corpus) floor() effort {
	c.b.Helper()
	took, out := c.run([]string{floorVariable + "=" + c.root}, os.Args[0])
	var got count
	must(c.b, json.Unmarshal(out, &got))
	c.isExact("the floor", got)
	return took
}

func (c corpus) isExact(who string, got count) {
	c.b.Helper()
	if got != c.total {
		c.b.Fatalf("%s counts %+v, want %+v", who, got, c.total)
	}
}

// typical has the median times and the highest memory.
func typical(efforts []effort) effort {
	sorted := func(of func(effort) float64) []effort {
		return slices.SortedFunc(slices.Values(efforts), func(a, b effort) int { return cmp.Compare(of(a), of(b)) })
	}
	return effort{
		wall:      sorted(func(e effort) float64 { return e.wall })[len(efforts)/2].wall,
		cpu:       sorted(func(e effort) float64 { return e.cpu })[len(efforts)/2].cpu,
		megabytes: sorted(func(e effort) float64 { return -e.megabytes })[0].megabytes,
	}
}

// figuresOf names each effort's figures for report.
func figuresOf(efforts map[string]effort) map[string]float64 {
	figures := map[string]float64{}
	for name, e := range efforts {
		figures[name+"-s"], figures[name+"-cpu-s"], figures[name+"-MB"] = e.wall, e.cpu, e.megabytes
	}
	return figures
}
