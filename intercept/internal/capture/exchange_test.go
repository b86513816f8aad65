package capture

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

const asked = "[prompt List the files]"

func plainTurn() []string {
	return []string{asked, "thinking", "model_call succeeded 12", "[reply Done.]", "[turn_end succeeded]"}
}

func TestAnUnknownProgramShowsItsWholeTurnInOrder(t *testing.T) {
	r := newRig()
	r.before = func(records []event.Record) {
		if records[0].Kind == event.KindPrompt {
			time.Sleep(10 * headStart) // gives the second exchange its chance to overtake
		}
	}
	req := messages("User-Agent", "My Bot/1.2 (linux)")
	r.exchange(req, question, 200, opening+toolUse+closing)
	r.exchange(req, results, 200, answer)
	r.expect(t, asked, "[thinking]", "model_call succeeded 12", "[tool_call ls]",
		"[tool_call succeeded]", "[thinking]", "model_call succeeded 12", "[reply Done.]", "[turn_end succeeded]")
	if want := (adapter.Origin{SessionID: "my-bot-anthropic"}); !slices.Equal(slices.Compact(r.origins), []adapter.Origin{want}) {
		t.Errorf("origins: %v", r.origins)
	}
}

func TestThinkingComesBeforeTheResponseAndTimesAreTheWires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(), time.Now()
		x := r.send(messages("Toy", "s"), question)
		time.Sleep(time.Second)
		synctest.Wait()
		if len(r.records) != 2 || !r.records[1].Start.Equal(start) {
			t.Errorf("before the response: %+v", r.records)
		}
		body := respond(x, 200, &chunks{[]string{opening, toolUse, closing}}, "Request-Id", "req_1")
		for range 3 {
			_, _ = body.Read(make([]byte, 1024))
			time.Sleep(time.Second)
		}
		r.expect(t, asked, "thinking", "model_call succeeded 12", "tool_call ls")
		got := r.records[2]
		if got.ID != "msg_1" || got.Call.RequestID != "req_1" || got.Source != event.SourceProxy ||
			got.Call.FirstToken != 2*time.Second || got.End.Sub(got.Start) != 3*time.Second {
			t.Errorf("got %+v with %+v", got, got.Call)
		}
	})
}

func TestEachWayToEnd(t *testing.T) {
	refusal := func(status int, message string) func(*Exchange) {
		return read(status, strings.NewReader(`{"type":"error","error":{"message":"`+message+`"}}`))
	}
	cut := func(err error) func(*Exchange) {
		return read(200, io.MultiReader(strings.NewReader(opening+toolUse), iotest.ErrReader(err)))
	}
	for name, c := range map[string]struct {
		end     func(*Exchange)
		retries bool
		want    []string
	}{
		"hang-up":       {end: cut(context.Canceled), want: []string{"model_call interrupted 8", "[turn_end interrupted]"}},
		"early hang-up": {end: func(x *Exchange) { x.Fail(context.Canceled) }, want: []string{"[turn_end interrupted]"}},
		"cut":           {end: cut(io.EOF), want: []string{"model_call failed 8", "note error the response broke off", "[idle]"}},
		"final error":   {end: refusal(400, "no"), want: []string{"[note error no]", "[turn_end failed no]"}},
		"retried error": {end: refusal(529, "busy"), want: []string{"note error busy", "[idle]"}},
		"recorded too":  {end: refusal(529, "busy"), retries: true, want: []string{"[note error busy]", "[idle]"}},
		"redirect":      {end: read(307, strings.NewReader("moved")), want: []string{"[idle]"}},
		"amp stops":     {end: func(*Exchange) {}, want: []string{"[idle]"}},
		"quoted key":    {end: refusal(500, "bad made-up-key"), want: []string{"note error bad [redacted]", "[idle]"}},
		"no connection": {
			end:  func(x *Exchange) { x.Fail(&url.Error{URL: "https://host/?key=k", Err: errors.New("refused")}) },
			want: []string{"note error no response: refused", "[idle]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig()
			r.options.Namers[0] = toy{retries: c.retries}
			c.end(r.send(messages("Toy", "s", "Authorization", "Bearer made-up-key"), question))
			r.expect(t, append([]string{asked, "thinking"}, c.want...)...)
		})
	}
}

func read(status int, body io.Reader) func(*Exchange) {
	return func(x *Exchange) { _, _ = io.Copy(io.Discard, respond(x, status, body)) }
}

func TestARetryDoesNotRepeatItsPrompt(t *testing.T) {
	r := newRig()
	r.exchange(messages("Toy", "s"), question, 500, "")
	r.exchange(messages("Toy", "s"), question, 200, answer)
	r.exchange(messages("Toy", "s"), question, 200, answer)
	r.expect(t, slices.Concat([]string{asked, "thinking", "note error HTTP 500 Internal Server Error", "[idle]"}, plainTurn()[1:], plainTurn())...)
}

func TestCallsAndToolsWithoutIDsAreGivenTheirOwn(t *testing.T) {
	r := newRig()
	const end = `,"done":true,"done_reason":"stop","prompt_eval_count":2,"eval_count":1}`
	r.exchange(post("/api/chat"), question, 200, `{"message":{"tool_calls":[{"function":{"name":"ls","arguments":{}}}]}`+end)
	r.exchange(post("/api/chat"), `{"messages":[{"role":"tool","tool_name":"ls","content":"a"}]}`, 200, `{"message":{}`+end)
	r.expect(t, asked, "[thinking]", "model_call succeeded 3", "[tool_call ls]",
		"[tool_call ls succeeded]", "[thinking]", "model_call succeeded 3", "[turn_end succeeded]")
	if got := r.records; got[2].ID == got[6].ID || got[3].ID == "" || got[3].ID != got[4].ID {
		t.Errorf("got %+v", got)
	}
}

func TestAttribution(t *testing.T) {
	agent := adapter.Identity{Type: "toy"}
	tag := adapter.Origin{Agent: adapter.Identity{Type: "tagged"}, PID: 7, Project: "/p"}
	for _, c := range []struct {
		header    string
		tag, want adapter.Origin
	}{
		{"s", tag, adapter.Origin{Agent: agent, SessionID: "s", PID: 7, Project: "/p"}},
		{"", tag, tag},
		{"", adapter.Origin{}, adapter.Origin{SessionID: "program-anthropic"}},
		{"/title", tag, adapter.Origin{Agent: agent, PID: 7, Project: "/p"}},
		{"/title", adapter.Origin{}, adapter.Origin{Agent: agent, SessionID: "program-anthropic"}},
	} {
		req := messages("Toy", c.header)
		req.Tag = c.tag
		if got := newRig().Step(req, provider.AnthropicMessages, nil).Caller().Origin; got != c.want {
			t.Errorf("%q with %v: got %v, want %v", c.header, c.tag, got, c.want)
		}
	}
}

func TestASideCallIsOnlyBilledAndToTheSessionThatItQuotes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		for _, session := range []string{"first", "second"} {
			r.exchange(messages("Toy", session), strings.Replace(question, "files", session, 1), 200, answer)
			time.Sleep(time.Second)
		}
		synctest.Wait()
		r.records, r.origins = nil, nil
		r.exchange(messages("Toy", "/title"), strings.Replace(question, "List the files", "Name: List the first", 1), 200, answer)
		r.exchange(messages("Toy", "/title"), question, 200, answer)
		r.expect(t, "model_call succeeded title 12", "model_call succeeded title 12")
		if r.origins[0].SessionID != "first" || r.origins[1].SessionID != "second" {
			t.Errorf("origins: %v", r.origins)
		}
	})
}

func compress(encoding, plain string) string {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "br":
		w = brotli.NewWriter(&packed)
	case "zstd":
		w, _ = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1))
	default:
		return plain
	}
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return packed.String()
}

// chunks gives at most one of its parts to each read.
type chunks struct{ parts []string }

func (c *chunks) Read(p []byte) (int, error) {
	if len(c.parts) == 0 {
		return 0, io.EOF
	}
	n := copy(p, c.parts[0])
	if c.parts[0] = c.parts[0][n:]; c.parts[0] == "" {
		c.parts = c.parts[1:]
	}
	return n, nil
}

func split(t *rapid.T, whole string) io.Reader {
	var c chunks
	for whole != "" {
		n := rapid.IntRange(0, len(whole)).Draw(t, "chunk")
		c.parts, whole = append(c.parts, whole[:n]), whole[n:]
	}
	if rapid.Bool().Draw(t, "EOF with data") {
		return iotest.DataErrReader(&c)
	}
	return &c
}

func TestWhatPassesIsWhatCameAndDecodesAlikeInAnyChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		encoding := rapid.SampledFrom([]string{"", "gzip", "br", "zstd"}).Draw(t, "encoding")
		request, response := compress(encoding, question), compress(encoding, answer)
		noise := rapid.Bool().Draw(t, "noise")
		if noise {
			request, response = string(rapid.SliceOf(rapid.Byte()).Draw(t, "request")), string(rapid.SliceOf(rapid.Byte()).Draw(t, "response"))
		}
		r := newRig()
		defer r.Close()
		x := r.Begin(messages("Toy", "s", "Content-Encoding", encoding))
		length := rapid.SampledFrom([]int64{-1, int64(len(request))}).Draw(t, "length")
		sent, sendErr := io.ReadAll(x.RequestBody(io.NopCloser(split(t, request)), length))
		got, err := io.ReadAll(respond(x, 200, split(t, response), "Content-Encoding", encoding))
		if string(sent) != request || string(got) != response || err != nil || sendErr != nil {
			t.Fatalf("sent %q (%v), got %q (%v)", sent, sendErr, got, err)
		}
		if told := r.told(); r.panics.Load() > 0 || (!noise && !slices.Equal(told, plainTurn())) {
			t.Fatalf("told %q, with %v", told, r.Diagnose())
		}
	})
}

func TestALimitCostsOnlyTheCopyAndIsCounted(t *testing.T) {
	for name, c := range map[string]struct {
		requests, backlogs int64
		encoding           string
		want               []string
	}{
		"request":  {10, maxBacklogs, "", plainTurn()[1:]},
		"response": {maxRequests, 10, "", []string{asked, "thinking", "model_call", "[idle]"}},
		"encoding": {maxRequests, maxBacklogs, "unheard-of", []string{asked, "thinking", "model_call", "[idle]"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig()
			r.requests.limit, r.backlogs.limit = c.requests, c.backlogs
			if got := r.exchange(messages("Toy", "s"), question, 200, answer, "Content-Encoding", c.encoding); got != answer {
				t.Errorf("the client got %q", got)
			}
			r.expect(t, c.want...)
			if findings := r.Diagnose(); len(findings) != 1 || !strings.HasSuffix(findings[0].Message, ": 1") {
				t.Errorf("findings: %v", findings)
			}
		})
	}
}

func TestAStuckReporterHoldsNoTrafficAndAPanicCostsOneExchange(t *testing.T) {
	r, passed := newRig(), make(chan struct{})
	r.before = func(records []event.Record) {
		if <-passed; records[0].Text == "break the reporter" {
			panic("broken")
		}
	}
	r.exchange(messages("Toy", "s"), strings.Replace(question, "List the files", "break the reporter", 1), 200, answer)
	r.exchange(messages("Toy", "s"), "break the namer", 200, answer)
	r.exchange(messages("Toy", "s"), question, 200, answer)
	close(passed)
	r.expect(t, slices.Concat([]string{"[thinking]"}, plainTurn()[2:], plainTurn())...)
	if got := r.panics.Load(); got != 2 {
		t.Errorf("counted %d panics", got)
	}
}

func TestOtherRequestsAndThoseAfterClosePassUnrecorded(t *testing.T) {
	r := newRig()
	other := r.exchange(post("/v1/messages/count_tokens"), question, 200, answer)
	r.Close()
	if late := r.exchange(messages(), question, 200, answer); other != answer || late != answer {
		t.Errorf("got %q and %q", other, late)
	}
	r.expect(t)
}

// BenchmarkRequestPath times what a 200 KB exchange costs its own goroutine,
// beside passing the same bytes bare.
func BenchmarkRequestPath(b *testing.B) {
	body := `{"messages":[` + strings.Repeat(`{"role":"assistant","content":"`+strings.Repeat("word ", 400)+`"},`, 100) + `{"role":"user","content":"Hi"}]}`
	for name, path := range map[string]string{"bare": "/other", "captured": "/v1/messages"} {
		b.Run(name, func(b *testing.B) {
			r := newRig()
			defer r.Close()
			var onPath time.Duration
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				r.exchange(post(path), body, http.StatusOK, answer)
				onPath += time.Since(start)
				r.workers.Wait()
			}
			b.ReportMetric(float64(onPath.Nanoseconds())/float64(b.N), "path-ns/op")
		})
	}
}
