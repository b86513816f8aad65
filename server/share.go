package server

import (
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
)

// shareOf returns what a tenant may see of a snapshot. The owner sees all.
func shareOf(live Live, tenant string) event.Snapshot {
	if divided, ok := live.(TenantLive); ok {
		return divided.SnapshotOf(tenant)
	}
	s := live.Snapshot()
	if tenant != "" {
		s.Instances = covered(s.Instances, bus.Filter{Tenant: tenant})
		s.Summary = fleet.SummaryOf(s.Instances)
	}
	return s
}
