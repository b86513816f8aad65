package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// posted returns what a webhook gets when the instance of this name is halted.
func posted(t *testing.T, format, name, summary string) (http.Header, string) {
	headers, bodies := make(chan http.Header, 1), make(chan []byte, 1)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		equal(t, "request", r.Method+" "+r.URL.Path, "POST /topic")
		headers <- r.Header
		bodies <- body
	})
	options := everything()
	options.Instance = func(string) (event.Instance, bool) {
		return event.Instance{Type: "pilot", DisplayName: name, ProjectPath: "/shop"}, true
	}
	n := newEpisodes(options).notices(event.Event{
		Seq: 7, InstanceID: "a", SessionID: "s", Timestamp: 9, Data: event.Loop{Summary: summary, Halted: true},
	})[0]
	if err := newPoster(Webhook{URL: server.URL + "/topic", Format: format}).send(t.Context(), n); err != nil {
		t.Fatal(err)
	}
	return <-headers, string(<-bodies)
}

func TestPlainJSON(t *testing.T) {
	header, body := posted(t, "", "Pilot", `"make"`)
	equal(t, "type", header.Get("Content-Type"), "application/json")
	equal(t, "summary", gjson.Get(body, "data.summary").Str, `"make"`)
	envelope, _, _ := strings.Cut(body, `,"data":`)
	equal(t, "envelope", envelope, `{"event":"loop","title":"Pilot is in a loop and was halted",`+
		`"message":"\"make\" (to release it: amp resume a)","blocked":true,"instanceId":"a","sessionId":"s",`+
		`"agentType":"pilot","project":"/shop","seq":7,"timestamp":9`)
}

func TestTextStaysTextInSlack(t *testing.T) {
	_, body := posted(t, "slack", "<!channel>", "<https://x.test|a> & *b*")
	equal(t, "text", gjson.Get(body, "text").Str,
		"&lt;!channel&gt; is in a loop and was halted\n&lt;https://x.test|a&gt; &amp; *b* (to release it: amp resume a)")
	equal(t, "mrkdwn", gjson.Get(body, "mrkdwn").Raw, "false")
}

func TestTextStaysTextInNtfyHeaders(t *testing.T) {
	for name, want := range map[string]string{
		"café\r\nX-Click: x": "café X-Click: x",
		"=?UTF-8?B?aGk=?=":   "=?UTF-8?B?aGk=?=",
		"plain":              "plain",
	} {
		header, body := posted(t, "ntfy", name, "<b>")
		title, err := new(mime.WordDecoder).DecodeHeader(header.Get("X-Title"))
		equal(t, "error", err, nil)
		equal(t, "title", title, want+" is in a loop and was halted")
		equal(t, "priority", header.Get("X-Priority"), "high")
		equal(t, "body", body, "<b> (to release it: amp resume a)")
	}
}

func TestOnlyServerErrorsAndRateLimitsAreRetried(t *testing.T) {
	for status, want := range map[int]string{
		204: "sent", 302: "failed", 307: "failed", 400: "failed", 404: "failed", 410: "failed",
		429: "again in 7s", 500: "again in 7s", 503: "again in 7s",
	} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			equal(t, "path", r.URL.Path, "/")
			w.Header().Set("Retry-After", "7")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		})
		got, err := "sent", newPoster(Webhook{URL: server.URL}).send(t.Context(), notice{})
		if passing, ok := errors.AsType[passingError](err); ok {
			got = fmt.Sprint("again in ", passing.wait)
		} else if err != nil {
			got = "failed"
		}
		equal(t, fmt.Sprint("after ", status), got, want)
	}
}

func TestAFailureIsShownWithoutTheURL(t *testing.T) {
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	for want, server := range map[string]*httptest.Server{
		"404 Not Found": serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, http.StatusNotFound) }),
		"without a valid answer": serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", r.URL.Path+"%zz")
			w.WriteHeader(http.StatusFound)
		}),
		"certificate": untrusted,
	} {
		core, logs := observer.New(zap.DebugLevel)
		url := strings.Replace(server.URL, "//", "//SECRET:SECRET@", 1) + "/SECRET?key=SECRET"
		n, err := New(Options{Webhooks: []Webhook{{URL: url}}, Log: zap.New(core)})
		equal(t, "error", err, nil)
		d, stopping := n.destinations[0], make(chan struct{})
		d.enqueue(notice{})
		close(d.queue)
		close(stopping)
		d.run(context.Background(), stopping)
		for _, shown := range []string{fmt.Sprint(n.Diagnose()), fmt.Sprint(logs.All()[0].ContextMap())} {
			if !strings.Contains(shown, want) || !strings.Contains(shown, "notify.webhooks[0] at 127.0.0.1") || strings.Contains(shown, "SECRET") {
				t.Errorf("shown %s, want %q, the host and no secret", shown, want)
			}
		}
	}
}
