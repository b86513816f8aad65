package capture

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// headStart is how long decoding leaves the processors to a request that is on
// its way out. No provider answers that soon, and no person sees the delay.
const headStart = 2 * time.Millisecond

// An Exchange is one model call over HTTP. Its owner must call Response or
// Fail. The methods of a nil Exchange do nothing.
type Exchange struct {
	recorder *Recorder
	request  Request
	protocol provider.Protocol
	earlier  <-chan struct{}
	response *queue

	// status and header are set before the response's first piece, and never
	// if no response comes.
	mu     sync.Mutex
	status int
	header http.Header
	bodies []*requestBody
	copy   *bytes.Buffer
	// leftAt is set when the worker is due, and copyTaken when it runs.
	leftAt    time.Time
	copyTaken bool
	// settle is set when the exchange has ended.
	settle func()
}

// Begin follows a request, or returns nil if it is no model call. It keeps
// nothing that req points to.
func (r *Recorder) Begin(req Request) *Exchange {
	protocol, ok := provider.ProtocolOf(req.Method, req.URL.Path)
	if !ok {
		return nil
	}
	x := &Exchange{recorder: r, request: req.detached(), protocol: protocol, response: newQueue(&r.backlogs)}
	// Close may reach x as soon as it is admitted.
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.earlier, ok = r.admit(x); !ok {
		return nil
	}
	req.Contact.hold()
	return x
}

// RequestBody returns a body that passes the bytes on and keeps a copy. length
// is as in [http.Request]. Of a body that is sent again, the first whole copy counts.
func (x *Exchange) RequestBody(body io.ReadCloser, length int64) io.ReadCloser {
	if x == nil || body == nil || body == http.NoBody {
		return body
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.copyTaken {
		return body
	}
	wrapped := &requestBody{ReadCloser: body, exchange: x, length: length}
	x.bodies = append(x.bodies, wrapped)
	return wrapped
}

// Response wraps resp.Body likewise. Its end, an error or Close ends the exchange.
func (x *Exchange) Response(resp *http.Response) {
	if x == nil {
		return
	}
	x.mu.Lock()
	x.status, x.header = resp.StatusCode, resp.Header.Clone()
	x.mu.Unlock()
	x.left(nil)
	if resp.Body == nil || resp.Body == http.NoBody || resp.StatusCode == http.StatusSwitchingProtocols {
		x.end(io.EOF)
		return
	}
	resp.Body = responseBody{ReadCloser: resp.Body, exchange: x}
}

// Fail ends an exchange that got no response. [context.Canceled] means that
// the client hung up.
func (x *Exchange) Fail(err error) {
	if x != nil {
		x.end(cmp.Or(err, errUnseen))
	}
}

func (x *Exchange) abandon() { x.end(errUnseen) }

// left notes that the request has gone, and takes its copy if there is one.
func (x *Exchange) left(body *bytes.Buffer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.copy == nil && !x.copyTaken {
		x.copy = body
	} else {
		x.recorder.recycle(body)
	}
	if x.leftAt.IsZero() {
		x.leftAt = time.Now()
		time.AfterFunc(headStart, x.work)
	}
}

func (x *Exchange) end(cause error) {
	x.left(nil)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.settle == nil {
		x.settle = x.recorder.takePlace()
		x.response.end(cause)
	}
}

// work is all that happens off the request's path.
func (x *Exchange) work() {
	r := x.recorder
	defer r.release(x)
	defer x.request.Contact.release()
	defer func() {
		x.end(errUnseen)
		x.response.discard()
		for _, body := range x.bodies {
			body.discard()
		}
		x.settle()
	}()
	defer r.survive()

	c := x.readRequest()
	<-x.earlier
	c.reportRequest()
	x.readResponse(c)
}

func (x *Exchange) readRequest() *call {
	r := x.recorder
	x.mu.Lock()
	sent := x.copy
	x.copy, x.copyTaken = nil, true
	x.mu.Unlock()
	defer r.recycle(sent)

	var body []byte
	if sent != nil {
		body = sent.Bytes()
	}
	encoding := x.request.Header.Get("Content-Encoding")
	if encoding != "" || len(body) > maxPooled {
		r.decoding <- struct{}{}
		defer func() { <-r.decoding }()
	}
	if encoding != "" && sent != nil {
		var err error
		if body, err = provider.Plain(encoding, body, maxRequest); err != nil {
			r.unreadable.Add(1)
		}
	}
	c := r.newCall(x.request, x.protocol, body, x.leftAt)
	c.found = x.request.Contact.inspect(body)
	return c
}

func (x *Exchange) readResponse(c *call) {
	in := &queueReader{queue: x.response}
	in.piece, in.cause = x.response.next()
	x.mu.Lock()
	status, header := x.status, x.header
	x.mu.Unlock()
	if status != 0 {
		c.answer(status, header)
	}
	if in.cause == nil {
		err := decode(c, header.Get("Content-Encoding"), in)
		if err != nil && (in.cause == nil || errors.Is(in.cause, io.EOF)) {
			x.recorder.unreadable.Add(1)
			in.cause = errUnseen
		}
	}
	// A client may be slow to close a body whose last event it has.
	x.end(errUnseen)
	c.reportResponse(in.at, in.cause)
}

// decode feeds the response to the call, up to its last event.
func decode(c *call, encoding string, in *queueReader) error {
	plain, err := provider.Decompress(encoding, in)
	if err != nil {
		return err
	}
	defer func() { _ = plain.Close() }()
	buffer := make([]byte, 4<<10)
	for err == nil {
		var n int
		n, err = plain.Read(buffer)
		_, _ = c.decoder.Write(buffer[:n]) // never fails
		c.noteOutput(in.at)
		if c.decoder.Done() || errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}
