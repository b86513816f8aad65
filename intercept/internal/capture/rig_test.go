package capture

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

const (
	question = `{"model":"m","messages":[{"role":"user","content":"List the files"}]}`
	results  = `{"model":"m","messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"a.txt"}]}]}`

	opening = `data: {"type":"message_start","message":{"id":"msg_1","model":"m-1","usage":{"input_tokens":7,"output_tokens":1}}}` + "\n\n"
	text    = `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}` + "\n\n" +
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Done."}}` + "\n\n"
	toolUse = `data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t1","name":"ls","input":{}}}` + "\n\n" +
		`data: {"type":"content_block_stop","index":1}` + "\n\n"
	closing = `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5}}` + "\n\n" +
		`data: {"type":"message_stop"}` + "\n\n"
	answer = opening + text + closing
)

// toy knows the requests that have its header, which holds a session and a purpose.
type toy struct{ retries bool }

func (toy) NameRequest(header http.Header, body []byte) (adapter.Caller, bool) {
	if bytes.Contains(body, []byte("break the namer")) {
		panic("broken")
	}
	session, purpose, _ := strings.Cut(header.Get("Toy"), "/")
	origin := adapter.Origin{Agent: adapter.Identity{Type: "toy"}, SessionID: session}
	return adapter.Caller{Origin: origin, Purpose: purpose, ToolsFromWire: true}, header.Get("Toy") != ""
}

func (n toy) RecordsRetries() bool { return n.retries }

// A rig is a recorder and what it has reported.
type rig struct {
	*Recorder
	before func([]event.Record)

	mu      sync.Mutex
	records []event.Record
	origins []adapter.Origin
}

func newRig() *rig {
	r := &rig{}
	r.Recorder = New(Options{Reporter: r, Namers: []adapter.RequestNamer{toy{}}})
	return r
}

func (r *rig) Ended(adapter.Origin) {}

func (r *rig) Report(from adapter.Origin, records ...event.Record) string {
	if r.before != nil {
		r.before(records)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = append(r.records, records...)
	r.origins = append(r.origins, slices.Repeat([]adapter.Origin{from}, len(records))...)
	return ""
}

func post(path string, header ...string) Request {
	req := Request{Provider: provider.Anthropic, Method: http.MethodPost, URL: &url.URL{Path: path}, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

func messages(header ...string) Request { return post("/v1/messages", header...) }

func (r *rig) send(req Request, body string) *Exchange {
	x := r.Begin(req)
	sent := x.RequestBody(io.NopCloser(strings.NewReader(body)), int64(len(body)))
	_, _ = io.Copy(io.Discard, sent)
	_ = sent.Close()
	return x
}

func respond(x *Exchange, status int, body io.Reader, header ...string) io.ReadCloser {
	resp := http.Response{StatusCode: status, Header: post("", header...).Header, Body: io.NopCloser(body)}
	x.Response(&resp)
	return resp.Body
}

// exchange makes a whole call, and returns what the client got.
func (r *rig) exchange(req Request, body string, status int, response string, header ...string) string {
	received := respond(r.send(req, body), status, strings.NewReader(response), header...)
	got, _ := io.ReadAll(received)
	_ = received.Close()
	return string(got)
}

// expect closes the recorder, and compares its records in short. A Fallback is in brackets.
func (r *rig) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := r.told(); !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	if held := r.requests.used.Load() + r.backlogs.used.Load(); held != 0 {
		t.Errorf("%d bytes are still held", held)
	}
}

func (r *rig) told() []string {
	r.Close()
	var lines []string
	for _, record := range r.records {
		line := fmt.Sprint(record.Kind, " ", record.Name, " ", record.Outcome, " ", record.Text)
		switch {
		case record.Status != nil:
			line = string(record.Status.State)
		case record.Call != nil && record.Call.Tokens != nil:
			line += fmt.Sprint(record.Call.Purpose, " ", record.Call.Tokens.Total())
		}
		if line = strings.Join(strings.Fields(line), " "); record.Fallback {
			line = "[" + line + "]"
		}
		lines = append(lines, line)
	}
	return lines
}
