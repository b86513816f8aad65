package amp

import "github.com/agent-monitor-proxy/amp/internal/notify"

func (m *Monitor) newNotifier() (*notify.Notifier, error) {
	c := m.cfg.Notify
	options := notify.Options{Desktop: c.Desktop, Events: c.Events, QuotaPercent: c.QuotaPercent, Instance: m.fleet.Instance, Log: m.log}
	for _, webhook := range c.Webhooks {
		options.Webhooks = append(options.Webhooks, notify.Webhook(webhook))
	}
	return notify.New(options)
}
