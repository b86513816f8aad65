// Package intercept reads what agents and model providers say to each other,
// without changing or delaying it unless an [adapter.Gate] holds or hints.
//
// A [Proxy] serves other processes, as their HTTPS_PROXY or as their base URL.
// A [Transport] does the same inside a Go program. Both pass bytes on as they
// come, and decode a copy off the request's path.
package intercept

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

const (
	// maxOpen bounds the requests and tunnels in progress. It also ends a loop
	// through another proxy that hides its traces.
	maxOpen = 4096
	// setupTimeout bounds each step before bytes flow: a request's headers, a
	// dial, a handshake. Nothing bounds what follows.
	setupTimeout = 30 * time.Second
)

// Options configures a [Proxy]. Only Reporter is required.
type Options struct {
	Reporter adapter.Reporter
	// Gate is asked before each model request. Nil lets all through.
	Gate   adapter.Gate
	Namers []adapter.RequestNamer
	// CADir is the folder of the CA. If it is empty, the CA is kept in memory.
	CADir string
	// TargetHosts lists the hosts whose TLS is opened beside the providers':
	// a name, "*." and a name, or an IP address, each with or without a port.
	TargetHosts []string
	// Upstreams replaces a provider's scheme and host, by the provider's name.
	Upstreams map[string]string
	// Chain is the URL of a company proxy, for traffic whose run names none.
	Chain string
	// Getenv gives NO_PROXY, and HTTPS_PROXY and HTTP_PROXY if Chain is empty.
	Getenv func(string) string
	// RunsDir, if set, is where amp run describes the processes that it has set up.
	RunsDir string
	// Tenant finds whose key a traced request has, or fails with [ErrUnknownKey].
	// TenantKey is for a request with none. Without them traces are the owner's.
	Tenant    func(ctx context.Context, key string) (string, error)
	TenantKey string
	Log       *zap.Logger
}

// A Proxy forwards provider traffic and reports what it holds.
type Proxy struct {
	opts      Options
	targets   []target
	upstreams map[provider.Name]*url.URL
	loadCA    func() (*authority, error)
	exits     *exits
	recorder  *capture.Recorder
	troubles  *troubles
	buffers   bufferPool
	pace      pace
	// quiet takes what net/http would log, which may quote a request.
	quiet *log.Logger

	served atomic.Bool
	open   atomic.Int64
	// handling is read-locked by every handler, so that Serve can wait for
	// those of hijacked connections too.
	handling sync.RWMutex
}

// NewProxy checks opts. It starts nothing and writes nothing.
func NewProxy(opts Options) (*Proxy, error) {
	if opts.Reporter == nil {
		return nil, errors.New("the proxy needs a Reporter")
	}
	if opts.Gate == nil {
		opts.Gate = adapter.OpenGate{}
	}
	if opts.Getenv == nil {
		opts.Getenv = func(string) string { return "" }
	}
	if opts.Log == nil {
		opts.Log = zap.NewNop()
	}
	p := &Proxy{opts: opts, troubles: &troubles{log: opts.Log}, quiet: log.New(io.Discard, "", 0), pace: pace{silentFor, keepAliveEvery}}
	var err error
	if p.targets, err = parseTargets(opts.TargetHosts); err != nil {
		return nil, fmt.Errorf("proxy.targetHosts: %w", err)
	}
	if p.upstreams, err = parseUpstreams(opts.Upstreams); err != nil {
		return nil, err
	}
	if _, err := parseProxy(opts.Chain); err != nil {
		return nil, fmt.Errorf("proxy.chain: %w", err)
	}
	p.exits = newExits(opts.Chain, opts.Getenv, p.troubles)
	p.recorder = capture.New(capture.Options{Reporter: opts.Reporter, Namers: opts.Namers, Log: opts.Log})
	p.loadCA = sync.OnceValues(func() (*authority, error) {
		return openCA(opts.CADir, append(provider.Hosts(), opts.TargetHosts...))
	})
	return p, nil
}

func (p *Proxy) checkpoint() checkpoint { return checkpoint{p.opts.Gate, p.recorder} }

// Prepare loads or makes the CA, so that [CAFile] exists before Serve is called.
func (p *Proxy) Prepare() error {
	_, err := p.loadCA()
	return err
}

// Serve answers on the listeners until ctx is done or one of them fails. It
// then closes them and every connection, and waits for the last reports.
// A Proxy serves once.
func (p *Proxy) Serve(ctx context.Context, listeners ...net.Listener) error {
	for _, l := range listeners {
		defer l.Close()
	}
	if p.served.Swap(true) {
		return errors.New("serve proxy: it has served before")
	}
	defer p.recorder.Close()
	ca, err := p.loadCA()
	if err != nil {
		return err
	}
	p.exits.listenOn(listeners)

	group, ctx := errgroup.WithContext(ctx)
	server := p.newServer(ctx, func(w http.ResponseWriter, r *http.Request) { p.dispatch(ctx, w, r, ca) })
	for _, l := range listeners {
		group.Go(func() error {
			if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("serve proxy: %w", err)
			}
			return nil
		})
	}
	<-ctx.Done()
	server.Close()
	p.handling.Lock() // for good: a handler that comes later gives up
	p.exits.close()
	return group.Wait()
}

// newServer serves both the listeners and the inside of an opened tunnel.
func (p *Proxy) newServer(ctx context.Context, handle http.HandlerFunc) *http.Server {
	return &http.Server{
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout:            setupTimeout,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     p.quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !p.handling.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer p.handling.RUnlock()
			defer p.open.Add(-1)
			if p.open.Add(1) > maxOpen {
				p.refuse(w, r, "", http.StatusServiceUnavailable,
					fmt.Errorf("%d requests and tunnels are open; does another proxy lead back to amp?", maxOpen))
				return
			}
			handle(w, r)
		}),
	}
}

// dispatch tells the ways in apart. ctx is the proxy's.
func (p *Proxy) dispatch(ctx context.Context, w http.ResponseWriter, r *http.Request, ca *authority) {
	switch {
	case !isLoopback(r.RemoteAddr):
		p.refuse(w, r, "", http.StatusForbidden, errors.New("the proxy serves this machine only"))
	case r.Method == http.MethodConnect:
		p.connect(ctx, w, r, ca)
	case r.URL.IsAbs() && !p.exits.isSelf(r.Context(), r.URL):
		p.forward(w, r, p.routeTo(r, r.URL.Scheme, r.URL.Host, proxyTag(r)))
	default:
		p.serveBaseURL(w, r)
	}
}
