package hub

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

// A stalledWriter keeps a request in its turn, by not taking the answer.
type stalledWriter struct {
	http.ResponseWriter
	stall func()
}

func (w stalledWriter) WriteHeader(int) { w.stall() }

func TestASeventeenthDeliveryWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		taken := make(chan struct{})
		defer close(taken)
		serve := RecordRoutes(RecordOptions{Keeper: &keeper.Keeper{}})[0].Handler
		for range 17 {
			w := stalledWriter{httptest.NewRecorder(), func() { begun.Add(1); <-taken }}
			go serve(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("[]")))
		}
		if synctest.Wait(); begun.Load() != 16 {
			t.Fatalf("%d at once", begun.Load())
		}
		taken <- struct{}{}
		if synctest.Wait(); begun.Load() != 17 {
			t.Error("the last got no turn")
		}
	})
}
