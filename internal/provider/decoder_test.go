package provider

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func decode(p Protocol, status int, pieces ...string) *Decoder {
	d := NewDecoder(p, status, nil)
	for _, piece := range pieces {
		_, _ = d.Write([]byte(piece))
	}
	return d
}

func equal[T any](t rapid.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotJSON, _ := json.Marshal(got)
		wantJSON, _ := json.Marshal(want)
		t.Fatalf("\n got %.2000s\nwant %.2000s", gotJSON, wantJSON)
	}
}

func TestEveryFramingDecodesAlike(t *testing.T) {
	for _, s := range samples() {
		t.Run(s.name, func(t *testing.T) {
			socket := NewDecoder(s.protocol, http.StatusSwitchingProtocols, nil)
			for _, e := range s.events {
				socket.Event([]byte(e))
			}
			for _, d := range []*Decoder{
				socket,
				decode(s.protocol, 200, sse(s.events...)),
				decode(s.protocol, 200, strings.TrimSpace(sse(s.events...))),
				decode(s.protocol, 200, strings.Join(s.events, "\n")),
				decode(s.protocol, 200, byteOrderMark+"["+strings.Join(s.events, "\r\n,\r\n")+"]"),
			} {
				equal(t, d.Response(), s.want)
				equal(t, d.Done(), !s.cut)
			}
		})
	}
}

func TestAnySplitOfAStreamDecodesAlike(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		equal(t, seed.Value.Set("1"), nil)
	}
	for _, s := range samples() {
		rapid.Check(t, func(t *rapid.T) {
			var stream strings.Builder
			stream.WriteString(rapid.SampledFrom([]string{"", byteOrderMark, "\n"}).Draw(t, "start"))
			for _, e := range s.events {
				stream.WriteString(rapid.SampledFrom([]string{"", "event: x\n", ": {\"error\":\"no\"}\n\n", ":\n", "id: {\n", "data: {\"broken\n\n"}).Draw(t, "noise"))
				if rapid.Bool().Draw(t, "several lines") {
					e = strings.Replace(e, `{"`, "{\n: comment\ndata\ndata:\"", 1)
				}
				stream.WriteString(sse(e))
			}
			rest := strings.ReplaceAll(stream.String(), "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"))
			var pieces []string
			for most := rapid.IntRange(1, 200).Draw(t, "most"); rest != ""; {
				n := min(rapid.IntRange(1, most).Draw(t, "size"), len(rest))
				pieces, rest = append(pieces, rest[:n]), rest[n:]
			}
			d := decode(s.protocol, 200, pieces...)
			equal(t, d.Response(), s.want)
			equal(t, d.Done(), !s.cut)
		})
	}
}

func TestOutputBeginsWithTheFirstToken(t *testing.T) {
	for p, events := range map[Protocol][2]string{
		AnthropicMessages: {`{"type":"content_block_start","content_block":{"type":"thinking"}}`, `{"type":"content_block_delta","delta":{"thinking":"a"}}`},
		OpenAIChat:        {`{"choices":[{"delta":{"role":"assistant","content":""}}]}`, `{"choices":[{"delta":{"reasoning":"a"}}]}`},
		OpenAIResponses:   {`{"type":"response.created","response":{}}`, `{"type":"response.reasoning_summary_text.delta","delta":"a"}`},
		Gemini:            {`{"responseId":"g"}`, `{"candidates":[{"content":{"parts":[{"text":"a","thought":true}]}}]}`},
		OllamaNative:      {`{"message":{"content":""}}`, `{"message":{"thinking":"a"}}`},
	} {
		before, after := decode(p, 200, sse(events[0])), decode(p, 200, sse(events[:]...))
		if before.HasOutput() || !after.HasOutput() || after.Response().Text != "" {
			t.Errorf("%s: output before %v, after %v, text %q", p, before.HasOutput(), after.HasOutput(), after.Response().Text)
		}
	}
}

func TestAFailedStatusAlwaysHasAnError(t *testing.T) {
	for body, want := range map[string]string{
		``:                                   "HTTP 502 Bad Gateway",
		`<html><style>a{}</style></html>`:    "HTTP 502 Bad Gateway",
		`{"detail":"No such model"}`:         "No such model",
		`{"error":{"type":"usage_limit"}}`:   "usage_limit",
		`[{"error":{"message":"Too many"}}]`: "Too many",
	} {
		equal(t, decode(OpenAIResponses, 502, body).Response(), Response{Call: modelCall(OpenAI, "", nil), Error: want})
	}
	for _, n := range Names() {
		equal(t, decode(OpenAIChat, 502, string(ErrorBody(n, 502, `a "b"`))).Response().Error, `a "b"`)
	}
}

func TestUsageIsFoundAfterMegabytesOfText(t *testing.T) {
	for escaped, plain := range map[string]string{"é": "é", `\\`: `\`, `\"`: `"`, `\u0041`: "A"} {
		huge := "x" + strings.Repeat(escaped, maxEvent/len(escaped))
		r := decode(OpenAIResponses, 200, sse(`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"`+huge+`"}]}],"usage":{"output_tokens":7}}}`)).Response()
		equal(t, r.Call.Tokens, &event.Tokens{Output: 7})
		equal(t, r.Text, "x"+strings.Repeat(plain, (maxText-1)/len(plain)))
	}
}

func TestAnEventPastTheLimitIsCountedAndCostsOnlyItself(t *testing.T) {
	r := decode(OpenAIChat, 200, sse(`{"logprobs":[`+strings.Repeat("0,", maxEvent/2)+`0]}`, `{"id":"c1"}`)).Response()
	equal(t, r, Response{ID: "c1", Call: modelCall(OpenAI, "", nil), Skipped: 1})
}

func TestMemoryIsBoundedOnEndlessInput(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	long := strings.Repeat("x", 1000)
	for _, endless := range [][2]string{
		{`data: {"a":"`, "x"}, {": ", "x"}, {"", "{"},
		{"", `{"message":{"content":"` + long + `","tool_calls":[{"function":{"arguments":"` + long + `"}}]}}`},
	} {
		piece := []byte(strings.Repeat(endless[1], (1<<20)/len(endless[1])))
		before, d := heap(), decode(OllamaNative, 200, endless[0])
		for range 20 {
			_, _ = d.Write(piece)
		}
		if kept := heap() - before; kept > 2*maxEvent {
			t.Errorf("%.20q: kept %d bytes", endless, kept)
		}
		runtime.KeepAlive(d)
	}
}

func TestHeadersGiveTheRequestIDAndQuota(t *testing.T) {
	header := func(pairs ...string) http.Header {
		h := http.Header{}
		for i := 0; i < len(pairs); i += 2 {
			h.Set(pairs[i], pairs[i+1])
		}
		return h
	}
	const unified = "anthropic-ratelimit-unified-"
	r := NewDecoder(AnthropicMessages, 200, header("request-id", "req_1",
		unified+"5h-utilization", "0.14", unified+"5h-reset", "1790569200", unified+"7d-utilization", "0.0")).Response()
	equal(t, [2]string{r.RequestID, r.Call.RequestID}, [2]string{"req_1", "req_1"})
	equal(t, r.Quota, &event.Quota{Provider: "anthropic", Windows: []event.QuotaWindow{{Minutes: 300, UsedPercent: 14, ResetsAt: 1790569200000}, {Minutes: 10080}}})

	want := &event.Quota{Provider: "openai", Plan: "plus", Windows: []event.QuotaWindow{{Minutes: 300, UsedPercent: 12.5, ResetsAt: 1798300000000}}}
	equal(t, QuotaOf(header("x-codex-plan-type", "plus", "x-codex-primary-used-percent", "12.5", "x-codex-primary-window-minutes", "300",
		"x-codex-primary-reset-at", "1798300000", "x-codex-secondary-used-percent", "0", "x-codex-secondary-window-minutes", "0")), want)
	const frame = `{"type":"codex.rate_limits",%s"plan_type":"plus","rate_limits":{"primary":{"used_percent":12.5,"window_minutes":300,"reset_at":1798300000},"secondary":null}}`
	equal(t, decode(OpenAIResponses, 200, fmt.Sprintf(frame, "")).Response().Quota, want)
	equal(t, decode(OpenAIResponses, 200, fmt.Sprintf(frame, `"metered_limit_name":"codex_other",`)).Response().Quota, nil)
	equal(t, decode(OpenAIResponses, 200, `{"type":"error","headers":{"x-codex-plan-type":"plus","x-codex-primary-used-percent":"12.5",
		"x-codex-primary-window-minutes":300,"x-codex-primary-reset-at":1798300000}}`).Response().Quota, want)
	for _, bad := range []string{"", "NaN", "Inf", "-1", "soon"} {
		equal(t, QuotaOf(header(unified+"5h-utilization", bad, "x-codex-primary-used-percent", bad)), nil)
	}
}

func TestRecordedSocketsAddUpToTheirTotals(t *testing.T) {
	for _, name := range []string{"websocket-apikey-direct-tools.jsonl", "websocket-chatgpt-code-mode.jsonl"} {
		recording, err := os.ReadFile("../../../shared/agents/codex/wire/" + name)
		if err != nil {
			t.Skip(err)
		}
		var d *Decoder
		var called, answered []string
		for _, line := range lines(string(recording)) {
			switch frame := gjson.Get(line, "frame"); gjson.Get(line, "dir").Str {
			case "client":
				request := DecodeRequest(OpenAIResponses, "/responses", []byte(frame.Raw))
				equal(t, request.Warmup, d == nil)
				for _, result := range request.Results {
					answered = append(answered, result.ID)
				}
				d = NewDecoder(OpenAIResponses, http.StatusSwitchingProtocols, nil)
			case "mock":
				if d.Event([]byte(frame.Raw)); d.Done() {
					equal(t, d.Response().Call.Tokens.Total(), frame.Get("response.usage.total_tokens").Int())
					for _, call := range d.Response().ToolCalls {
						called = append(called, call.ID)
					}
				}
			}
		}
		equal(t, len(called) > 0, true)
		equal(t, answered, called)
	}
}

func protocols() []Protocol {
	return []Protocol{AnthropicMessages, OpenAIChat, OpenAIResponses, Gemini, OllamaNative}
}

func FuzzDecoder(f *testing.F) {
	for _, s := range samples() {
		f.Add(sse(s.events...), uint(40))
		f.Add(strings.Join(s.events, "\r\n"), uint(1))
	}
	f.Fuzz(func(t *testing.T, body string, at uint) {
		at %= uint(len(body) + 1)
		for _, p := range protocols() {
			r := decode(p, 200, body).Response()
			equal(t, decode(p, 200, body[:at], body[at:]).Response(), r)
			if u := r.Call.Tokens; u != nil && min(u.Input, u.CacheRead, u.CacheWrite-u.CacheWrite1h, u.Output, u.Total()) < 0 {
				t.Errorf("%s: tokens %+v", p, *u)
			}
			if len(r.Text) > maxText || !utf8.ValidString(r.Text) {
				t.Errorf("%s: text %q", p, r.Text)
			}
		}
	})
}

func BenchmarkStream(b *testing.B) {
	delta := `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a few more words "}}`
	stream := strings.Repeat("event: content_block_delta\n"+sse(delta), 1000)
	b.Run("Decoder", func(b *testing.B) {
		for b.Loop() {
			decode(AnthropicMessages, 200, stream).Response()
		}
	})
	b.Run("json.Unmarshal", func(b *testing.B) {
		for b.Loop() {
			for range 1000 {
				_ = json.Unmarshal([]byte(delta), new(any))
			}
		}
	})
}
