package track

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxQuotas bounds the providers whose quota is kept.
const maxQuotas = 64

// tellQuota keeps a provider's latest reading, and publishes it if the use or
// the reset times have moved since this instance last told of them.
func (in *instance) tellQuota(quota event.Quota, m moment) {
	quotas, at := in.tracker.quotas, event.MillisOf(m.at)
	last, known := quotas[quota.Provider]
	if at < last.ReadAt || (!known && len(quotas) >= maxQuotas) {
		return
	}
	// Headers do not name the plan that files and frames do.
	quota.Plan = cmp.Or(quota.Plan, last.Plan)
	quotas[quota.Provider] = event.QuotaReading{Quota: quota, AgentType: in.agent.Type, ReadAt: at}
	if quota.Provider != in.quota.Provider || !slices.Equal(quota.Windows, in.quota.Windows) {
		in.quota = quota
		in.send(m, quota)
	}
}

func (t *Tracker) quotaReadings() []event.QuotaReading {
	readings := []event.QuotaReading{}
	for _, provider := range slices.Sorted(maps.Keys(t.quotas)) {
		readings = append(readings, t.quotas[provider])
	}
	return readings
}
