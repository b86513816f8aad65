package amp

import (
	"context"
	"errors"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/server"
)

// tenantOf finds whose key it is. Without history there are no tenants.
func (m *Monitor) tenantOf(ctx context.Context, key string) (server.Caller, error) {
	if m.keeper == nil {
		return server.Caller{}, server.ErrWrongKey
	}
	store, err := m.keeper.Store(ctx)
	if err != nil {
		return server.Caller{}, err
	}
	grant, err := store.GrantOf(ctx, key)
	if errors.Is(err, history.ErrNoTenant) {
		err = server.ErrWrongKey
	}
	return server.Caller{
		Verified: true, Tenant: grant.Tenant, TenantName: grant.TenantName, HaltsOnLoop: grant.OnLoop == "halt",
		KeyID: grant.KeyID, KeyName: grant.KeyName, Scope: server.Scope(grant.Scope), PerSecond: grant.PerSecond,
	}, err
}
