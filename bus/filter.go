package bus

import (
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Filter selects the events that are in each of its lists. An empty list
// allows everything, so the zero Filter selects every event.
type Filter struct {
	// Instances are whole instance ids.
	Instances []string
	// Agents are agent types, as in [event.Instance.Type].
	Agents []string
	Types  []event.Type
	// Tenant, unless empty, selects that tenant's instances alone.
	Tenant string
}

// Covers reports whether f selects instance, whatever the types of event.
func (f Filter) Covers(instance event.Instance) bool {
	return allows(f.Instances, instance.ID) && allows(f.Agents, instance.Type) && f.sees(instance.Tenant)
}

func (f Filter) matches(e *entry) bool {
	return allows(f.Types, e.Type) && allows(f.Instances, e.InstanceID) && allows(f.Agents, e.agent) && f.sees(e.tenant)
}

func (f Filter) sees(tenant string) bool { return f.Tenant == "" || f.Tenant == tenant }

func (f Filter) clone() Filter {
	return Filter{Instances: slices.Clone(f.Instances), Agents: slices.Clone(f.Agents), Types: slices.Clone(f.Types), Tenant: f.Tenant}
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}
