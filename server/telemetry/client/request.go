package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

// A statusError is an answer other than a 2xx.
type statusError struct {
	status  int
	message any
}

func (e *statusError) Error() string {
	return fmt.Sprintf("amp answered %d: %v", e.status, e.message)
}

func (e *statusError) temporary() bool {
	return e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests || e.status >= http.StatusInternalServerError
}

func (e *statusError) blamesBody() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusRequestEntityTooLarge
}

// ingest returns nil once amp has stored all of a batch.
func (c *Client) ingest(ctx context.Context, batch []queued) error {
	request := struct {
		Spans []json.RawMessage `json:"spans"`
		Meta  json.RawMessage   `json:"sessionMeta,omitempty"`
	}{Meta: batch[0].meta}
	for _, s := range batch {
		request.Spans = append(request.Spans, s.span)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encode spans: %w", err)
	}
	var answer struct {
		Status   string
		Rejected int
	}
	if err := c.call(ctx, http.MethodPost, "/v1/ingest", body, &answer); err != nil {
		return fmt.Errorf("send spans: %w", err)
	}
	if answer.Status != "accepted" || answer.Rejected > 0 {
		return fmt.Errorf("send spans: the answer has the status %.100q, and %d rejected", answer.Status, answer.Rejected)
	}
	return nil
}

// call follows no redirect, which would take the key along.
func (c *Client) call(ctx context.Context, method, path string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.options.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("X-API-Key", c.options.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.options.Base.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode >= http.StatusMultipleChoices {
		refusal := struct{ Message any }{http.StatusText(response.StatusCode)}
		_ = json.Unmarshal(data, &refusal) // Something other than amp may have answered.
		return &statusError{response.StatusCode, refusal.Message}
	}
	if err == nil {
		err = json.Unmarshal(data, answer)
	}
	if err != nil {
		return fmt.Errorf("read the answer: %w", err)
	}
	return nil
}
