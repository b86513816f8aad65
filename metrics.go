package amp

import (
	"context"

	"github.com/agent-monitor-proxy/amp/internal/api/metrics"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) metricsRoutes() []server.Route {
	options := metrics.Options{Version: Version(), Started: m.startedAt, Snapshot: m.Snapshot, Readings: m.readings}
	if m.keeper != nil {
		options.Store = m.keeper.Store
	}
	return metrics.Routes(options)
}

func (m *Monitor) readings(ctx context.Context) []metrics.Reading {
	var readings []metrics.Reading
	if m.exporter != nil {
		status := m.exporter.Status()
		readings = append(readings,
			metrics.Reading{Name: "amp_export_spans_total", Help: "Spans that this amp has sent over OTLP.", Value: float64(status.Sent)},
			metrics.Reading{Name: "amp_export_rejected_spans_total", Help: "Spans that the receiver left out.", Value: float64(status.Rejected)},
			metrics.Flag("amp_export_failing", "1 while spans wait because they cannot be sent.", status.Failure != nil || status.Refusal != nil),
		)
	}
	if m.forwarder != nil {
		status, err := m.forwarder.Status(ctx)
		readings = append(readings, metrics.Flag("amp_forward_failing", "1 while records cannot be sent to the hub.", err != nil || status.Error != ""))
		if err == nil {
			readings = append(readings, metrics.Reading{Name: "amp_forward_pending_records", Help: "Records that the hub has yet to take.", Value: float64(status.Pending)})
		}
	}
	return readings
}
