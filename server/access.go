package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Access says when a route needs the owner's token. On a server that listens
// beyond loopback or is behind a proxy, every route does, but see [AccessPage].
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
	// AccessPage is what a browser needs before it has a key, or a load balancer
	// that has none. It tells nothing of the user's, and is always open.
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

// A forbiddenError refuses a good key a route that it is not for.
type forbiddenError string

func (e forbiddenError) Error() string { return string(e) }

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
		key = cmp.Or(socketKeyOf(r), r.URL.Query().Get("token"))
	}
	if key == "" && route.Tenants {
		key = r.URL.Query().Get("apiKey")
	}
	return key
}

// A browser's WebSocket can set no header but its subprotocols. It offers
// socketProtocol, and its key in base64url after socketKeyPrefix.
const (
	socketProtocol  = "amp"
	socketKeyPrefix = "amp.key."
)

func socketKeyOf(r *http.Request) string {
	for _, protocol := range splitList[string](r.Header.Values("Sec-WebSocket-Protocol")) {
		if encoded, ok := strings.CutPrefix(protocol, socketKeyPrefix); ok {
			key, _ := base64.RawURLEncoding.DecodeString(encoded) // What does not decode is a wrong key.
			return string(key)
		}
	}
	return ""
}

// authorize finds the caller, or says why the route is closed to it.
func (s *Server) authorize(route Route, r *http.Request) (Caller, error) {
	if route.Access == AccessPage {
		return Caller{}, nil
	}
	caller, err := s.identifyThrottled(route, r)
	switch {
	case err != nil || caller.Tenant == "":
		return caller, err
	case !route.Tenants && route.Access != AccessForward:
		return Caller{}, ErrWrongKey
	case !caller.Scope.allows(route.Access):
		return Caller{}, forbiddenError(fmt.Sprintf("This key's scope is %q, which does not open this route", caller.Scope))
	}
	perSecond := caller.PerSecond
	if s.exposed {
		perSecond = cmp.Or(perSecond, s.opts.RateLimit)
	}
	if perSecond > 0 {
		err = s.throttle.spend(cmp.Or(caller.KeyID, caller.Tenant), perSecond)
	}
	return caller, err
}

// identifyThrottled limits the wrong keys that another machine may try.
func (s *Server) identifyThrottled(route Route, r *http.Request) (Caller, error) {
	key := keyOf(route, r)
	if !s.exposed || key == "" {
		return s.identify(r.Context(), route.Access, key)
	}
	try := attempt{s.addressOf(r), sha256.Sum256([]byte(key))}
	if err := s.throttle.mayTry(try); err != nil {
		return Caller{}, err
	}
	caller, err := s.identify(r.Context(), route.Access, key)
	if err == nil || errors.Is(err, ErrWrongKey) {
		s.throttle.tried(try, err == nil)
	}
	return caller, err
}

func (s *Server) identify(ctx context.Context, access Access, key string) (Caller, error) {
	ofTenant := strings.HasPrefix(key, tenantKeyPrefix)
	switch {
	case isSecret(key, s.opts.Token), access == AccessMaster && isSecret(key, s.opts.MasterKey):
		return Caller{Verified: true}, nil
	case ofTenant && s.opts.Tenant != nil:
		return s.opts.Tenant(ctx, key)
	case !ofTenant && s.isOpen(access):
		// A stale token must not close what is open. A tenant's key does, or
		// its holder would be shown another's data.
		return Caller{}, nil
	case key == "":
		return Caller{}, ErrNoKey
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
