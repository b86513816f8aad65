package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

// A Key is one of a project's keys as the API shows it.
type Key struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Prefix string `json:"prefix"`
	Scope  string `json:"scope"`
	// RateLimit is in requests a second. It is absent where server.rateLimit applies.
	RateLimit int    `json:"rateLimit,omitempty"`
	IsActive  bool   `json:"isActive"`
	CreatedAt string `json:"createdAt"`
	// APIKey is set only in the answer that creates the key.
	APIKey string `json:"apiKey,omitempty"`
}

func keyOf(k history.AccessKey, secret string) Key {
	return Key{
		ID: k.ID, Name: k.Name, Prefix: k.Prefix, Scope: k.Scope, RateLimit: k.PerSecond,
		IsActive: !k.Revoked, CreatedAt: k.CreatedAt.Format(timeLayout), APIKey: secret,
	}
}

type newKey struct {
	Name      string `json:"name"`
	Scope     string `json:"scope"`
	RateLimit *int64 `json:"rateLimit"`
}

func (k newKey) check() error {
	var faults report.Invalid
	checkName(&faults, k.Name)
	if !slices.Contains([]server.Scope{server.ScopeAll, server.ScopeRead, server.ScopeForward}, server.Scope(k.Scope)) {
		faults.Add("scope must be one of the following values: all, read, forward")
	}
	if *k.RateLimit < 0 || *k.RateLimit > server.MaxRateLimit {
		faults.Add("rateLimit must be from 0 to %d", server.MaxRateLimit)
	}
	return faults.Err()
}

func (a api) createKey(r *http.Request) (Key, error) {
	sent := newKey{Scope: string(server.ScopeAll), RateLimit: new(int64)}
	if err := decode(r, &sent); err != nil {
		return Key{}, err
	}
	if err := sent.check(); err != nil {
		return Key{}, err
	}
	store, err := a.store(r.Context())
	if err != nil {
		return Key{}, err
	}
	key, secret, err := store.CreateKey(r.Context(), history.AccessKey{Tenant: mux.Vars(r)["id"], Name: sent.Name, Scope: sent.Scope, PerSecond: int(*sent.RateLimit)})
	switch {
	case errors.Is(err, history.ErrKeyExists):
		err = refusal{http.StatusConflict, fmt.Sprintf("The project already has a key named %q", sent.Name)}
	case errors.Is(err, history.ErrNoTenant):
		err = refusal{http.StatusNotFound, "Project not found, or revoked"}
	}
	return keyOf(key, secret), err
}

func (a api) listKeys(r *http.Request) ([]Key, error) {
	store, err := a.store(r.Context())
	if err != nil {
		return nil, err
	}
	stored, err := store.Keys(r.Context(), mux.Vars(r)["id"])
	keys := make([]Key, len(stored))
	for i, key := range stored {
		keys[i] = keyOf(key, "")
	}
	return keys, err
}

func (a api) revokeKey(r *http.Request) (Key, error) {
	id := mux.Vars(r)["key"]
	store, err := a.store(r.Context())
	if err == nil {
		err = store.RevokeKey(r.Context(), mux.Vars(r)["id"], id)
	}
	if err != nil {
		return Key{}, err
	}
	keys, err := a.listKeys(r)
	if i := slices.IndexFunc(keys, func(k Key) bool { return k.ID == id }); i >= 0 {
		return keys[i], err
	}
	return Key{}, cmp.Or(err, history.ErrNoKey)
}
