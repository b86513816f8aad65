package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

const daemonPID = 4242

func serve(t *testing.T, handler http.HandlerFunc) (addr string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func healthOf(pid int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"service":"amp","pid":%d}`, pid) }
}

func TestTokenGoesOnlyToTheFoldersDaemon(t *testing.T) {
	refusing := func(realm string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				healthOf(daemonPID)(w, r)
				return
			}
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer realm=%q", realm))
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	for name, test := range map[string]struct {
		handler                    http.HandlerFunc
		alive, connects, getsToken bool
	}{
		"the daemon":                      {healthOf(daemonPID), true, true, true},
		"the daemon with auth all":        {refusing("amp"), true, true, true},
		"another process at its address":  {healthOf(1), true, true, false},
		"another service at its address":  {refusing("other"), true, false, false},
		"an amp on a dead daemon's port":  {healthOf(daemonPID), false, true, false},
		"a guard on a dead daemon's port": {refusing("amp"), false, false, false},
		"another program on the port":     {http.NotFound, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			var gotToken atomic.Bool
			addr := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "" {
					gotToken.Store(true)
				}
				test.handler(w, r)
			})
			dir := datadir.Dir(t.TempDir())
			if test.alive {
				unlock, err := dir.Lock()
				if err != nil {
					t.Fatal(err)
				}
				defer unlock()
			}
			if err := dir.Announce(datadir.Daemon{PID: daemonPID, Addr: addr}); err != nil {
				t.Fatal(err)
			}
			c, err := Target{Dir: dir, Addr: addr}.Connect(t.Context())
			if err == nil {
				err = c.Shutdown(t.Context(), false)
			}
			if (err == nil) != test.connects || gotToken.Load() != test.getsToken {
				t.Errorf("error %v, token sent %v", err, gotToken.Load())
			}
		})
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, healthOf(daemonPID))
	addr := serve(t, http.RedirectHandler("http://"+elsewhere+"/health", http.StatusFound).ServeHTTP)
	if _, err := (Target{Dir: datadir.Dir(t.TempDir()), Addr: addr}).Connect(t.Context()); !errors.Is(err, ErrNoDaemon) {
		t.Errorf("Connect: %v", err)
	}
}

func TestFeedResumesAfterItsLastEvent(t *testing.T) {
	// Each connection gives the one event after since, and breaks.
	addr := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" {
			healthOf(daemonPID)(w, r)
			return
		}
		since, _ := strconv.Atoi(r.FormValue("since"))
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, fmt.Appendf(nil, `{"seq":%d,"type":"message","data":{}}`, since+1))
			_ = conn.CloseNow()
		}
	})
	c, err := Target{Dir: datadir.Dir(t.TempDir()), Addr: addr}.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	feed := Feed{Client: c, Reconnect: func(context.Context) (*Client, error) { return c, nil }}
	defer feed.Close()
	var got []uint64
	for range 3 {
		e, _, err := feed.Next(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, e.Seq)
	}
	if !slices.Equal(got, []uint64{1, 2, 3}) {
		t.Errorf("got events %v", got)
	}
}
