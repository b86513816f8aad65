//go:build bench && linux

package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	spans "github.com/agent-monitor-proxy/amp/internal/report"
)

var soakTime = flag.Duration("soak", 0, "how long BenchmarkSoak runs; without it, it is skipped")

const (
	// In a shift, visitors start, take their turns and are killed.
	visitors, turnsPerShift, soakStep = 8, 10, 200 * time.Millisecond
	spanInput, spanOutput             = 1200, 80
	// abandonedSession has the streams whose client hung up.
	abandonedSession = "abandoned"
)

// A soak is one daemon, and the ledger of all that it was shown.
type soak struct {
	*proxyRig
	home, key string
	// residents run from the first shift to the last.
	residents []*agent
	// These count model calls, by the way that amp learns of them.
	inFiles, proxied, abandoned, reported int
}

// BenchmarkSoak works one daemon in shifts, and prints what it holds after each.
// It fails if that grows, or if history differs from the ledger.
func BenchmarkSoak(b *testing.B) {
	if *soakTime == 0 {
		b.Skip("give it a length, such as -soak 20m")
	}
	s := startSoak(b)
	held := map[string][]float64{}
	for began := time.Now(); (time.Since(began) < *soakTime || len(held["files"]) < 4) && !b.Failed(); {
		b.Run("shift", func(b *testing.B) {
			figures := s.holdings(b)
			for unit, figure := range figures {
				held[unit] = append(held[unit], figure)
			}
			s.shift(b)
			report(b, figures)
		})
	}
	b.Run("end", func(b *testing.B) {
		s.expectLedger(b)
		figures := map[string]float64{"calls": float64(s.calls())}
		// The bounded lists fill in the first half, so the last two quarters are compared.
		// Work in hand raises single readings, and only a leak raises the lowest.
		for unit, slack := range map[string]float64{"goroutines": 3, "files": 3, "heap-MB": 5, "resident-MB": 10} {
			n := len(held[unit])
			third, last := slices.Min(held[unit][n/2:n*3/4]), slices.Min(held[unit][n*3/4:])
			figures["q3-"+unit], figures["q4-"+unit] = third, last
			if last > third+slack {
				b.Errorf("%s grew from %.1f to %.1f", unit, third, last)
			}
		}
		report(b, figures)
	})
}

func startSoak(b *testing.B) *soak {
	s := &soak{proxyRig: &proxyRig{provider: startProvider(b, false, time.Millisecond)}, home: b.TempDir()}
	s.residents = startAgents(b, s.home, len(agentTypes))
	s.amp = startDaemon(b, s.home, 9527, len(s.residents),
		"AMP_SERVER_AUTH=none", "MASTER_API_KEY="+masterKey, "AMP_PROXY_UPSTREAMS_ANTHROPIC="+s.url)
	s.viaAmp = &target{url: "http://127.0.0.1:9528", client: &http.Client{Timeout: time.Minute}}
	project, err := s.amp.post("/v1/projects", "X-Master-Key", masterKey, []byte(`{"name":"soak"}`))
	must(b, err)
	s.key = project.Get("apiKey").Str
	events := followFeed(b, s.amp)
	go func() {
		for range events {
			continue
		}
	}()
	return s
}

func (s *soak) calls() int { return s.inFiles + s.proxied + s.abandoned + s.reported }

func (s *soak) shift(b *testing.B) {
	agents := append(startAgents(b, s.home, visitors), s.residents...)
	s.stallClients(b)
	for range turnsPerShift * stepsPerTurn {
		var traffic sync.WaitGroup
		traffic.Go(func() { s.useProxy(b) })
		traffic.Go(func() { s.postTrace(b) })
		for _, a := range agents {
			// An agent's odd steps are its model calls.
			s.inFiles += a.steps % 2
			a.play(1)
		}
		time.Sleep(soakStep)
		traffic.Wait()
	}
	s.get(b, "/api/history/search?q=rounded")
	s.get(b, "/api/instances?resources=true")
}

// useProxy makes one whole call, and hangs up in the middle of another.
func (s *soak) useProxy(b *testing.B) {
	s.proxied++
	if _, err := s.ask(s.viaAmp, fmt.Sprint("client-", s.proxied%2), s.proxied); err != nil {
		b.Error(err)
	}
	s.abandoned++
	request, _ := http.NewRequest(http.MethodPost, s.viaAmp.url+"/v1/messages", strings.NewReader(string(s.request)))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {"sk-ant-made-up"},
		"X-Claude-Code-Session-Id": {abandonedSession}, "X-Response-Id": {fmt.Sprint("left", s.abandoned)},
	}
	reply, err := s.viaAmp.client.Do(request)
	if err != nil {
		b.Error(err)
		return
	}
	defer reply.Body.Close()
	if _, err := io.CopyN(io.Discard, reply.Body, 500); err != nil {
		b.Error(err)
	}
}

// postTrace reports a new trace, twice.
func (s *soak) postTrace(b *testing.B) {
	s.reported++
	body, _ := json.Marshal(map[string]any{"spans": []spans.Span{{
		TraceID: fmt.Sprint("trace", s.reported), SpanID: "call", Status: "ok", StartedAt: time.Now().Format(time.RFC3339Nano), DurationMs: new(1.0),
		Type: spans.TypeLLM, Name: "openai.chat", Provider: "openai", Model: "gpt-4o", InputTokens: new(int64(spanInput)), OutputTokens: new(int64(spanOutput)),
	}}})
	for range 2 {
		if answer, err := s.amp.post("/v1/ingest", "X-API-Key", s.key, body); err != nil || answer.Get("accepted").Int() != 1 {
			b.Errorf("ingest answered %s: %v", answer, err)
		}
	}
}

// stallClients opens connections that say something and then neither read nor
// write. They vanish, with a reset, when the shift ends.
func (s *soak) stallClients(b *testing.B) {
	const host, proxy = " HTTP/1.1\r\nHost: localhost\r\n", "127.0.0.1:9528"
	for _, client := range []struct{ addr, says string }{
		{s.amp.addr, ""},
		{s.amp.addr, "GET /api/instances" + host},
		{s.amp.addr, "GET /api/events?init=true" + host + "\r\n"},
		{s.amp.addr, "GET /api/history/export?since=1m" + host + "\r\n"},
		{s.amp.addr, "GET /ws" + host + "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: c29hayBzb2FrIHNvYWsgcw==\r\n\r\n"},
		{s.amp.addr, "POST /v1/traces" + host + "Content-Type: application/json\r\nContent-Length: 9000\r\n\r\n{"},
		{proxy, ""},
		{proxy, "POST /v1/messages" + host + "Anthropic-Version: 2023-06-01\r\nX-Api-Key: sk-ant-made-up\r\nContent-Length: 9000\r\n\r\n{"},
		{proxy, "CONNECT " + strings.TrimPrefix(s.url, "http://") + host + "\r\n"},
	} {
		for range 3 {
			conn, err := net.Dial("tcp", client.addr)
			must(b, err)
			tcp, _ := conn.(*net.TCPConn)
			must(b, tcp.SetReadBuffer(1024))
			must(b, tcp.SetLinger(0))
			b.Cleanup(func() { _ = conn.Close() })
			_, err = io.WriteString(conn, client.says)
			must(b, err)
		}
	}
}

func (s *soak) get(b *testing.B, path string) string {
	reply, err := http.Get("http://" + s.amp.addr + path)
	must(b, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		b.Fatalf("%s answered %s: %s, %v", path, reply.Status, body, err)
	}
	return string(body)
}

// holdings waits until amp has lost the last shift's visitors, and reads its metrics.
func (s *soak) holdings(b *testing.B) map[string]float64 {
	eventually(b, "amp to lose the visitors", func() bool {
		time.Sleep(time.Second)
		return len(gjson.Get(s.get(b, "/api/instances?agent=claude-code,codex"), "#(pid>0)#").Array()) == len(s.residents)
	})
	text := s.get(b, "/metrics")
	metric := func(name string) float64 {
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		line, _, _ := strings.Cut(rest, "\n")
		figure, err := strconv.ParseFloat(line, 64)
		must(b, err)
		return figure
	}
	return map[string]float64{
		"goroutines": metric("go_goroutines"), "files": metric("process_open_fds"),
		// The collector's goal follows what was live at its last run, and so does not swing between runs.
		"heap-MB": metric("go_memstats_next_gc_bytes") / 1e6, "resident-MB": s.amp.megabytes(),
	}
}

func (s *soak) expectLedger(b *testing.B) {
	s.holdings(b)
	usage := func(query string) gjson.Result { return gjson.Get(s.get(b, "/api/history/usage"+query), "totals") }
	got, files := usage(""), int64(s.inFiles)
	// A stream that was left has its input, and as much output as amp had seen.
	seen := usage("?session=" + abandonedSession).Get("outputTokens").Int()
	for field, want := range map[string]int64{
		"requests":        int64(s.calls()),
		"inputTokens":     files*tokens.Input + int64((s.proxied+s.abandoned)*inputTokens+s.reported*spanInput),
		"cacheReadTokens": files * tokens.CacheRead,
		"outputTokens":    files*tokens.Output + int64(s.proxied*outputTokens+s.reported*spanOutput) + seen,
	} {
		if got.Get(field).Int() != want {
			b.Errorf("history has %s %s, want %d", got.Get(field), field, want)
		}
	}
	for _, problem := range s.amp.problems() {
		b.Log(problem)
	}
}
