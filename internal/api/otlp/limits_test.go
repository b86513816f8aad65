package otlp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestANinthExportWaitsItsTurn(t *testing.T) {
	const body = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174",` +
		`"name":"a","startTimeUnixNano":"1700000000000000000","endTimeUnixNano":"1700000001000000000"}]}]}]}`
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		stored := make(chan struct{})
		defer close(stored)
		serve := Routes(Options{Ingest: func(context.Context, ...pipeline.Submission) error {
			begun.Add(1)
			<-stored
			return nil
		}})[0].Handler
		for range 9 {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/traces", strings.NewReader(body))
			request.Header.Set("Content-Type", "application/json")
			go serve(httptest.NewRecorder(), request)
		}
		if synctest.Wait(); begun.Load() != 8 {
			t.Fatalf("%d at once", begun.Load())
		}
		stored <- struct{}{}
		if synctest.Wait(); begun.Load() != 9 {
			t.Error("the ninth got no turn")
		}
	})
}
