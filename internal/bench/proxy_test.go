//go:build bench && linux

package bench

import (
	"crypto/tls"
	"crypto/x509"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/intercept"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

const streams, streamsAtOnce = 10_000, 200

// A target is one way to the provider, over connections that are kept alive.
type target struct {
	url    string
	client *http.Client
}

// A proxyRig is a provider, with amp and a bare proxy before it.
type proxyRig struct {
	*provider
	direct, viaBare, viaAmp *target
	amp, bare               *daemon
	// sessions are those of running agents, whose transcripts amp follows.
	sessions []string
}

func inBothModes(b *testing.B, agents int, pause time.Duration, run func(*testing.B, *proxyRig)) {
	b.Run("base-url", func(b *testing.B) { run(b, startProxyRig(b, false, agents, pause)) })
	b.Run("tls", func(b *testing.B) { run(b, startProxyRig(b, true, agents, pause)) })
}

func startProxyRig(b *testing.B, secure bool, agents int, pause time.Duration) *proxyRig {
	rig, home, data := &proxyRig{provider: startProvider(b, secure, pause)}, b.TempDir(), b.TempDir()
	for range agents {
		rig.sessions = append(rig.sessions, strings.TrimSuffix(filepath.Base(startClaudeCode(b, home).transcript.Name()), ".jsonl"))
	}
	trust := "SSL_CERT_FILE=" + rig.pemFile
	rig.amp = startDaemon(b, home, 9527, agents,
		trust, "AMP_DATADIR="+data, "AMP_PROXY_UPSTREAMS_ANTHROPIC="+rig.url, "AMP_PROXY_TARGETHOSTS=127.0.0.1")
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{trust, baselineVariable + "=" + rig.url}
	rig.bare = &daemon{b: b, pid: launch(b, cmd)}
	eventually(b, "the bare proxy", func() bool {
		conn, err := net.Dial("tcp", baselineAddr)
		return err == nil && conn.Close() == nil
	})

	through := func(proxy, caFile string) *target {
		roots := x509.NewCertPool()
		text, err := os.ReadFile(caFile)
		must(b, err)
		roots.AppendCertsFromPEM(text)
		transport := &http.Transport{MaxIdleConnsPerHost: streamsAtOnce, TLSClientConfig: &tls.Config{RootCAs: roots}}
		b.Cleanup(transport.CloseIdleConnections)
		to := &target{url: rig.url, client: &http.Client{Transport: transport, Timeout: time.Minute}}
		if proxy != "" && secure {
			transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: proxy})
		} else if proxy != "" {
			to.url = "http://" + proxy
		}
		return to
	}
	rig.direct, rig.viaBare = through("", rig.pemFile), through(baselineAddr, rig.pemFile)
	rig.viaAmp = through("127.0.0.1:9528", filepath.Join(datadir.Dir(data).CADir(), intercept.CAFile))
	return rig
}

// expectCounted fails unless amp has counted exactly so many calls, which shows that it was capturing.
func (rig *proxyRig) expectCounted(b *testing.B, calls int64) {
	const each = inputTokens + outputTokens
	got := rig.amp.summary().TotalTokens
	for deadline := time.Now().Add(20 * time.Second); got < calls*each && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		got = rig.amp.summary().TotalTokens
	}
	if got != calls*each {
		b.Fatalf("amp counted the tokens of %.2f calls, want %d", float64(got)/each, calls)
	}
}

// BenchmarkFirstByte times a request to the first byte of its answer's body:
// directly, through a bare proxy and through amp, in a new order each round.
func BenchmarkFirstByte(b *testing.B) {
	// The gap lets amp finish decoding, so that this slows no other target.
	const warmUp, samples, gap = 100, 1000, 3 * time.Millisecond
	inBothModes(b, 1, 0, func(b *testing.B, rig *proxyRig) {
		times, order := map[*target][]time.Duration{}, rand.New(rand.NewPCG(1, 2))
		targets := []*target{rig.direct, rig.viaBare, rig.viaAmp}
		for n := range warmUp + samples {
			for _, i := range order.Perm(len(targets)) {
				time.Sleep(gap)
				took, err := rig.ask(targets[i], rig.sessions[0], n)
				must(b, err)
				times[targets[i]] = append(times[targets[i]], took)
			}
		}
		at := func(via *target, p int) float64 { return percentile(times[via][warmUp:], p) }
		added := func(via *target, p int) float64 { return at(via, p) - at(rig.direct, p) }
		report(b, map[string]float64{
			"direct-p50-ms": at(rig.direct, 50), "times-bare": added(rig.viaAmp, 50) / added(rig.viaBare, 50),
			"amp-adds-p50-ms": added(rig.viaAmp, 50), "amp-adds-p99-ms": added(rig.viaAmp, 99),
			"bare-adds-p50-ms": added(rig.viaBare, 50), "bare-adds-p99-ms": added(rig.viaBare, 99),
		})
		rig.expectCounted(b, warmUp+samples)
	})
}

// BenchmarkStreams sends many streams at once through amp, and then through a
// bare proxy. It fails if amp cuts, alters or miscounts one.
func BenchmarkStreams(b *testing.B) {
	inBothModes(b, 10, 10*time.Millisecond, func(b *testing.B, rig *proxyRig) {
		figures := map[string]float64{}
		measure := func(name string, via *target, d *daemon) []error {
			began, cpu := time.Now(), d.cpu()
			failures := rig.flood(via)
			figures[name+"-streams/s"] = streams / time.Since(began).Seconds()
			figures[name+"-cpu-ms/stream"] = (d.cpu() - cpu).Seconds() * 1000 / streams
			figures[name+"-peak-MB"], figures[name+"-spoiled"] = d.peakMegabytes(), float64(len(failures))
			return failures
		}
		if failures := measure("amp", rig.viaAmp, rig.amp); len(failures) > 0 {
			b.Fatalf("%d streams were cut or altered, the first with: %v", len(failures), failures[0])
		}
		rig.expectCounted(b, streams)
		for _, problem := range rig.amp.problems() {
			b.Log(problem)
		}
		measure("bare", rig.viaBare, rig.bare)
		report(b, figures)
	})
}

func (rig *proxyRig) flood(via *target) (failures []error) {
	var clients sync.WaitGroup
	var started atomic.Int64
	var mu sync.Mutex
	for client := range streamsAtOnce {
		clients.Go(func() {
			for n := started.Add(1); n <= streams; n = started.Add(1) {
				if _, err := rig.ask(via, rig.sessions[client%len(rig.sessions)], int(n)); err != nil {
					mu.Lock()
					failures = append(failures, err)
					mu.Unlock()
				}
			}
		})
	}
	clients.Wait()
	return failures
}
