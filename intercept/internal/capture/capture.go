// Package capture turns a copy of provider traffic into records.
package capture

import (
	"io"
	"net/http"
	"net/url"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/intercept/provider"
)

// Options configures a [Recorder].
type Options struct {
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
}

type Recorder struct{}
type Exchange struct{}
type Socket struct{}

func New(Options) *Recorder                           { return &Recorder{} }
func (r *Recorder) Close()                            {}
func (r *Recorder) Diagnose() []adapter.Finding       { return nil }
func (r *Recorder) Caller(req Request) adapter.Caller { return adapter.Caller{Origin: req.Tag} }
func (r *Recorder) Begin(Request) *Exchange           { return nil }

func (x *Exchange) RequestBody(body io.ReadCloser, _ int64) io.ReadCloser { return body }
func (x *Exchange) Response(*http.Response)                               {}
func (x *Exchange) Fail(error)                                            {}

func (r *Recorder) BeginSocket(Request, http.Header) *Socket { return nil }
func (s *Socket) FromClient([]byte) (adapter.Caller, bool)   { return adapter.Caller{}, false }
func (s *Socket) FromServer([]byte)                          {}
func (s *Socket) Close()                                     {}
