package server

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Access says when a route needs the owner's token. On a server that listens
// beyond loopback, every route does.
type Access int

// The levels. The strictest is the zero value, so a route that states none is closed.
const (
	// AccessControl changes something, and always needs the token.
	AccessControl Access = iota
	// AccessHistory reads what is stored, and needs it unless auth is "none".
	AccessHistory
	// AccessLive reads the present, and needs it only if auth is "all".
	AccessLive
	// AccessReport takes an agent's report, and does not need it. The handler
	// asks [Server.HasToken] before it lets a report steer anything.
	AccessReport
)

const (
	authHistory = "history"
	authAll     = "all"
	authNone    = "none"
)

// HasToken reports whether r carries the owner's token as a bearer token.
func (s *Server) HasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && s.isToken(strings.TrimSpace(token))
}

func (s *Server) isToken(given string) bool {
	return s.opts.Token != "" && subtle.ConstantTimeCompare([]byte(given), []byte(s.opts.Token)) == 1
}

func (s *Server) permits(route Route, r *http.Request) bool {
	return s.isOpen(route.Access) || s.HasToken(r) || route.Feed && s.isToken(r.URL.Query().Get("token"))
}

func (s *Server) isOpen(access Access) bool {
	if s.exposed {
		return false
	}
	switch access {
	case AccessHistory:
		return s.opts.Auth == authNone
	case AccessLive:
		return s.opts.Auth != authAll
	default:
		return access == AccessReport
	}
}

// checkTrust refuses settings that would not do what their author meant.
func (s *Server) checkTrust() error {
	if !slices.Contains([]string{"", authHistory, authAll, authNone}, s.opts.Auth) {
		return fmt.Errorf("server.auth is %q: it must be %s, %s or %s", s.opts.Auth, authHistory, authAll, authNone)
	}
	if s.opts.Token == "" && !s.isOpen(AccessLive) {
		return errors.New(`listening beyond loopback, or with server.auth "all", needs a token, and there is none`)
	}
	for _, origin := range s.opts.AllowedOrigins {
		u, err := url.Parse(origin)
		if err != nil || u.Host == "" || strings.Contains(u.Host, "*") || !sameOrigin(origin, u.Scheme+"://"+u.Host) {
			return fmt.Errorf("server.allowedOrigins has %q: give an exact origin, such as https://example.com:8443", origin)
		}
	}
	return nil
}
