package historyapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/period"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

type pruneRequest struct {
	Before  timeText `json:"before"`
	Zone    string   `json:"tz"`
	Session string   `json:"session"`
	DryRun  bool     `json:"dryRun"`
}

// timeText is a JSON string, or the digits of a JSON number.
type timeText string

func (t *timeText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	return json.Unmarshal(data, (*json.Number)(t))
}

func (a api) prune(r *request) (any, error) {
	// Asked first, so that ?wait=false is refused: what is not imported yet would escape.
	if err := r.check(); err != nil {
		return nil, err
	}
	query, err := readPruneQuery(r.Body)
	if err != nil {
		return nil, err
	}
	store, err := a.open(r, keeper.Records, nil)
	if err != nil {
		return nil, err
	}
	return store.Prune(r.Context(), query)
}

// readPruneQuery is strict, because a misspelt dryRun would delete.
func readPruneQuery(body io.Reader) (query history.PruneQuery, err error) {
	var asked pruneRequest
	text, err := io.ReadAll(body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return query, refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("the request body is over the limit of %d bytes", tooLarge.Limit)}
	} else if err != nil {
		return query, badRequest("bad request body: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&asked); err != nil && !errors.Is(err, io.EOF) {
		return query, badRequest("bad request body: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return query, badRequest("bad request body: there is more after the JSON object")
	}
	if asked.Before == "" && asked.Session == "" {
		return query, badRequest("say what to prune: give before or session")
	}
	zone, err := ParseZone(asked.Zone)
	if err != nil {
		return query, badRequest("tz %w", err)
	}
	before, _, err := period.Parse(string(asked.Before), time.Now().In(zone))
	if err != nil {
		return query, badRequest("before %w", err)
	}
	return history.PruneQuery{Before: before, Session: asked.Session, DryRun: asked.DryRun}, nil
}
