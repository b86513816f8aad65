package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/agent-monitor-proxy/amp/internal/certificate"
	"github.com/agent-monitor-proxy/amp/server"
)

// A Hub is an amp that is known by its address and a key, not by a data folder.
type Hub struct {
	address *url.URL
	key     string
	tls     *tls.Config
}

// NewHub checks a hub's address. caFile, unless empty, has the authorities to
// trust in place of the system's.
func NewHub(address, key, caFile string) (*Hub, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Path != "" && u.Path != "/" || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("a hub's address is a scheme and a host, such as https://amp.example.com")
	}
	if u.Scheme == "http" && !server.IsLoopback(u.Host) {
		return nil, fmt.Errorf("the key would go to %s in the clear: use https", u.Host)
	}
	hub := &Hub{address: u, key: key, tls: &tls.Config{}}
	if caFile != "" {
		authorities, err := certificate.ReadPEM(caFile)
		if err != nil {
			return nil, fmt.Errorf("read the hub's authority: %w", err)
		}
		if hub.tls.RootCAs = x509.NewCertPool(); !hub.tls.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s has no PEM certificate", caFile)
		}
	}
	return hub, nil
}

func (h *Hub) connect(ctx context.Context) (*Client, error) {
	c := newClient(h.address.Host)
	c.Addr, c.Hub, c.token = h.address.Host, true, h.key
	if h.address.Scheme == "https" {
		c.useTLS(h.tls)
	}
	err := c.checkHealth(ctx)
	if refusal, ok := errors.AsType[*RefusalError](err); ok && refusal.Status == http.StatusUnauthorized {
		return nil, fmt.Errorf("the hub at %s does not take this key: it is wrong or revoked", c.URL())
	} else if err != nil {
		return nil, fmt.Errorf("reach the hub at %s: %w", c.URL(), err)
	}
	return c, nil
}
