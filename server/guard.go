package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// admit is the guard before routing. Any web page can reach loopback, so it
// decides by Host and Origin. It answers a request that it does not let through.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Vary", "Origin")

	// An exposed server has names that it cannot know. It asks every request
	// for the token instead, which a page on a rebound name does not have.
	if !s.exposed && !IsLoopback(r.Host) {
		writeError(w, http.StatusForbidden, "Forbidden Host: use localhost, 127.0.0.1 or [::1]")
		return false
	}
	if from := forwardedFor(r); !s.exposed && from.IsValid() && !from.IsLoopback() {
		writeError(w, http.StatusForbidden, "Forbidden: a proxy brought this from another machine, so set server.behindProxy")
		return false
	}
	if origins := r.Header.Values("Origin"); len(origins) > 0 {
		if len(origins) > 1 || !s.mayRead(origins[0]) && !s.isOwn(origins[0], r) {
			writeError(w, http.StatusForbidden, "Forbidden Origin: serve the page from localhost, or list its origin in server.allowedOrigins")
			return false
		}
		header.Set("Access-Control-Allow-Origin", origins[0])
		// amp reads no cookie, so this opens nothing. It lets a page that always sends them read.
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", "GET, HEAD, OPTIONS")
		header.Set("Access-Control-Allow-Headers", "Authorization, Cache-Control, Content-Type, Last-Event-ID, X-Amp-Auto, X-Amp-Client, X-API-Key, X-Master-Key")
		header.Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
		return false
	}
	if new(http.CrossOriginProtection).Check(r) != nil {
		writeError(w, http.StatusForbidden, "Forbidden: a page on another origin may only read")
		return false
	}
	return true
}

// Origin returns the scheme and host by which a request's client knows amp.
// It is the client's own word, and fit only to be given back to it.
func Origin(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// isOwn reports whether origin is that of the page which amp serves at r's
// address. On loopback alone, no such origin gets past the check of Host.
func (s *Server) isOwn(origin string, r *http.Request) bool {
	scheme, host, _ := strings.Cut(origin, "://")
	if host == "" || scheme != "https" && (scheme != "http" || r.TLS != nil) {
		return false
	}
	return strings.EqualFold(host, r.Host) || s.opts.BehindProxy && strings.EqualFold(host, r.Header.Get("X-Forwarded-Host"))
}

func (s *Server) mayRead(origin string) bool {
	switch origin {
	case "null": // any site can get this origin, with a sandboxed frame
		return false
	case "file://", "tauri://localhost", "http://tauri.localhost", "https://tauri.localhost":
		return true
	}
	if u, err := url.Parse(origin); err == nil && (u.Scheme == "http" || u.Scheme == "https") && IsLoopback(u.Host) {
		return origin == u.Scheme+"://"+u.Host
	}
	return slices.ContainsFunc(s.opts.AllowedOrigins, func(allowed string) bool { return sameOrigin(allowed, origin) })
}

// sameOrigin forgives a configured origin the slash that an address bar adds.
func sameOrigin(configured, origin string) bool {
	return strings.EqualFold(strings.TrimSuffix(configured, "/"), origin)
}

// IsLoopback takes a host with or without a port. It resolves no name: that
// a name points at loopback is just what a rebinding attack arranges.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return parseAddress(host).IsLoopback() || parseAddress(hostPort).IsLoopback() || strings.EqualFold(host, "localhost")
}
