package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

// historyDaemon serves an amp whose every answer names it, and returns its address.
func historyDaemon(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"service":"amp","pid":%d,"from":"daemon"}`, os.Getpid())
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestHistoryHandsOverToADaemonThatStarts(t *testing.T) {
	dir, addr, closed := datadir.Dir(t.TempDir()), historyDaemon(t), false
	h := History{Target: Target{Dir: dir}, Local: func() (http.Handler, func() error, error) {
		return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			unlock, err := dir.Lock()
			if err == nil {
				t.Cleanup(unlock)
				err = dir.Announce(datadir.Daemon{PID: os.Getpid(), Addr: addr})
			}
			if err != nil {
				t.Error(err)
				return
			}
			<-r.Context().Done()
		}), func() error { closed = true; return nil }, nil
	}}
	var answer struct{ From string }
	if err := h.Get(t.Context(), "usage", nil, &answer); err != nil || answer.From != "daemon" || !closed {
		t.Errorf("got %+v, %v; closed: %v", answer, err, closed)
	}
}

func TestHistoryAsksAnotherFoldersDaemonOnlyIfNamed(t *testing.T) {
	for named, want := range map[bool]string{false: "here", true: "daemon"} {
		h := History{
			Target: Target{Dir: datadir.Dir(t.TempDir()), Addr: historyDaemon(t), OnlyAddr: named},
			Local: func() (http.Handler, func() error, error) {
				return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"from":"here"}`) }), func() error { return nil }, nil
			},
		}
		var answer struct{ From string }
		if err := h.Get(t.Context(), "usage", nil, &answer); err != nil || answer.From != want {
			t.Errorf("named %v: got %+v, %v", named, answer, err)
		}
	}
}
