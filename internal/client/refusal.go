package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// A RefusalError is an answer that is no success.
type RefusalError struct {
	Status int
	// Reason is in amp's words, or empty.
	Reason string
	addr   string
}

func (r *RefusalError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s answered %d %s: %s", r.addr, r.Status, http.StatusText(r.Status), r.Reason), ": ")
}

// refusal explains an answer that is no success.
func (c *Client) refusal(response *http.Response) error {
	if !c.Owned() && strings.Contains(response.Header.Get("WWW-Authenticate"), `realm="amp"`) {
		return fmt.Errorf("the amp on %s %w", c.Addr, errWantsToken)
	}
	if c.Hub && response.StatusCode == http.StatusUnauthorized {
		return &RefusalError{Status: response.StatusCode, Reason: "the key in AMP_HUB_KEY is revoked, or this needs the owner's token", addr: c.Addr}
	}
	var body struct {
		Error string
		// Message is the telemetry API's reason, or its list of them.
		Message json.RawMessage
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // Without a reason, the status is one.
	var reasons []string
	for _, reason := range gjson.ParseBytes(body.Message).Array() {
		reasons = append(reasons, reason.String())
	}
	return &RefusalError{Status: response.StatusCode, Reason: cmp.Or(strings.Join(reasons, "; "), body.Error), addr: c.Addr}
}
