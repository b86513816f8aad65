package client

import (
	"context"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/certificate"
)

// WithToken returns a client of a daemon whose address and token the caller knows.
func WithToken(addr, token string) *Client {
	c := newClient(addr)
	c.token = token
	return c
}

// PageLink returns the dashboard's address. If the client has the token, the
// address has a ticket that signs one browser in.
func (c *Client) PageLink(ctx context.Context) (string, error) {
	page := c.URL() + "/"
	if !c.Owned() {
		return page, nil
	}
	if c.secure && !c.Hub {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		named, err := certificate.NamedAddr(ctx, c.Addr)
		if err != nil {
			return "", err
		}
		page = "https://" + named + "/"
	}
	var issued struct{ Ticket string }
	if err := c.do(ctx, http.MethodPost, "/api/tickets", nil, &issued); err != nil {
		return "", err
	}
	return page + "#ticket=" + issued.Ticket, nil
}
