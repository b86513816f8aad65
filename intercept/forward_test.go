package intercept

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

const messageStart = "event: message_start\n" +
	`data: {"type":"message_start","message":{"id":"msg_1","model":"claude-test","usage":{"input_tokens":4321,"output_tokens":1}}}` + "\n\n"

// startStream reads the request, so that the server notices a hang-up, and sends one event.
func startStream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, messageStart)
	w.(http.Flusher).Flush()
}

func openStream(t *testing.T, client *http.Client, base string) io.ReadCloser {
	t.Helper()
	client.Timeout = rigPatience
	resp, err := client.Post(base+"/v1/messages", "application/json", strings.NewReader(`{"stream":true}`))
	succeed(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	_, err = io.ReadFull(resp.Body, make([]byte, len(messageStart)))
	succeed(t, err)
	return resp.Body
}

// onTheWire is a request or a response.
type onTheWire struct {
	Target          string
	Status          int
	Header, Trailer http.Header
	Body            []byte
}

func drawOnTheWire(t *rapid.T, names ...string) onTheWire {
	values := rapid.SliceOfN(rapid.StringMatching(`[!-~]([ -~]{0,12}[!-~])?`), 1, 2)
	return onTheWire{
		Header:  rapid.MapOf(rapid.SampledFrom(names), values).Draw(t, "header"),
		Trailer: rapid.MapOf(rapid.Just("X-Checksum"), values).Draw(t, "trailer"),
		Body:    bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "body"), rapid.SampledFrom([]int{1, 100, 9000}).Draw(t, "times")),
	}
}

func TestWhatIsForwardedEqualsWhatWasReceived(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		succeed(t, seed.Set("1"))
	}
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		replies, arrived := make(chan onTheWire, 1), make(chan onTheWire, 1)
		client, base := way(t, newRig(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			arrived <- onTheWire{Target: r.RequestURI, Header: r.Header, Trailer: r.Trailer, Body: body}
			reply := <-replies
			w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
			maps.Copy(w.Header(), reply.Header)
			w.WriteHeader(reply.Status)
			for chunk := range slices.Chunk(reply.Body, 7001) {
				_, _ = w.Write(chunk)
				w.(http.Flusher).Flush()
			}
			for name, values := range reply.Trailer {
				w.Header()[http.TrailerPrefix+name] = values
			}
		}), provider.Anthropic)
		same := func(t *rapid.T, got, want onTheWire) {
			if got.Trailer == nil {
				got.Trailer = http.Header{}
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got %.300v\nwant %.300v", fmt.Sprint(got), fmt.Sprint(want))
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			request := drawOnTheWire(t, "Anthropic-Beta", "Authorization", "X-Api-Key", "Accept-Encoding", "Content-Encoding",
				"X-Forwarded-For", "Forwarded", "Via", "Cookie", "X-Codex-Turn-State")
			request.Target = rapid.StringMatching(`/v1/(messages|a%2Fb|a//b/|\.\./c|m:x|%7e)(\?[a-z=&;%+]{0,12})?`).Draw(t, "target")
			reply := drawOnTheWire(t, "Content-Type", "Content-Encoding", "Date", "Set-Cookie", "Retry-After", "Request-Id")
			reply.Status = rapid.SampledFrom([]int{200, 400, 401, 429, 500, 529}).Draw(t, "status")
			replies <- reply

			req, err := http.NewRequest(http.MethodPost, base+request.Target, bytes.NewReader(request.Body))
			succeed(t, err)
			req.Header = request.Header.Clone()
			req.Header.Set("User-Agent", "") // sends none
			if len(request.Trailer) > 0 {
				req.ContentLength, req.Trailer = -1, request.Trailer
			} else {
				request.Header.Set("Content-Length", fmt.Sprint(len(request.Body)))
			}
			resp, err := client.Do(req)
			succeed(t, err)
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			succeed(t, err)
			same(t, <-arrived, request)
			same(t, onTheWire{Status: resp.StatusCode, Header: resp.Header, Trailer: resp.Trailer, Body: body}, reply)
		})
	})
}

func TestAnEventArrivesAtOnceAndAHangUpCancelsUpstreamKeepingUsage(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		cancelled := make(chan struct{})
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			startStream(w, r)
			<-r.Context().Done()
			close(cancelled)
		})
		client, base := way(t, r, provider.Anthropic)
		openStream(t, client, base).Close()
		await(t, cancelled)
		r.stop()
		wantText(t, r.ledger.text(), ":4321")
	})
}

func TestACutStreamIsCutForTheClient(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		client, base := way(t, newRig(t, func(w http.ResponseWriter, r *http.Request) {
			startStream(w, r)
			panic(http.ErrAbortHandler)
		}), provider.Anthropic)
		if _, err := io.ReadAll(openStream(t, client, base)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("the stream ended with %v", err)
		}
	})
}

func TestStoppingCutsOpenStreams(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			startStream(w, r)
			<-r.Context().Done()
		})
		client, base := way(t, r, provider.Anthropic)
		stream := openStream(t, client, base)
		r.stop()
		if _, err := io.ReadAll(stream); err == nil {
			t.Error("the stream seems complete")
		}
	})
}

func TestAResponseMayStartBeforeTheRequestEnds(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		client, base := way(t, newRig(t, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			w.(http.Flusher).Flush()
			_, _ = io.Copy(w, r.Body)
		}), provider.Anthropic)
		client.Timeout = rigPatience
		body, send := io.Pipe()
		resp, err := client.Post(base+"/v1/messages", "", body)
		succeed(t, err)
		defer resp.Body.Close()
		_, _ = io.WriteString(send, "the rest")
		send.Close()
		echo, err := io.ReadAll(resp.Body)
		succeed(t, err)
		wantText(t, string(echo), "the rest")
	})
}

func TestCompressedBrokenAndHugeBodiesPassUnchanged(t *testing.T) {
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zip, messageStart)
	zip.Close()
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		client, base := way(t, newRig(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header()["Content-Encoding"] = r.Header["Content-Encoding"]
			_, _ = w.Write(body)
		}), provider.Anthropic)
		for encoding, body := range map[string]string{
			"gzip": zipped.String(), "zstd": "\x28\xb5\x2f\xfd cut short", "identity": `data: {"` + strings.Repeat("x", 5<<20) + "\n\n",
		} {
			if _, got := postTo(t, client, base+"/v1/messages", body, "Content-Encoding", encoding); got != body {
				t.Errorf("%s: the body changed", encoding)
			}
		}
	})
}

func TestAnUpstreamFailureIsA502InTheProvidersShapeWithoutKeys(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		core, logs := observer.New(zap.DebugLevel)
		r := newRig(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			func(o *Options, _ *rig) { o.Log = zap.New(core) })
		var said string
		for name, shape := range map[provider.Name]string{
			provider.Anthropic: `"type":"api_error"`, provider.OpenAI: `"type":"server_error"`, provider.Google: `"status":"UNAVAILABLE"`,
		} {
			client, base := way(t, r, name)
			status, body := postTo(t, client, base+"/v1/messages?key=SECRET", strings.Repeat("x", 2<<20), "X-Api-Key", "SECRET")
			wantAnswer(t, http.StatusBadGateway, shape)(status, body)
			_, _, err := dialSocket(t, client, base+"/v1/responses?key=SECRET")
			said += body + err.Error()
		}
		r.stop()
		wantText(t, r.findings(), "failed upstream connections: 6")
		for _, entry := range logs.All() {
			said += fmt.Sprint(entry.Message, entry.ContextMap())
		}
		if said += r.findings() + r.ledger.text(); strings.Contains(said, "SECRET") {
			t.Errorf("a key is in %s", said)
		}
	})
}

func TestTheGateIsAskedAboutModelRequestsOnly(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		client, base := way(t, newRig(t, echoTarget, withGate(func(_ context.Context, p adapter.Passage) error {
			return fmt.Errorf("halted via %v", p.Via)
		})), provider.Anthropic)
		wantAnswer(t, 400, `"halted via `+fmt.Sprint(event.SourceProxy)+`","type":"invalid_request_error"`)(postTo(t, client, base+"/v1/messages", "{}"))
		wantAnswer(t, 200, "count_tokens")(postTo(t, client, base+"/v1/messages/count_tokens", "{}"))
	})
}

// A held request is larger than the sockets' buffers, so that it is sent
// whole only if the proxy reads it during the hold.
func TestAHeldRequestGoesOnWholeOrEndsWithAHangUp(t *testing.T) {
	text := strings.Repeat("0123456789", 2<<20)
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		release, noticed := make(chan struct{}), make(chan struct{})
		client, base := way(t, newRig(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, string(body) == text)
		}, withGate(func(ctx context.Context, _ adapter.Passage) error {
			select {
			case <-release:
			case <-ctx.Done():
				close(noticed)
			}
			return ctx.Err()
		})), provider.Anthropic)
		client.Timeout = rigPatience
		send := func(ctx context.Context, whenSent func()) (*http.Response, error) {
			body, pipe := io.Pipe()
			go func() {
				_, _ = io.WriteString(pipe, text)
				pipe.Close()
				whenSent()
			}()
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, base+"/v1/messages", body)
			return client.Do(req)
		}

		resp, err := send(t.Context(), func() { release <- struct{}{} })
		succeed(t, err)
		whole, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		wantText(t, string(whole), "true")

		ctx, hangUp := context.WithCancel(t.Context())
		if _, err := send(ctx, hangUp); !errors.Is(err, context.Canceled) {
			t.Errorf("the request ended with %v", err)
		}
		await(t, noticed)
	})
}
