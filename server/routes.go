package server

import (
	"cmp"
	"fmt"
	"net/http"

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
}

// Routes lists the server's own routes, and then the mounted ones.
func (s *Server) Routes() []Route {
	const get, post = http.MethodGet, http.MethodPost
	return append([]Route{
		{Method: get, Path: "/", Access: AccessLive, Handler: s.serveRoot, Feed: true},
		{Method: get, Path: "/ws", Access: AccessLive, Handler: s.serveWebSocket, Feed: true},
		{Method: get, Path: "/api/events", Access: AccessLive, Handler: s.serveEvents, Feed: true},
		{Method: get, Path: "/api/instances", Access: AccessLive, Handler: s.serveInstances},
		{Method: get, Path: "/api/instances/{id}", Access: AccessLive, Handler: s.serveInstance},
		{Method: get, Path: "/api/instances/{id}/stats", Access: AccessLive, Handler: s.serveStats},
		{Method: get, Path: "/api/instances/{id}/events", Access: AccessLive, Handler: s.serveInstanceEvents, Feed: true},
		{Method: get, Path: "/api/summary", Access: AccessLive, Handler: s.serveSummary},
		{Path: "/health", Access: AccessLive, Handler: s.serveHealth},
		{Method: get, Path: "/api/doctor", Access: AccessLive, Handler: s.serveDoctor},
		{Method: get, Path: "/api/openapi.yaml", Access: AccessLive, Handler: serveOpenAPIYAML},
		{Method: get, Path: "/api/openapi.json", Access: AccessLive, Handler: s.serveOpenAPIJSON},
		{Method: post, Path: "/api/instances/{id}/halt", Access: AccessControl, Handler: s.control(s.halt)},
		{Method: post, Path: "/api/instances/{id}/steer", Access: AccessControl, Handler: s.control(s.steer)},
		{Method: post, Path: "/api/instances/{id}/resume", Access: AccessControl, Handler: s.control(s.resume)},
		{Method: post, Path: "/api/shutdown", Access: AccessControl, Handler: s.serveShutdown},
	}, s.opts.Routes...)
}

func (s *Server) newRouter() http.Handler {
	router := mux.NewRouter().SkipClean(true)
	for _, route := range s.Routes() {
		entry := router.Handle(route.Path, s.protect(route))
		if route.Method == http.MethodGet && !route.Feed {
			entry.Methods(http.MethodGet, http.MethodHead)
		} else if route.Method != "" {
			entry.Methods(route.Method)
		}
	}
	// Agent Monitor Proxy 0.2 answers a wrong method with 404 too.
	router.NotFoundHandler = s.protect(Route{Access: AccessLive, Handler: func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "Not found")
	}})
	router.MethodNotAllowedHandler = router.NotFoundHandler
	return router
}

// protect puts route's access level and body limit before its handler.
func (s *Server) protect(route Route) http.HandlerFunc {
	maxBody := cmp.Or(route.MaxBody, maxBodyBytes)
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !s.permits(route, r):
			w.Header().Set("WWW-Authenticate", `Bearer realm="amp"`)
			writeError(w, http.StatusUnauthorized, "Missing or wrong token: send what `amp token` prints as a bearer token")
		case r.ContentLength > maxBody:
			writeTooLarge(w, maxBody)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			route.Handler(w, r)
		}
	}
}

func writeTooLarge(w http.ResponseWriter, limit int64) {
	writeError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("Request body is over the limit of %d bytes", limit))
}
