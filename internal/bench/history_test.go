//go:build bench && linux

package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkHistoryUsage runs in turn the floor, ccusage, and amp usage twice in a new data folder.
func BenchmarkHistoryUsage(b *testing.B) {
	c := openCorpus(b, *corpusDir)
	c.floor() // fills the page cache
	var floors, peers, firsts, laters []effort
	for range *rounds {
		peer, _ := c.run(nil, *ccusage, "claude", "daily", "--json", "--offline")
		data := b.TempDir()
		floors, peers = append(floors, c.floor()), append(peers, peer)
		firsts = append(firsts, c.usage(data))
		laters = append(laters, c.usage(data))
	}
	peer, first, later := typical(peers), typical(firsts), typical(laters)
	figures := figuresOf(map[string]effort{"floor": typical(floors), "ccusage": peer, "first": first, "later": later})
	figures["first/ccusage"], figures["later/ccusage"], figures["cents"] = first.wall/peer.wall, later.wall/peer.wall, 100*c.dollars
	report(b, figures)
}

// BenchmarkHistoryImport runs in turn the floor, and an import of every record with the search index.
func BenchmarkHistoryImport(b *testing.B) {
	c := openCorpus(b, *corpusDir)
	c.floor()
	var floors, imports []effort
	var data string
	for range *rounds {
		data = b.TempDir()
		floors, imports = append(floors, c.floor()), append(imports, c.importAll(data))
	}
	floor, full := typical(floors), typical(imports)
	figures := figuresOf(map[string]effort{"floor": floor, "import": full})
	figures["cpu/floor"], figures["disk-MB"] = full.cpu/floor.cpu, megabytesIn(b, data)
	report(b, figures)
}

func megabytesIn(b *testing.B, dir string) (megabytes float64) {
	entries, err := os.ReadDir(dir)
	must(b, err)
	for _, entry := range entries {
		info, err := entry.Info()
		must(b, err)
		megabytes += float64(info.Size()) / 1e6
	}
	return megabytes
}

// BenchmarkHistoryLatency is BenchmarkLatency for as long as the daemon imports the corpus.
func BenchmarkHistoryLatency(b *testing.B) {
	const gap = 3 * time.Millisecond
	c := openCorpus(b, *corpusDir)
	c.floor()
	home := b.TempDir()
	a := startCodex(b, home)
	d := startDaemon(b, home, 9527, 1, "CLAUDE_CONFIG_DIR="+c.root, "AMP_SERVER_AUTH=none", "AMP_DATADIR="+filepath.Join(home, "data"))
	events := followFeed(b, d)
	file, lines := followWithTail(b)

	imported := make(chan error, 1)
	go func() { imported <- d.search() }()
	var viaAmp, viaTail []time.Duration
	for len(imported) == 0 {
		kind := string(a.step())
		text := a.take()
		time.Sleep(gap)
		viaAmp = append(viaAmp, timeAppend(b, a.transcript, text, events, kind))
		time.Sleep(gap)
		viaTail = append(viaTail, timeAppend(b, file, text, lines, "line"))
		for range bytes.Count(text, []byte("\n")) - 1 {
			<-lines
		}
	}
	must(b, <-imported)
	if len(viaAmp) < 100 {
		b.Fatalf("the import left time for only %d samples", len(viaAmp))
	}
	report(b, map[string]float64{
		"amp-p50-ms": percentile(viaAmp, 50), "amp-p99-ms": percentile(viaAmp, 99),
		"tail-p50-ms": percentile(viaTail, 50), "tail-p99-ms": percentile(viaTail, 99),
		"times-tail": percentile(viaAmp, 50) / percentile(viaTail, 50), "samples": float64(len(viaAmp)), "peak-MB": d.peakMegabytes(),
	})
}

// search returns once the index is complete.
func (d *daemon) search() error {
	reply, err := http.Get("http://" + d.addr + "/api/history/search?q=" + url.QueryEscape(*word))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("search: %s", reply.Status)
	}
	return nil
}

// BenchmarkHistoryTenfold runs each command once on the large corpus, between two runs on the small one.
func BenchmarkHistoryTenfold(b *testing.B) {
	for _, command := range []struct {
		name string
		run  func(corpus, string) effort
	}{{"usage", corpus.usage}, {"import", corpus.importAll}} {
		b.Run(command.name, func(b *testing.B) {
			small, large := openCorpus(b, *corpusDir), openCorpus(b, *tenfoldDir)
			small.floor()
			large.floor()
			data := b.TempDir()
			before, tenfold, after := command.run(small, b.TempDir()), command.run(large, data), command.run(small, b.TempDir())
			once := effort{(before.wall + after.wall) / 2, (before.cpu + after.cpu) / 2, max(before.megabytes, after.megabytes)}
			figures := figuresOf(map[string]effort{"once": once, "tenfold": tenfold, "later-usage": large.usage(data)})
			figures["times"], figures["times-cpu"] = tenfold.wall/once.wall, tenfold.cpu/once.cpu
			report(b, figures)
		})
	}
}
