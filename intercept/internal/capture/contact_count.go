package capture

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// Sent counts bytes that went into a tunnel.
func (c *Contact) Sent(n int) {
	if c != nil {
		c.count(&c.out, n)
	}
}

// Received counts bytes that came out of one.
func (c *Contact) Received(n int) {
	if c != nil {
		c.count(&c.in, n)
	}
}

// Reached says that a tunnel stands.
func (c *Contact) Reached() {
	if c != nil {
		c.reached.Store(true)
	}
}

// Through returns a transport that counts what passes base, after an upgrade too.
func (c *Contact) Through(base http.RoundTripper) http.RoundTripper {
	if c == nil {
		return base
	}
	return countingTransport{c, base}
}

type countingTransport struct {
	contact *Contact
	base    http.RoundTripper
}

func (t countingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	c := t.contact
	head := len(req.Method) + len(req.URL.RequestURI()) + len("  HTTP/1.1\r\nHost: \r\n") + len(req.URL.Host) + sizeOf(req.Header)
	out := req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{WroteHeaders: func() {
		c.Reached()
		c.Sent(head)
	}}))
	if out.Body != nil && out.Body != http.NoBody {
		out.Body = countedBody{out.Body, c, &c.out}
	}
	resp, err := t.base.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	c.Reached()
	c.status.Store(int32(resp.StatusCode))
	c.Received(len("HTTP/1.1 \r\n") + len(resp.Status) + sizeOf(resp.Header))
	if writer, upgraded := resp.Body.(io.Writer); upgraded {
		resp.Body = countedSocket{countedBody{resp.Body, c, &c.in}, writer}
	} else if resp.Body != http.NoBody {
		resp.Body = countedBody{resp.Body, c, &c.in}
	}
	return resp, nil
}

// sizeOf is the length of a header as HTTP/1.1 writes it.
func sizeOf(header http.Header) int {
	size := len("\r\n")
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(value) + len(": \r\n")
		}
	}
	return size
}

type countedBody struct {
	io.ReadCloser
	contact *Contact
	total   *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.contact.count(b.total, n)
	return n, err
}

type countedSocket struct {
	countedBody
	writer io.Writer
}

func (s countedSocket) Write(p []byte) (int, error) {
	n, err := s.writer.Write(p)
	s.contact.Sent(n)
	return n, err
}

// CloseWrite passes on the end of one direction.
func (s countedSocket) CloseWrite() error {
	if half, ok := s.writer.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return http.ErrNotSupported
}
