package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	historyPath = "/api/history/"
	// lookInterval is how often a request that waits looks at the import and for a daemon.
	lookInterval = 150 * time.Millisecond
	// settleTimeout is how long a daemon may take to start or stop.
	settleTimeout = 30 * time.Second
	// maxMoves bounds how often one request follows a daemon's coming and going.
	maxMoves = 3
)

// History calls the routes under /api/history/: the daemon's while the data
// folder has one, and otherwise the same routes in process. A request that is
// still unanswered when a daemon starts or stops is made again in the right
// place. Requests have no time limit, since they wait for the import.
//
// It is not safe for concurrent use.
type History struct {
	// Target's Addr counts only with OnlyAddr: a daemon that merely has the
	// usual port keeps another folder's history.
	Target Target
	// Local returns the routes in process, and what closes them.
	Local func() (routes http.Handler, closeRoutes func() error, err error)
	// Waiting, unless nil, gets the import's status now and then while a
	// request waits, and nil once that is over.
	Waiting func(status json.RawMessage)

	server *Client
	// closeLocal is nil unless server is in process.
	closeLocal func() error
}

// Daemon returns the daemon that requests go to, or nil if there is none.
func (h *History) Daemon(ctx context.Context) (*Client, error) {
	if err := h.connect(ctx); err != nil || h.closeLocal != nil {
		return nil, err
	}
	return h.server, nil
}

// Get decodes the JSON of a route, such as "usage", into answer.
func (h *History) Get(ctx context.Context, route string, query url.Values, answer any) error {
	body, err := h.Stream(ctx, route, query)
	if err != nil {
		return err
	}
	return decode(body, route, answer)
}

// Stream returns a route's answer as it comes, of any length.
func (h *History) Stream(ctx context.Context, route string, query url.Values) (io.ReadCloser, error) {
	return h.Open(ctx, historyPath+route+"?"+query.Encode())
}

// Open is Stream for the whole path of any route that needs only history.
func (h *History) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return h.open(ctx, http.MethodGet, path, nil)
}

// Post sends content to a route as JSON, and decodes the answer.
func (h *History) Post(ctx context.Context, route string, content, answer any) error {
	return h.Call(ctx, http.MethodPost, historyPath+route, content, answer)
}

// Call is Post for any method, and for the whole path of any route that needs
// only history. content may be nil.
func (h *History) Call(ctx context.Context, method, path string, content, answer any) (err error) {
	var text []byte
	if content != nil {
		if text, err = json.Marshal(content); err != nil {
			return err
		}
	}
	body, err := h.open(ctx, method, path, text)
	if err != nil {
		return err
	}
	return decode(body, path, answer)
}

// Close lets go of history, if this process has it open.
func (h *History) Close() error {
	closeLocal := h.closeLocal
	h.server, h.closeLocal = nil, nil
	if closeLocal == nil {
		return nil
	}
	return closeLocal()
}

func (h *History) open(ctx context.Context, method, path string, content []byte) (io.ReadCloser, error) {
	for moves := 0; ; moves++ {
		if err := h.connect(ctx); err != nil {
			return nil, err
		}
		body, err := h.await(ctx, method, path, content)
		if err == nil || ctx.Err() != nil || moves == maxMoves || !h.misplaced() {
			return body, err
		}
		if err := h.Close(); err != nil {
			return nil, err
		}
	}
}

// misplaced reports whether the folder's daemon has come or gone since connect.
func (h *History) misplaced() bool {
	if h.Target.Hub != nil {
		return false
	}
	daemon, running := h.Target.Dir.Running()
	if h.closeLocal != nil {
		return running && daemon.Addr != ""
	}
	return h.server.Owned() && (!running || daemon.PID != h.server.Health.PID || h.Target.Dir.Stopped())
}

// await makes a request, and gives up one in process once a daemon has started.
func (h *History) await(ctx context.Context, method, path string, content []byte) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	looking, stopLooking := context.WithCancel(ctx)
	looked := make(chan struct{})
	go func() {
		defer close(looked)
		for timing.Sleep(looking, lookInterval) == nil {
			if h.closeLocal != nil && h.misplaced() {
				cancel()
			}
			var status json.RawMessage
			if h.Waiting != nil && h.server.Get(looking, historyPath+"status", &status) == nil {
				h.Waiting(status)
			}
		}
		if h.Waiting != nil {
			h.Waiting(nil)
		}
	}()
	body, err := h.server.open(ctx, method, path, content)
	stopLooking()
	<-looked
	if err == nil && ctx.Err() != nil {
		err = errors.Join(ctx.Err(), body.Close())
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return cancellingBody{body, cancel}, nil
}

// A cancellingBody ends its request when it is closed.
type cancellingBody struct {
	io.ReadCloser
	cancel func()
}

func (b cancellingBody) Close() error {
	b.cancel()
	return b.ReadCloser.Close()
}

// connect chooses where requests go, after waiting for a daemon that is starting or stopping.
func (h *History) connect(ctx context.Context) (err error) {
	if h.Target.Hub != nil && h.server == nil {
		h.server, err = h.Target.Connect(ctx)
		return err
	}
	dir := h.Target.Dir
	for deadline := time.Now().Add(settleTimeout); h.server == nil; {
		daemon, running := dir.Running()
		failure := fmt.Errorf("a daemon has held %s for %s without answering", dir, settleTimeout)
		switch {
		case running && daemon.Addr != "":
			if h.server, failure = h.Target.Connect(ctx); failure == nil || h.Target.OnlyAddr && portOf(h.Target.Addr) != portOf(daemon.Addr) {
				return failure
			}
		case running || !dir.Locked():
			return h.connectElsewhere(ctx)
		}
		if time.Now().After(deadline) {
			return failure
		}
		if err := timing.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// connectElsewhere is for a data folder with no daemon that listens.
func (h *History) connectElsewhere(ctx context.Context) (err error) {
	if h.Target.OnlyAddr {
		if h.server, err = h.Target.Connect(ctx); !errors.Is(err, ErrNoDaemon) {
			return err
		}
	}
	routes, closeRoutes, err := h.Local()
	if err != nil {
		return err
	}
	h.server, h.closeLocal = &Client{Addr: "localhost", http: &http.Client{Transport: inProcess{routes}}}, closeRoutes
	return nil
}
