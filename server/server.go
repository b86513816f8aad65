// Package server is amp's listener: the guards that every request passes, the
// live REST routes, and the event feed over SSE and WebSocket. Other APIs are
// mounted behind the same guards with [Options.Routes].
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Live is the present state of the running instances.
type Live interface {
	// Snapshot's Seq is exact: the bus's events after it are the ones that
	// the snapshot does not reflect.
	Snapshot() event.Snapshot
	Instance(id string) (event.Instance, bool)
}

// A TenantLive is a [Live] that knows more of a tenant's totals than its instances add up to.
type TenantLive interface {
	// SnapshotOf has only a tenant's instances, or all if that is empty.
	SnapshotOf(tenant string) event.Snapshot
}

// Options is what a [Server] serves. Only Live and Bus are required.
type Options struct {
	Live Live
	Bus  *bus.Bus

	// Token is the owner's. If it is empty, whatever needs it is refused.
	Token string
	// MasterKey, if set, opens [AccessMaster] beside the token.
	MasterKey string
	// Tenant finds whose key it is, or fails with [ErrWrongKey]. It may be nil.
	Tenant func(ctx context.Context, key string) (Caller, error)
	// Auth says which reads need the token: "history" (the default), "all" or "none".
	Auth string
	// AllowedOrigins may read, beside loopback and desktop applications.
	AllowedOrigins []string
	// BehindProxy applies the rules for other machines on loopback too, and
	// believes X-Forwarded-For and X-Forwarded-Host.
	BehindProxy bool
	// RateLimit is the requests a second of each tenant's key, where other
	// machines can connect. Zero is no limit.
	RateLimit int

	// Dialect is what a client gets that asks for none: "0.2" for the states and
	// events of Agent Monitor Proxy 0.2, or empty for amp's own.
	Dialect string

	// Version and Label are shown by /health.
	Version, Label string
	Log            *zap.Logger

	// HealthByPort answers /health on the given ports, in place of the server.
	HealthByPort map[int]http.HandlerFunc

	// Controller answers the routes that halt, steer and resume.
	Controller Controller
	// Resources samples the process trees of pids, for ?resources=true.
	Resources func(ctx context.Context, pids []int) map[int]event.Resources
	// Diagnose answers /api/doctor.
	Diagnose func(ctx context.Context) []adapter.Finding
	// Shutdown is called by POST /api/shutdown. It must not wait for Serve to return.
	Shutdown func()
	// Dependents names the agents whose traffic passes through amp. While there
	// are any, a shutdown has to be forced.
	Dependents func() []string

	// Page, if set, answers a browser that asks for /.
	Page http.HandlerFunc
	// Routes are served beside the server's own, which are matched first.
	Routes []Route
}

// A Server answers amp's HTTP API.
type Server struct {
	opts      Options
	log       *zap.Logger
	started   time.Time
	router    http.Handler
	audiences map[string]*audience
	// feeds holds one element for each open feed.
	feeds chan struct{}
	// exposed is set when other machines can connect.
	exposed  bool
	throttle throttle
}

// New returns a server that does not listen yet.
func New(opts Options) *Server {
	s := &Server{
		opts:    opts,
		log:     cmp.Or(opts.Log, zap.NewNop()),
		started: time.Now(),
		exposed: opts.BehindProxy,
		feeds:   make(chan struct{}, maxFeeds),
		audiences: map[string]*audience{
			dialectOwn:    {dialect: own{}},
			dialectLegacy: {dialect: &legacy{live: opts.Live, bus: opts.Bus}},
		},
	}
	s.router = s.newRouter()
	return s
}

// ServeHTTP answers one request, guards included. Called without
// [Server.Serve], it applies the rules for loopback.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer s.recoverPanic(w, r)
	if s.admit(w, r) {
		s.router.ServeHTTP(w, r)
	}
}

func (s *Server) recoverPanic(w http.ResponseWriter, r *http.Request) {
	fault := recover()
	if fault == nil {
		return
	}
	if err, _ := fault.(error); !errors.Is(err, http.ErrAbortHandler) {
		// Only the path: the query may hold the token.
		s.log.Error("request panicked", zap.String("path", r.URL.Path), zap.Any("panic", fault), zap.Stack("stack"))
		if w.Header().Get("Content-Type") == "" && w.Header().Get("Upgrade") == "" {
			writeError(w, http.StatusInternalServerError, internalError)
			return
		}
	}
	// The reply has begun. Breaking the connection shows that it is not whole.
	panic(http.ErrAbortHandler)
}

// Serve answers on listeners until ctx is done or one of them fails. It then
// says goodbye on every feed, and returns once the listeners are closed and
// every handler has ended. It is called once.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	for _, l := range listeners {
		defer l.Close()
		s.exposed = s.exposed || !IsLoopback(l.Addr().String())
	}
	_, badDialect := s.audienceOf("")
	if err := errors.Join(s.checkTrust(), badDialect); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// http.Server does not wait for WebSocket handlers, and unlike a WaitGroup
	// a lock can turn away a request that arrives during the wait.
	var handling sync.RWMutex
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !handling.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer handling.RUnlock()
			s.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          zap.NewStdLog(s.log),
	}

	var serving sync.WaitGroup
	failures := make([]error, len(listeners))
	for i, l := range listeners {
		serving.Go(func() {
			defer stop()
			if err := web.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				failures[i] = fmt.Errorf("serve on %s: %w", l.Addr(), err)
			}
		})
	}
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		web.Close()
	}
	serving.Wait()
	handling.Lock()
	return errors.Join(failures...)
}
