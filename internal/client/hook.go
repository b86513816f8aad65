package client

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// Hook hands the daemon the payload of an agent's hook. pid is the agent's process, or zero.
func (c *Client) Hook(ctx context.Context, agent string, pid int, payload []byte) error {
	address := c.URL() + "/api/hooks/" + url.PathEscape(agent) + "?pid=" + strconv.Itoa(pid)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header = c.header()
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return c.refusal(response)
	}
	return nil
}
