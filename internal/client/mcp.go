package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// Token is the owner's, or empty unless the daemon is [Client.Owned].
func (c *Client) Token() string { return c.token }

// FollowSpans has the daemon follow the span files below an absolute path for
// as long as it runs. It has no time limit, since it waits until they are stored.
func (c *Client) FollowSpans(ctx context.Context, dir string) error {
	const path = "/api/traces/dirs"
	content, _ := json.Marshal(map[string]string{"dir": dir}) // strings always encode
	body, err := c.open(ctx, http.MethodPost, path, content)
	if err != nil {
		return err
	}
	return decode(body, path, nil)
}
