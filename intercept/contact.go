package intercept

import (
	"bufio"
	"cmp"
	"net"
	"net/url"

	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
)

// contact starts the evidence of a request or tunnel that goes to upstream.
func (p *Proxy) contact(to route, request capture.Request, upstream *url.URL) *capture.Contact {
	visit := capture.Visit{Request: request, Upstream: upstream, Loopback: isLoopback(upstream.Host), Read: to.read}
	// A shell's tag is shared by all that its user starts there.
	if !to.run.ForShell {
		visit.Run, visit.AllHosts = cmp.Or(to.run.PartOf, to.run.Tag), to.run.AllHosts
	}
	return p.recorder.Contact(visit)
}

// A countedConn is the far end of a tunnel that amp does not open.
type countedConn struct {
	*tunnelConn
	contact *capture.Contact
}

func newCountedConn(conn net.Conn, contact *capture.Contact) countedConn {
	contact.Reached()
	return countedConn{newTunnelConn(conn, bufio.NewReaderSize(conn, 0)), contact}
}

func (c countedConn) Read(b []byte) (int, error) {
	n, err := c.tunnelConn.Read(b)
	c.contact.Received(n)
	return n, err
}

func (c countedConn) Write(b []byte) (int, error) {
	n, err := c.tunnelConn.Write(b)
	c.contact.Sent(n)
	return n, err
}
