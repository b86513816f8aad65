package server

import (
	"context"
	"net/http"
)

// A Scope is what a tenant's key may do, within its tenant.
type Scope string

// The scopes. The owner has none, and may do everything.
const (
	ScopeAll     Scope = "all"
	ScopeRead    Scope = "read"
	ScopeForward Scope = "forward"
)

func (s Scope) allows(access Access) bool {
	switch s {
	case ScopeRead:
		return access == AccessLive || access == AccessHistory
	case ScopeForward:
		return access == AccessForward
	default:
		return s == "" || s == ScopeAll
	}
}

// A Caller is who made a request. The zero value is someone on this machine
// with no key, who is taken for the owner wherever a route is open.
type Caller struct {
	// Verified is true if the request had the owner's token or a tenant's key.
	Verified bool
	// Tenant is empty for the owner, who sees all.
	Tenant, TenantName string
	// HaltsOnLoop is the tenant's own setting.
	HaltsOnLoop bool

	// KeyID and KeyName tell which of the tenant's keys it was.
	KeyID, KeyName string
	Scope          Scope
	// PerSecond, unless zero, is the key's own rate limit.
	PerSecond int
}

// Sees reports whether the caller may know of what belongs to a tenant.
func (c Caller) Sees(tenant string) bool { return c.Tenant == "" || c.Tenant == tenant }

// MayReport tells a handler that both reads and writes whether the caller may write.
func (c Caller) MayReport() bool { return c.Scope.allows(AccessReport) }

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

func (s *Server) serveWhoAmI(w http.ResponseWriter, r *http.Request) {
	caller := CallerOf(r.Context())
	s.reply(w, struct {
		Verified bool   `json:"verified"`
		Project  string `json:"project,omitempty"`
		Key      string `json:"key,omitempty"`
		Scope    Scope  `json:"scope,omitempty"`
	}{caller.Verified, caller.TenantName, caller.KeyName, caller.Scope})
}
