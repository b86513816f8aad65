package intercept

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/elazarl/goproxy"

	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
)

// tlsHandshakeRecord is the first byte that a TLS client sends.
const tlsHandshakeRecord = 22

// connect serves a CONNECT request until its connection ends: opened if the
// host is one that amp reads, and as a tunnel otherwise. ctx is the proxy's and
// not r's, so that a WebSocket can still pass on the close code of a client that has left.
func (p *Proxy) connect(ctx context.Context, w http.ResponseWriter, r *http.Request, ca *authority) {
	tag := proxyTag(r)
	to := &url.URL{Scheme: "https", Host: r.URL.Host}
	via := strings.Join(r.Header.Values("Via"), ", ")
	switch {
	case to.Hostname() == "" || to.Port() == "" || !validPort(to):
		p.refuse(w, r, "", http.StatusBadRequest, errors.New("CONNECT needs a host and a port"))
		return
	case p.exits.isSelf(ctx, to) || strings.Contains(via, p.exits.via):
		p.refuse(w, r, "", http.StatusLoopDetected, errLoop)
		return
	}

	front := &goproxy.ProxyHttpServer{Logger: p.quiet}
	if p.reads(to) && ca.permits(hostname(to)) {
		front.OnRequest().HijackConnect(func(_ *http.Request, client net.Conn, _ *goproxy.ProxyCtx) {
			p.openTunnel(ctx, client, ca, to, tag)
		})
	} else {
		var tunnel route
		tunnel.run, _ = p.runs().Find(tag)
		contact := p.contact(tunnel, capture.Request{URL: to, Tag: tunnel.tag()}, to)
		defer contact.End()
		upstream, err := p.exits.of(tunnel.run).dialTunnel(r.Context(), to, via)
		if err != nil {
			err = fmt.Errorf("no tunnel to %s: %w", to.Host, err)
			if r.Context().Err() == nil {
				p.troubles.note(failedUpstream, err)
			}
			answer(w, r, "", http.StatusBadGateway, "amp: "+err.Error())
			return
		}
		defer upstream.Close()
		front.ConnectDial = func(string, string) (net.Conn, error) { return newCountedConn(upstream, contact), nil }
	}

	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	client := newTunnelConn(conn, buffered.Reader)
	defer context.AfterFunc(ctx, func() { client.Close() })()
	front.ServeHTTP(hijacked{w, client}, r)
	<-client.closed // goproxy tunnels in goroutines of its own
}

// openTunnel serves what is inside a tunnel, as requests to the tunnel's host
// whatever their Host header says. It closes client.
func (p *Proxy) openTunnel(ctx context.Context, client net.Conn, ca *authority, to *url.URL, tag string) {
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	inside := newTunnelConn(client, bufio.NewReader(client))
	first, err := inside.reader.Peek(1)
	if err != nil {
		return // clients open connections that they turn out not to need
	}
	// Some clients tunnel plain HTTP too.
	scheme, conn := "http", net.Conn(inside)
	if first[0] == tlsHandshakeRecord {
		secure := tls.Server(inside, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return ca.leaf(hostname(to), time.Now()) },
			NextProtos:     []string{"http/1.1", "h2"}, // h2 for clients that have nothing else
		})
		if err := shakeHands(ctx, secure); err != nil {
			if ctx.Err() == nil {
				p.troubles.note(failedHandshake, fmt.Errorf("a client of %s: %w", to.Host, err))
			}
			return
		}
		scheme, conn = "https", secure
	}
	server := p.newServer(ctx, func(w http.ResponseWriter, r *http.Request) {
		p.forward(w, r, p.routeTo(r, scheme, to.Host, tag))
	})
	defer context.AfterFunc(ctx, func() { inside.Close() })()
	_ = server.Serve(&oneConn{conn: conn, addr: conn.LocalAddr(), closed: inside.closed}) // ends with the connection
}

func shakeHands(ctx context.Context, conn *tls.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	return conn.HandshakeContext(ctx)
}

// A tunnelConn is one end of a tunnel. It gives back the bytes that were read
// along with the CONNECT exchange, and tells when it is closed.
type tunnelConn struct {
	net.Conn
	reader *bufio.Reader
	closed chan struct{}
	once   sync.Once
}

func newTunnelConn(conn net.Conn, reader *bufio.Reader) *tunnelConn {
	return &tunnelConn{Conn: conn, reader: reader, closed: make(chan struct{})}
}

func (c *tunnelConn) Read(b []byte) (int, error) {
	if c.reader.Buffered() > 0 {
		return c.reader.Read(b)
	}
	return c.Conn.Read(b)
}

func (c *tunnelConn) Close() error {
	defer c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// CloseWrite and CloseRead let goproxy pass on the end of one direction
// while the other goes on.
func (c *tunnelConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}

func (c *tunnelConn) CloseRead() error { return nil }

// hijacked hands goproxy a connection that has been hijacked already.
type hijacked struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijacked) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), bufio.NewWriter(h.conn)), nil
}

// oneConn is a listener that yields one connection, and ends with it.
type oneConn struct {
	conn   net.Conn
	addr   net.Addr
	closed <-chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn := l.conn; conn != nil {
		l.conn = nil
		return conn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.addr }
