package scripted

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func post(ctx context.Context, p *Provider, path, encoding string, body []byte) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(body))
	r.Header.Set("Content-Encoding", encoding)
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w
}

// messagesRequest has texts from the user and the model by turns.
func messagesRequest(stream bool, texts ...string) []byte {
	var messages []object
	for i, text := range texts {
		messages = append(messages, object{"role": []string{"user", "assistant"}[i%2], "content": text})
	}
	return []byte(encode(object{"stream": stream, "messages": messages, "tools": []object{{"name": "Bash"}}}))
}

func eventOfType(t *testing.T, stream io.Reader, kind string) gjson.Result {
	t.Helper()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && gjson.Get(data, "type").String() == kind {
			return gjson.Parse(data)
		}
	}
	t.Fatalf("no %s event", kind)
	return gjson.Result{}
}

func TestConversationAloneDecidesTheStep(t *testing.T) {
	p := New()
	p.Script("test", Repeat(2, Reply("a"), Reply("b"))...)
	p.Script("the test", Reply("longer"))
	p.Script("other", Reply("other"))
	for want, texts := range map[string][]string{
		"a":      {"test", "", "", "", ""},
		"b":      {"other", "", "a test, please", "", ""},
		"Done.":  {"other", "", ""},
		"longer": {"run the test"},
		"other":  {"test, unanswered, and other"},
	} {
		w := post(t.Context(), p, "/prefix/v1/messages", "", messagesRequest(false, texts...))
		if got := gjson.Get(w.Body.String(), "content.1.text").String(); got != want {
			t.Errorf("%q is answered with %q, want %q", texts, got, want)
		}
	}
}

func TestLedgerHoldsWhatMessagesReportsAndNoTwoCallsCostTheSame(t *testing.T) {
	p := New()
	plain := post(t.Context(), p, "/v1/messages", "", messagesRequest(false, "hi"))
	streamed := post(t.Context(), p, "/v1/messages", "", messagesRequest(true, "hi"))
	whole, start := gjson.Parse(plain.Body.String()), eventOfType(t, bytes.NewReader(streamed.Body.Bytes()), "message_start").Get("message")
	tokens := func(start, end gjson.Result) event.Tokens {
		return event.Tokens{
			Input:        start.Get("usage.input_tokens").Int(),
			CacheRead:    start.Get("usage.cache_read_input_tokens").Int(),
			CacheWrite:   start.Get("usage.cache_creation_input_tokens").Int(),
			CacheWrite1h: start.Get("usage.cache_creation.ephemeral_1h_input_tokens").Int(),
			Output:       end.Get("usage.output_tokens").Int(),
		}
	}
	first, second := tokens(whole, whole), tokens(start, eventOfType(t, streamed.Body, "message_delta"))
	ledger := p.Ledger()
	if ledger[0].Billed != first || ledger[1].Billed != second || first == second {
		t.Errorf("billed %+v and %+v, sent %+v and %+v", ledger[0].Billed, ledger[1].Billed, first, second)
	}
	if ledger[1].RequestID != streamed.Header().Get("Request-Id") || ledger[1].ResponseID != start.Get("id").String() {
		t.Errorf("the ledger's ids %s and %s were not sent", ledger[1].RequestID, ledger[1].ResponseID)
	}
}

func TestTitlesAndRefusalsAreNotAmongRecordedCalls(t *testing.T) {
	p := New()
	p.Script("break", Fail(http.StatusTooManyRequests))
	refusal := post(t.Context(), p, "/v1/messages", "", messagesRequest(true, "break"))
	title := post(t.Context(), p, "/v1/responses", "", []byte(`{"text": {"format": {"schema": {"properties": {"title": {}}}}}}`))
	if refusal.Code != http.StatusTooManyRequests || !strings.Contains(title.Body.String(), Title) {
		t.Errorf("got status %d and title %s", refusal.Code, title.Body)
	}
	if ledger := p.Ledger(); len(ledger) != 2 || len(ledger.Recorded()) != 0 || ledger.Total().Total() == 0 {
		t.Errorf("want two calls, one billed and none recorded; got %+v", ledger)
	}
}

func TestCallThatItsClientLeavesCostsOnlyWhatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, never := New(), make(chan struct{})
		p.Script("held", Reply("").HeldUntil(never))
		p.Script("stalled", Reply("").StalledUntil(never))
		ctx, leave := context.WithCancel(t.Context())
		for _, prompt := range []string{"held", "stalled"} {
			go post(ctx, p, "/v1/messages", "", messagesRequest(true, prompt))
			synctest.Wait()
		}
		leave()
		synctest.Wait()
		if ledger := p.Ledger(); ledger[0].Billed != (event.Tokens{}) || ledger[1].Billed.Output != 1 {
			t.Errorf("billed %+v for the held call and %+v for the stalled one", ledger[0].Billed, ledger[1].Billed)
		}
	})
}

func TestCompressedBodiesReadLikePlainOnes(t *testing.T) {
	body := []byte(`{"stream": true, "input": [{"role": "user", "content": [{"text": "hi"}]}]}`)
	var gzipped bytes.Buffer
	zipper := gzip.NewWriter(&gzipped)
	must(zipper.Write(body))
	zipper.Close()
	for encoding, wire := range map[string][]byte{"": body, "gzip": gzipped.Bytes(), "zstd": must(zstd.NewWriter(nil)).EncodeAll(body, nil)} {
		p := New()
		p.Script("hi", Reply("hello"))
		response := eventOfType(t, post(t.Context(), p, "/v1/responses", encoding, wire).Body, "response.completed").Get("response")
		call := p.Ledger()[0]
		if response.Get("output.1.content.0.text").String() != "hello" || !bytes.Equal(call.Body, body) {
			t.Errorf("encoding %q: read %s, answered %s", encoding, call.Body, response)
		}
		if got := response.Get("usage.input_tokens").Int(); got != call.Billed.Prompt() {
			t.Errorf("input_tokens is %d, want all of the prompt, %d", got, call.Billed.Prompt())
		}
	}
	if w := post(t.Context(), New(), "/v1/responses", "", gzipped.Bytes()); w.Code != http.StatusBadRequest {
		t.Errorf("a compressed body with no Content-Encoding got status %d", w.Code)
	}
}

func TestWebSocketFollowsAChainOfResponses(t *testing.T) {
	p := New()
	p.Script("hi", Run("ls"), Reply("hello"))
	server := httptest.NewTLSServer(p)
	defer server.Close()
	conn, _, err := websocket.Dial(t.Context(), server.URL+"/v1/responses", &websocket.DialOptions{HTTPClient: server.Client()})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	var previous gjson.Result
	create := func(request object) gjson.Result {
		request["type"], request["previous_response_id"] = "response.create", previous.Get("id").String()
		err := conn.Write(t.Context(), websocket.MessageText, []byte(encode(request)))
		for err == nil {
			var frame []byte
			if _, frame, err = conn.Read(t.Context()); gjson.GetBytes(frame, "type").String() == "response.completed" {
				previous = gjson.GetBytes(frame, "response")
				return previous.Get("output.1")
			}
		}
		t.Fatal(err)
		return gjson.Result{}
	}

	create(object{"generate": false})
	call := create(object{"input": []object{{"role": "user", "content": "hi"}}})
	answer := create(object{"input": []object{{"type": "custom_tool_call_output"}}})
	if !strings.Contains(call.Get("input").String(), `"cmd":"ls"`) || answer.Get("content.0.text").String() != "hello" {
		t.Errorf("got %s, then %s", call, answer)
	}
	if got := len(p.Ledger().Recorded()); got != 2 {
		t.Errorf("%d calls are billed, want 2: a warm-up is free", got)
	}
}
