package intercept_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/intercept"
)

const (
	chatQuestion = `{"model":"small","messages":[{"role":"user","content":"Hello"}]}`
	chatAnswer   = `{"id":"chatcmpl-1","object":"chat.completion","model":"small","usage":{"prompt_tokens":9,"completion_tokens":3},
		"choices":[{"message":{"role":"assistant","content":"Hi"},"finish_reason":"stop"}]}`
)

// eachRecord is a Reporter that calls a function.
type eachRecord func(event.Record)

func (eachRecord) Ended(adapter.Origin) {}

func (f eachRecord) Report(_ adapter.Origin, records ...event.Record) string {
	for _, r := range records {
		f(r)
	}
	return ""
}

func ExampleTransport() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, chatAnswer)
	}))
	defer provider.Close()

	transport := &intercept.Transport{Reporter: eachRecord(func(r event.Record) {
		if r.Kind == event.KindModelCall && r.Call.Tokens != nil {
			fmt.Println(r.Call.Model, "used", r.Call.Tokens.Total(), "tokens")
		}
	})}
	defer func() { _ = transport.Close() }()

	// Give this client to a provider's SDK.
	client := &http.Client{Transport: transport}
	resp, err := client.Post(provider.URL+"/v1/chat/completions", "application/json", strings.NewReader(chatQuestion))
	if err != nil {
		fmt.Println(err)
		return
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()
	// Output: small used 12 tokens
}

type baseFunc func(*http.Request) (*http.Response, error)

func (f baseFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

type closeCounter struct {
	io.Reader
	closed int
}

func (c *closeCounter) Close() error {
	c.closed++
	return nil
}

func TestTransportLeavesTheRequestAloneAndReadsABodySentAgain(t *testing.T) {
	var told []string
	transport := &intercept.Transport{
		Reporter: eachRecord(func(r event.Record) {
			if r.Call != nil {
				r.Text = r.Call.Provider
			}
			told = append(told, r.Text)
		}),
		Base: baseFunc(func(req *http.Request) (*http.Response, error) {
			_, _ = req.Body.Read(make([]byte, 5))
			_ = req.Body.Close()
			again, _ := req.GetBody()
			if sent, _ := io.ReadAll(again); string(sent) != chatQuestion {
				t.Errorf("sent %q", sent)
			}
			return &http.Response{StatusCode: http.StatusOK, Request: req, Body: io.NopCloser(strings.NewReader(chatAnswer))}, again.Close()
		}),
	}
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://openrouter.ai/api/v1/chat/completions", strings.NewReader(chatQuestion))
	body := &closeCounter{Reader: req.Body}
	req.Body = body
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	_ = transport.Close()
	if string(got) != chatAnswer || req.Body != body || body.closed != 1 || resp.Request != req {
		t.Errorf("got %q for %+v, whose body was closed %d times", got, resp.Request, body.closed)
	}
	if got := strings.Join(told, "|"); got != "Hello||openrouter|Hi|" {
		t.Errorf("told %q", got)
	}
}
