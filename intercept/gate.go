package intercept

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// heldAfter is how long the Gate may take before a request counts as held.
const heldAfter = 20 * time.Millisecond

// admit asks the Gate about a model request, over HTTP or a WebSocket.
// ctx ends when the client hangs up.
func (p *Proxy) admit(ctx context.Context, caller adapter.Caller) error {
	_, err := p.opts.Gate.Admit(ctx, adapter.Passage{Origin: caller.Origin, Subagent: caller.Subagent, Via: event.SourceProxy})
	return err
}

// admitRequest returns the request to go on with. net/http notices a hang-up
// only once it has read the body, so that of a held request is read ahead.
func (p *Proxy) admitRequest(r *http.Request, caller adapter.Caller) (*http.Request, error) {
	var ahead bytes.Buffer
	read := make(chan struct{})
	readAhead := time.AfterFunc(heldAfter, func() {
		defer close(read)
		_, _ = io.CopyN(&ahead, r.Body, maxMessage) // the next reader meets the same error
	})
	err := p.admit(r.Context(), caller)
	held := !readAhead.Stop()
	if held {
		<-read
	}
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // the client has gone, or amp is stopping: neither is a refusal
	}
	if !held {
		return r, err
	}
	resumed := r.WithContext(r.Context())
	resumed.Body = io.NopCloser(io.MultiReader(&ahead, r.Body))
	return resumed, err
}
