package intercept

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// maxMessage bounds what the proxy has in memory of one message: a WebSocket
// message, or the body of a request that the Gate holds or hints.
const maxMessage = 64 << 20

// forward passes one request on and its response back, whichever way it came in.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, to route) {
	if to.read && to.run.Tag != "" {
		p.runs().NoteTraffic(to.run.Tag)
	}
	upstream := p.upstream(to)
	if p.exits.isSelf(r.Context(), upstream) {
		p.refuse(w, r, to.provider, http.StatusLoopDetected, errLoop)
		return
	}

	if to.calls(http.MethodPost) {
		trace, status, err := p.traceOf(r)
		if err != nil {
			p.refuse(w, r, to.provider, status, err)
			return
		}
		to.trace = trace
	}

	to.contact = p.contact(to, to.describe(r), upstream)
	defer to.contact.End()

	var exchange *capture.Exchange
	early := &earlyStream{w: w}
	out, settle := r, func(bool) {}
	if to.calls(r.Method) {
		gated, ok := p.admit(early, r, to)
		if !ok {
			return
		}
		exchange = gated.begin(p.recorder)
		out, settle = gated.out, gated.settle
		defer settle(false)
	}

	transport := to.contact.Through(p.exits.of(to.run).transport)
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && to.calls(http.MethodPost) {
		transport = &socketTransport{proxy: p, base: transport, w: w, r: r, to: to}
	}
	reverse := httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		BufferPool:    &p.buffers,
		ErrorLog:      p.quiet,
		Rewrite: func(pr *httputil.ProxyRequest) {
			readdress(pr, upstream)
			if early.begun {
				pr.Out.Header.Set("Accept-Encoding", "identity")
			}
			if pr.Out.Body != nil {
				pr.Out.Body = exchange.RequestBody(pr.Out.Body, pr.Out.ContentLength)
			}
		},
		ModifyResponse: func(resp *http.Response) error {
			// net/http makes these two up unless they are there, even as nil.
			w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
			settle(true)
			exchange.Response(resp)
			if early.begun {
				return early.adopt(resp)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errRelayed) {
				return
			}
			exchange.Fail(err)
			if r.Context().Err() != nil {
				panic(http.ErrAbortHandler) // the client has gone, or amp is stopping
			}
			if early.begun {
				early.fail(fmt.Sprintf("amp: no stream from %s: %v", upstream.Host, err))
				return
			}
			err = fmt.Errorf("no answer from %s: %w", upstream.Host, err)
			p.troubles.note(failedUpstream, err)
			answer(w, r, to.provider, http.StatusBadGateway, "amp: "+err.Error())
		},
	}
	// Otherwise net/http closes the request's body when the response starts,
	// which cuts the streams of an upstream that answers at once.
	_ = http.NewResponseController(w).EnableFullDuplex() // both HTTP versions can
	reverse.ServeHTTP(w, out)
	drain(r)
}

// admit returns a model request once it may leave. Otherwise it has answered.
func (p *Proxy) admit(early *earlyStream, r *http.Request, to route) (*gatedRequest, bool) {
	g := newGatedRequest(r, to.describe(r))
	early.protocol = g.protocol
	g.keepAlive = func(ctx context.Context) { early.keepAlive(ctx, p.pace, g.plain()) }
	var err error
	switch g.clearance, err = p.checkpoint().clear(r.Context(), g.applicant); {
	case err == nil:
		return g, true
	case isCut(err):
		panic(http.ErrAbortHandler)
	case early.begun:
		early.fail(err.Error())
	default:
		answer(early.w, r, to.provider, http.StatusBadRequest, err.Error())
	}
	return nil, false
}

// readdress points a request at its upstream, and undoes what ReverseProxy
// does to it beyond dropping hop-by-hop headers.
func readdress(pr *httputil.ProxyRequest, upstream *url.URL) {
	pr.Out.URL, pr.Out.Host = upstream, ""
	pr.Out.Trailer = pr.In.Trailer // its values come after the body, so a copy stays empty
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := pr.In.Header[name]; ok {
			pr.Out.Header[name] = values
		}
	}
	// These are addressed to the proxy.
	maps.DeleteFunc(pr.Out.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Agentlens-") })
	// A login in the agent's own endpoint is one that the agent would have sent.
	if login := upstream.User; login != nil && pr.Out.Header["Authorization"] == nil {
		password, _ := login.Password()
		pr.Out.SetBasicAuth(login.Username(), password)
	}
}

// refuse answers a request that the proxy will not pass on.
func (p *Proxy) refuse(w http.ResponseWriter, r *http.Request, name provider.Name, status int, cause error) {
	p.troubles.note(refusedRequest, cause)
	answer(w, r, name, status, "amp: "+cause.Error())
}

// answer gives an error in the shape that the provider's clients can show.
func answer(w http.ResponseWriter, r *http.Request, name provider.Name, status int, message string) {
	drain(r)
	body := provider.ErrorBody(name, status, message)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no answer
}

// drain reads what is left of a request. A client that is still sending when
// its connection closes sees a reset in place of the answer.
func drain(r *http.Request) {
	if r.Header["Expect"] == nil {
		_, _ = io.CopyN(io.Discard, r.Body, maxMessage)
	}
}

// bufferPool saves each response a buffer of its own.
type bufferPool struct{ pool sync.Pool }

type copyBuffer = [32 << 10]byte

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*copyBuffer); ok {
		return buffer[:]
	}
	return new(copyBuffer)[:]
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*copyBuffer)(buffer)) }
