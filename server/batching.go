package server

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"time"
)

// maxBatchBytes is how much a batchingConn holds before it writes anyway.
const maxBatchBytes = 16 << 10

// A batchingConn is the wire under a WebSocket. The library writes each
// message with a system call of its own, which is most of the cost of a busy
// feed; between hold and release they share one. Every write has a deadline.
type batchingConn struct {
	net.Conn

	mu      sync.Mutex
	held    bool
	pending []byte
}

func (c *batchingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for rest := p; len(rest) > 0; {
		n := min(len(rest), maxBatchBytes-len(c.pending))
		c.pending, rest = append(c.pending, rest[:n]...), rest[n:]
		if c.held && len(c.pending) < maxBatchBytes {
			break
		}
		if err := c.flush(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *batchingConn) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = true
}

func (c *batchingConn) release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = false
	return c.flush()
}

func (c *batchingConn) flush() error {
	if len(c.pending) == 0 {
		return nil
	}
	batch := c.pending
	c.pending = c.pending[:0]
	if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	_, err := c.Conn.Write(batch)
	return err
}

// Close first sends what is held, which may be the answer to a close frame.
func (c *batchingConn) Close() error {
	defer c.abort()
	return c.release()
}

// abort closes at once, and so ends any read or write that is waiting.
func (c *batchingConn) abort() { c.Conn.Close() }

// A batchingUpgrade hands the WebSocket library a batchingConn.
type batchingUpgrade struct {
	http.ResponseWriter
	conn *batchingConn
}

func (u *batchingUpgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	u.conn = &batchingConn{Conn: conn}
	buffers.Writer.Reset(u.conn)
	return u.conn, buffers, nil
}
