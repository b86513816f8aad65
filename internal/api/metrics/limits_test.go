package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/metrics"
)

func TestProvidersAndWindowsPastTheirLimitsAreOther(t *testing.T) {
	r := newRig(t)
	for i := range 17 {
		quota := event.Quota{Provider: fmt.Sprint("p", i+1), Windows: []event.QuotaWindow{{Minutes: int64(i + 1), UsedPercent: 50}}}
		r.snapshot.Summary.Quota = append(r.snapshot.Summary.Quota, event.QuotaReading{Quota: quota})
	}
	const line = "amp_quota_used_ratio{provider=%q,window=%q} 0.5"
	r.scrape(fmt.Sprintf(line, "p8", "8m"), fmt.Sprintf(line, "p9", "other"), fmt.Sprintf(line, "p16", "other"), fmt.Sprintf(line, "other", "other"))
}

func TestAFifthScrapeAtOnceIsRefused(t *testing.T) {
	refused, statuses := make(chan struct{}), make(chan int)
	serve := metrics.Routes(metrics.Options{
		Snapshot: func() event.Snapshot { <-refused; return event.Snapshot{} },
		Readings: func(context.Context) []metrics.Reading { return nil },
	})[0].Handler
	for range 5 {
		go func() {
			w := httptest.NewRecorder()
			serve(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
			statuses <- w.Code
		}()
	}
	got := []int{<-statuses}
	close(refused)
	if got = append(got, <-statuses, <-statuses, <-statuses, <-statuses); !slices.Equal(got, []int{503, 200, 200, 200, 200}) {
		t.Error(got)
	}
}
