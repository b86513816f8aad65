// Package capture turns a copy of provider traffic into records.
//
// On a request's path it only copies bytes. Each exchange is decoded and
// reported on a goroutine of its own, in order, and after the exchanges that
// had ended when it began. No method waits for that, apart from
// [Recorder.Close] and [Step.ReportHeld].
// Past a limit the copy is dropped and counted, and a panic
// costs the records of one exchange: traffic is never affected.
package capture

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

const (
	// maxRequest limits the copy of one request, compressed and plain, and
	// maxRequests all the copies that wait to be decoded.
	maxRequest  = 32 << 20
	maxRequests = 32 << 20
	// maxBacklog limits what one response or socket has waiting to be decoded,
	// and maxBacklogs all of them. Their whole length is not limited.
	maxBacklog  = 24 << 20
	maxBacklogs = 32 << 20
	// maxOpen limits the exchanges and sockets that are followed at once.
	maxOpen = 4096
	// maxDecoding limits the large or compressed requests that are decoded at
	// once. Others take no turn: on a busy machine a line of them would move
	// more slowly than the traffic that feeds it.
	maxDecoding = 2
)

// Options configures a [Recorder].
type Options struct {
	// Reporter takes the records. With none, nothing is copied.
	Reporter adapter.Reporter
	Namers   []adapter.RequestNamer
	Log      *zap.Logger
}

// A Request is the head of a request to a provider.
type Request struct {
	Provider provider.Name
	Method   string
	URL      *url.URL
	Header   http.Header
	// Tag is what the run's tag says of the sender, or zero.
	Tag adapter.Origin
	// Trace is the trace that the request names, or zero. Its id may be empty.
	Trace adapter.Origin
	// Contact is told whose the request is, and what it holds. It may be nil.
	Contact *Contact
}

// detached returns a copy that the sender's later changes do not reach.
func (req Request) detached() Request {
	req.URL, req.Header = new(*req.URL), req.Header.Clone()
	return req
}

// A Recorder follows exchanges with providers. It is safe for concurrent use.
type Recorder struct {
	options            Options
	requests, backlogs budget
	decoding           chan struct{}
	buffers            sync.Pool
	conversations      conversations

	dropped, unreadable, panics atomic.Int64

	workers sync.WaitGroup
	mu      sync.Mutex
	closed  bool
	open    map[stream]struct{}
	// settled is closed when all the exchanges that have ended are reported.
	settled chan struct{}
}

// A stream is an [Exchange] or a [Socket].
type stream interface {
	// abandon has it report what it has seen so far.
	abandon()
}

// New returns a recorder, and starts nothing.
func New(options Options) *Recorder {
	options.Log = cmp.Or(options.Log, zap.NewNop())
	r := &Recorder{
		options:  options,
		requests: budget{limit: maxRequests},
		backlogs: budget{limit: maxBacklogs},
		decoding: make(chan struct{}, maxDecoding),
		open:     map[stream]struct{}{},
		settled:  make(chan struct{}),
	}
	close(r.settled)
	return r
}

// Close reports what has been seen so far, and waits for that. Traffic that
// goes on passes unrecorded.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	open := make([]stream, 0, len(r.open))
	for s := range r.open {
		open = append(open, s)
	}
	r.mu.Unlock()
	for _, s := range open {
		s.abandon()
	}
	r.workers.Wait()
}

// Diagnose tells of traffic that was passed on but not read.
func (r *Recorder) Diagnose() []adapter.Finding {
	var findings []adapter.Finding
	note := func(count int64, what, advice string) {
		if count > 0 {
			findings = append(findings, adapter.Finding{
				Subject: "proxy", Problem: true, Message: fmt.Sprintf("%s: %d", what, count),
				Advice: "The traffic itself was passed on unchanged. " + advice,
			})
		}
	}
	note(r.dropped.Load(), "bodies not read, being too large or too many at once", "Totals may miss their calls.")
	note(r.unreadable.Load(), "bodies that could not be decoded in full", "Totals may miss their tokens.")
	note(r.panics.Load(), "calls lost to a fault in amp", "The log says where.")
	return findings
}

// admit starts to follow s, which must then call release. It returns what the
// first records of s wait for.
func (r *Recorder) admit(s stream) (earlier <-chan struct{}, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.options.Reporter == nil {
		return nil, false
	}
	if len(r.open) >= maxOpen {
		r.dropped.Add(1)
		return nil, false
	}
	r.open[s] = struct{}{}
	r.workers.Add(1)
	return r.settled, true
}

func (r *Recorder) release(s stream) {
	r.mu.Lock()
	delete(r.open, s)
	r.mu.Unlock()
	r.workers.Done()
}

// takePlace puts an exchange that has ended in line. The exchange calls settle
// when it has reported.
func (r *Recorder) takePlace() (settle func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, own := r.settled, make(chan struct{})
	r.settled = own
	return func() {
		<-earlier
		close(own)
	}
}

// survive is deferred around decoders, namers and the reporter.
func (r *Recorder) survive() {
	if cause := recover(); cause != nil {
		r.panics.Add(1)
		// The value may quote the traffic.
		r.options.Log.Error("reading a model call panicked", zap.String("type", fmt.Sprintf("%T", cause)), zap.Stack("stack"))
	}
}
