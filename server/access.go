package server

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Access says when a route needs the owner's token. On a server that listens
// beyond loopback, every route does, but see [AccessPage].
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
	// asks [CallerOf] before it lets a report steer anything.
	AccessReport
	// AccessMaster manages tenants. It needs the token or the master key.
	AccessMaster
	// AccessPage is what a browser needs before it has the token, and tells nothing of
	// the user's. It is open to this machine, even on a server that listens beyond it.
	AccessPage
	// AccessForward takes another machine's records. It always needs the token,
	// or a tenant's key that may forward.
	AccessForward
)

const (
	authHistory = "history"
	authAll     = "all"
	authNone    = "none"
)

// The ways in which a request is refused before its handler.
var (
	ErrNoKey    = errors.New("no key")
	ErrWrongKey = errors.New("wrong key")
)

// A Caller is who made a request. The zero value is someone on this machine
// with no key, who is taken for the owner wherever a route is open.
type Caller struct {
	// Verified is true if the request had the owner's token or a tenant's key.
	Verified bool
	// Tenant is empty for the owner, who sees all.
	Tenant string
	// HaltsOnLoop is the tenant's own setting.
	HaltsOnLoop bool
}

// Sees reports whether the caller may know of what belongs to a tenant.
func (c Caller) Sees(tenant string) bool { return c.Tenant == "" || c.Tenant == tenant }

type callerKey struct{}

// CallerOf returns the caller of the request that has this context.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// AsOwner has a handler take each request for the owner's. It is for calls in process.
func AsOwner(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		handler(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, Caller{Verified: true})))
	}
}

// HasToken reports whether r carries the owner's token as a bearer token.
func (s *Server) HasToken(r *http.Request) bool { return isSecret(bearerOf(r), s.opts.Token) }

func bearerOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func isSecret(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// keyOf returns the token or key that a request brings to a route.
func keyOf(route Route, r *http.Request) string {
	key := bearerOf(r)
	if route.Access == AccessMaster {
		return cmp.Or(r.Header.Get("X-Master-Key"), key, r.Header.Get("X-API-Key"))
	}
	key = cmp.Or(r.Header.Get("X-API-Key"), key)
	if key == "" && route.Feed {
		key = r.URL.Query().Get("token")
	}
	if key == "" && route.Tenants {
		key = r.URL.Query().Get("apiKey")
	}
	return key
}

// identify finds the caller, or says why the route is closed to it.
func (s *Server) identify(route Route, r *http.Request) (Caller, error) {
	key := keyOf(route, r)
	open := s.isOpen(route.Access) || route.Access == AccessPage && (!s.exposed || isLoopback(r.RemoteAddr))
	switch {
	case isSecret(key, s.opts.Token), route.Access == AccessMaster && isSecret(key, s.opts.MasterKey):
		return Caller{Verified: true}, nil
	case key == "" && open:
		return Caller{}, nil
	case key == "":
		return Caller{}, ErrNoKey
	case strings.HasPrefix(key, tenantKeyPrefix) && route.Tenants && s.opts.Tenant != nil:
		return s.opts.Tenant(r.Context(), key)
	case !strings.HasPrefix(key, tenantKeyPrefix) && open:
		// A stale token must not close what is open. A tenant's key does, or
		// its holder would be shown another's data.
		return Caller{}, nil
	}
	return Caller{}, ErrWrongKey
}

const tenantKeyPrefix = "al_"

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
