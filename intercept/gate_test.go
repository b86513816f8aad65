package intercept

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

const (
	afterATool  = `{"stream":true,"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"no rule"}]}]}`
	withItsHint = `{"stream":true,"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"no rule"},{"type":"text","text":"try \"go\""}]}]}`
)

// A stagedGate holds until it is given a verdict, if it has a channel for one,
// and has one hint to give.
type stagedGate struct {
	verdict chan error
	asked   chan adapter.Passage
	// sudden has Holds deny that a hold is coming.
	sudden bool

	mu     sync.Mutex
	hint   string
	placed []adapter.PlacedHint
}

func holdingGate() *stagedGate {
	return &stagedGate{verdict: make(chan error, 1), asked: make(chan adapter.Passage, 8)}
}

func hintingGate() *stagedGate { return &stagedGate{hint: `try "go"`} }

func (g *stagedGate) install(o *Options, _ *rig) { o.Gate = g }

func (g *stagedGate) Holds(adapter.Passage) bool { return g.verdict != nil && !g.sudden }

func (g *stagedGate) Admit(ctx context.Context, p adapter.Passage) (adapter.Admission, error) {
	if g.verdict != nil {
		g.asked <- p
		select {
		case <-ctx.Done():
			return adapter.Admission{}, ctx.Err()
		case err := <-g.verdict:
			if err != nil {
				return adapter.Admission{}, err
			}
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	admission := adapter.Admission{Placed: slices.Clone(g.placed)}
	if p.TakesHint {
		admission.Hint, g.hint = g.hint, ""
	}
	admission.Settle = func(sent bool, anchor string) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if sent {
			g.placed = append(g.placed, adapter.PlacedHint{Text: admission.Hint, Anchor: anchor})
		} else {
			g.hint = admission.Hint
		}
	}
	return admission, nil
}

// wantState is for after the proxy has stopped.
func (g *stagedGate) wantState(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprintf("%s%v", g.hint, g.placed); got != want {
		t.Errorf("the gate has %s, want %s", got, want)
	}
}

// echoPlain answers with the request's coding and plain body.
func echoPlain(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	plain, _ := provider.Plain(r.Header.Get("Content-Encoding"), body, maxMessage)
	_, _ = io.WriteString(w, r.Header.Get("Content-Encoding")+string(plain))
}

// bodyNamer knows a session, and a side call, by the body alone.
type bodyNamer struct{ session string }

func (n bodyNamer) NameRequest(_ http.Header, body []byte) (adapter.Caller, bool) {
	caller := adapter.Caller{Origin: adapter.Origin{SessionID: n.session}}
	if strings.Contains(string(body), "no rule") && n.session == "" {
		caller.Origin.SessionID = "in the body"
	}
	if strings.Contains(string(body), "side") {
		caller.Purpose = "compaction"
	}
	return caller, true
}

func (n bodyNamer) install(o *Options, _ *rig) { o.Namers = []adapter.RequestNamer{n} }

// startPost returns the response to come, or nil for a request that is cut.
func startPost(t *testing.T, client *http.Client, address, body string) <-chan *http.Response {
	answered := make(chan *http.Response, 1)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(body))
	succeed(t, err)
	req.Header.Set("Accept-Encoding", "gzip")
	go func() {
		resp, _ := client.Do(req) //nolint:bodyclose // readRest does
		answered <- resp
	}()
	return answered
}

func readRest(t *testing.T, resp *http.Response) (int, string) {
	t.Helper()
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	succeed(t, err)
	return resp.StatusCode, string(text)
}

func TestAHintGoesOutOnceAndStaysInEveryCoding(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		for _, coding := range []string{"", "gzip", "zstd"} {
			gate := hintingGate()
			r := newRig(t, echoPlain, gate.install)
			client, base := way(t, r, provider.Anthropic)
			body, _ := provider.Compress(coding, []byte(afterATool))
			for range 2 {
				wantAnswer(t, 200, coding+withItsHint)(postTo(t, client, base+"/v1/messages", string(body), "Content-Encoding", coding))
			}
			r.stop()
			gate.wantState(t, `[{try "go" t1}]`)
			if strings.Contains(r.ledger.text(), "try") {
				t.Errorf("the hint was reported as the agent's: %s", r.ledger.text())
			}
		}
	})
}

func TestASideCallTakesNoHintButGetsOneBack(t *testing.T) {
	gate := hintingGate()
	r := newRig(t, echoPlain, gate.install, bodyNamer{"s"}.install)
	client, address := r.directClient(t), "http://"+r.addr+"/anthropic/v1/messages"
	side := func(body string) string { return strings.Replace(body, "stream", "side", 1) }
	wantAnswer(t, 200, side(afterATool))(postTo(t, client, address, side(afterATool)))
	wantAnswer(t, 200, withItsHint)(postTo(t, client, address, afterATool))
	wantAnswer(t, 200, side(withItsHint))(postTo(t, client, address, side(afterATool)))
}

func TestAHintThatCannotLeaveIsKept(t *testing.T) {
	gate := hintingGate()
	r := newRig(t, echoPlain, gate.install)
	client, address := r.directClient(t), "http://"+r.addr+"/anthropic/v1/messages"
	wantAnswer(t, 200, "not JSON")(postTo(t, client, address, "not JSON"))
	r.upstream.Close()
	r.exits.of(runs.Run{}).transport.CloseIdleConnections()
	wantAnswer(t, 502, "no answer")(postTo(t, client, address, afterATool))
	r.stop()
	gate.wantState(t, `try "go"[]`)
}

func TestARequestWithNoHintIsNotBuffered(t *testing.T) {
	arrived := make(chan struct{})
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		echoPlain(w, r)
	}, (&stagedGate{}).install)
	body, pipe := io.Pipe()
	go func() {
		_, _ = io.WriteString(pipe, strings.Repeat(" ", 64<<10))
		select {
		case <-arrived:
			_, _ = io.WriteString(pipe, "in time")
		case <-time.After(rigPatience):
		}
		pipe.Close()
	}()
	resp, err := r.directClient(t).Post("http://"+r.addr+"/anthropic/v1/messages", "", body) //nolint:bodyclose // readRest does
	succeed(t, err)
	wantAnswer(t, 200, "in time")(readRest(t, resp))
}

func TestAHeldRequestShowsOnlyItsResultsAndIsCutAtShutdown(t *testing.T) {
	var tag string
	for name, configure := range map[string]func(*Options, *rig){
		"unknown":           func(*Options, *rig) { tag = "" },
		"tagged":            func(o *Options, _ *rig) { tag = saveRun(t, o, runs.Run{Agent: "toy", PID: 42, Project: "/p"}) },
		"named by its body": bodyNamer{}.install,
	} {
		t.Run(name, func(t *testing.T) {
			gate := holdingGate()
			r := newRig(t, unreached(t), gate.install, configure)
			answered := startPost(t, r.client(t, tag), "https://api.anthropic.com/v1/messages", afterATool)
			passage := await(t, gate.asked)
			r.stop()
			if resp := await(t, answered); resp != nil {
				t.Error(readRest(t, resp))
			}
			if got := r.ledger.records; len(got) != 1 || got[0].Kind != event.KindToolCall || r.ledger.origins[0] != passage.Origin {
				t.Errorf("the gate was asked of %v, and %v reported %s", passage.Origin, r.ledger.origins, r.ledger.text())
			}
		})
	}
}

func TestAWarmUpIsNotHeld(t *testing.T) {
	r := newRig(t, echoPlain, holdingGate().install)
	wantAnswer(t, 200, "max_tokens")(readRest(t, await(t, startPost(t, r.directClient(t), "http://"+r.addr+"/anthropic/v1/messages", `{"max_tokens":0}`))))
	conn := openSocket(t, viaBaseURL, newRig(t, echoSocket(make(chan error, 1)), holdingGate().install))
	got, _ := roundTripSocket(t, conn, websocket.MessageText, `{"type":"response.create","generate":false}`)
	wantText(t, got, "generate")
}

func TestAHeldStreamIsKeptAliveAndEndsInTheStream(t *testing.T) {
	const event = "data: {}\n\n"
	compressed := func(w http.ResponseWriter, _ *http.Request) {
		body, _ := provider.Compress("gzip", []byte(event))
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(body)
	}
	for name, c := range map[string]struct {
		upstream http.HandlerFunc
		verdict  error
		want     string
	}{
		"an answer":   {compressed, nil, event},
		"a refusal":   {unreached(t), errors.New("held too\nlong"), `"message":"held too\nlong"`},
		"a status":    {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "slow down", http.StatusTooManyRequests) }, nil, "429 Too Many Requests: slow down"},
		"no response": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, nil, `"message":"amp: no stream from`},
	} {
		for path, filler := range map[string]string{"/v1/messages": `{"type":"ping"}`, "/v1/responses": `{"type":"keepalive"}`, "/v1/chat/completions": ": keepalive"} {
			t.Run(name+path, func(t *testing.T) {
				bothWaysIn(t, func(t *testing.T, way wayIn) {
					gate := holdingGate()
					gate.sudden = path == "/v1/messages"
					client, base := way(t, newRig(t, c.upstream, gate.install, hurried), provider.OpenAI)
					resp := await(t, startPost(t, client, base+path, afterATool))
					gate.verdict <- c.verdict
					status, text := readRest(t, resp)
					wantAnswer(t, 200, c.want)(status, text)
					wantText(t, text, filler)
					wantText(t, resp.Header.Get("Content-Type")+resp.Header.Get("Content-Encoding")+";", "text/event-stream;")
				})
			})
		}
	}
}

func TestAHeldRequestKeepsItsStatusWhileItGetsNoFiller(t *testing.T) {
	for body, configure := range map[string]func(*Options, *rig){afterATool: func(*Options, *rig) {}, `{"stream":false}`: hurried} {
		gate := holdingGate()
		r := newRig(t, http.NotFound, gate.install, configure)
		answered := startPost(t, r.directClient(t), "http://"+r.addr+"/anthropic/v1/messages", body)
		await(t, gate.asked)
		released := time.Now()
		gate.verdict <- nil
		wantAnswer(t, 404, "not found")(readRest(t, await(t, answered)))
		r.stop()
		for _, record := range r.ledger.records {
			if record.Kind != event.KindToolCall && record.Kind != event.KindSession && record.Start.Before(released) {
				t.Errorf("%s began during the hold", record.Kind)
			}
		}
	}
}

func TestAHeldSocketIsKeptAliveAndThenTakesItsHint(t *testing.T) {
	gate := holdingGate()
	gate.hint = "try"
	r := newRig(t, echoSocket(make(chan error, 1)), gate.install, hurried)
	conn := openSocket(t, viaBaseURL, r)
	got, err := roundTripSocket(t, conn, websocket.MessageText, `{"type":"response.create","input":[{"type":"function_call_output","call_id":"c1"}]}`)
	wantText(t, got, provider.KeepAliveEvent)
	gate.verdict <- nil
	for err == nil && got == provider.KeepAliveEvent {
		var data []byte
		_, data, err = conn.Read(t.Context())
		got = string(data)
	}
	wantText(t, got, `"c1"},{"type":"message","role":"user","content":[{"type":"input_text","text":"try"}]}]}`)
	_ = conn.CloseNow()
	r.stop()
	gate.wantState(t, "[{try c1}]")
}

func TestATransportHoldsHintsAndRefuses(t *testing.T) {
	gate := holdingGate()
	gate.hint = `try "go"`
	r := newRig(t, echoPlain)
	transport := &Transport{Base: r.directClient(t).Transport, Gate: gate, Origin: adapter.Origin{SessionID: "mine"}}
	client, address := &http.Client{Transport: transport}, r.upstream.URL+"/v1/messages"
	answered := startPost(t, client, address, afterATool)
	wantText(t, await(t, gate.asked).Origin.SessionID, "mine")
	gate.verdict <- nil
	wantAnswer(t, 200, withItsHint)(readRest(t, await(t, answered)))

	refusal := errors.New("held too long")
	gate.verdict <- refusal
	if _, err := client.Post(address, "", strings.NewReader(afterATool)); !errors.Is(err, refusal) { //nolint:bodyclose // there is none
		t.Errorf("got %v", err)
	}
}
