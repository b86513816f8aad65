package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"
)

// A Route is one endpoint.
type Route struct {
	// Method is empty for any. GET also answers HEAD, except on a feed.
	Method string
	// Path is a gorilla/mux template, such as /api/instances/{id}.
	Path    string
	Access  Access
	Handler http.HandlerFunc
	// Feed marks a stream that a browser opens with WebSocket or EventSource.
	// Neither can set a header, so the token may also come as ?token=.
	Feed bool
	// MaxBody is the largest request body in bytes. Zero means 1 MiB.
	MaxBody int64
	// Tenants opens the route to a tenant's key, which may also come as
	// X-API-Key or ?apiKey=. The handler then keeps to what [CallerOf] may see.
	Tenants bool
	// RefusesOtherMethods answers 405, and not 404, to a method that no route has for Path.
	RefusesOtherMethods bool
	// Refuse, if set, answers a request that does not reach the handler. The
	// cause may be [ErrNoKey] or [ErrWrongKey].
	Refuse func(w http.ResponseWriter, status int, cause error)
}

// Routes lists the server's own routes, and then the mounted ones.
func (s *Server) Routes() []Route {
	const get, post = http.MethodGet, http.MethodPost
	return append([]Route{
		{Method: get, Path: "/", Access: AccessLive, Handler: s.serveRoot, Feed: true, Tenants: true},
		{Method: get, Path: "/ws", Access: AccessLive, Handler: s.serveWebSocket, Feed: true, Tenants: true},
		{Method: get, Path: "/api/events", Access: AccessLive, Handler: s.serveEvents, Feed: true, Tenants: true},
		{Method: get, Path: "/api/instances", Access: AccessLive, Handler: s.serveInstances, Tenants: true},
		{Method: get, Path: "/api/instances/{id}", Access: AccessLive, Handler: s.serveInstance, Tenants: true},
		{Method: get, Path: "/api/instances/{id}/stats", Access: AccessLive, Handler: s.serveStats, Tenants: true},
		{Method: get, Path: "/api/instances/{id}/events", Access: AccessLive, Handler: s.serveInstanceEvents, Feed: true, Tenants: true},
		{Method: get, Path: "/api/summary", Access: AccessLive, Handler: s.serveSummary, Tenants: true},
		{Path: "/health", Access: AccessLive, Handler: s.serveHealth, Tenants: true},
		{Method: get, Path: "/healthz", Access: AccessPage, Handler: serveLiveness},
		{Method: get, Path: "/api/whoami", Access: AccessLive, Handler: s.serveWhoAmI, Tenants: true},
		{Method: get, Path: "/api/doctor", Access: AccessLive, Handler: s.serveDoctor},
		{Method: get, Path: "/api/openapi.yaml", Access: AccessLive, Handler: s.serveOpenAPIYAML, Tenants: true},
		{Method: get, Path: "/api/openapi.json", Access: AccessLive, Handler: s.serveOpenAPIJSON, Tenants: true},
		{Method: post, Path: "/api/instances/{id}/halt", Access: AccessControl, Handler: s.control(s.halt)},
		{Method: post, Path: "/api/instances/{id}/steer", Access: AccessControl, Handler: s.control(s.steer)},
		{Method: post, Path: "/api/instances/{id}/resume", Access: AccessControl, Handler: s.control(s.resume)},
		{Method: post, Path: "/api/shutdown", Access: AccessControl, Handler: s.serveShutdown},
	}, s.opts.Routes...)
}

// NewRouter returns an empty router for [Route] paths. It splits a path before
// unescaping it, so that an id may have a slash in it, sent as %2F.
func NewRouter() *mux.Router {
	router := mux.NewRouter().SkipClean(true).UseEncodedPath()
	router.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			vars := mux.Vars(r)
			for name, escaped := range vars {
				vars[name], _ = url.PathUnescape(escaped) // It is part of URL.EscapedPath, which is well formed.
			}
			next.ServeHTTP(w, r)
		})
	})
	return router
}

func (s *Server) newRouter() http.Handler {
	router := NewRouter()
	if s.opts.Page != nil {
		router.Handle("/", s.protect(Route{Access: AccessPage, Handler: s.opts.Page})).MatcherFunc(wantsPage)
	}
	for _, route := range s.Routes() {
		entry := router.Handle(route.Path, s.protect(route))
		if route.Method == http.MethodGet && !route.Feed {
			entry.Methods(http.MethodGet, http.MethodHead)
		} else if route.Method != "" {
			entry.Methods(route.Method)
		}
	}
	s.refuseOtherMethods(router)
	// Agent Monitor Proxy 0.2 answers a wrong method with 404 too.
	router.NotFoundHandler = s.protect(Route{Access: AccessLive, Tenants: true, Handler: func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "Not found")
	}})
	router.MethodNotAllowedHandler = router.NotFoundHandler
	return router
}

func wantsPage(r *http.Request, _ *mux.RouteMatch) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") && !wantsWebSocket(r)
}

func (s *Server) refuseOtherMethods(router *mux.Router) {
	allowed := map[string][]string{}
	for _, route := range s.Routes() {
		if !route.RefusesOtherMethods {
			continue
		}
		allowed[route.Path] = append(allowed[route.Path], route.Method)
		router.Handle(route.Path, s.protect(Route{Access: AccessLive, Tenants: true, Handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed[route.Path], ", "))
			writeError(w, http.StatusMethodNotAllowed, "Method not allowed")
		}}))
	}
}
