package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Control halts, steers or resumes an instance, and returns it as it then
// stands. Only [event.ActionSteer] takes a hint.
func (c *Client) Control(ctx context.Context, id string, action event.Action, hint string) (event.Instance, error) {
	var instance event.Instance
	content, _ := json.Marshal(map[string]string{"hint": hint}) // strings always encode
	err := c.do(ctx, http.MethodPost, "/api/instances/"+url.PathEscape(id)+"/"+string(action), content, &instance)
	if refusal, ok := errors.AsType[*RefusalError](err); ok && refusal.Reason != "" {
		err = errors.New(refusal.Reason) // It is written for the user, who needs no status beside it.
	}
	return instance, err
}
