package telemetry

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

const (
	batchPath = "/v1/ingest"
	// Both hold as sent and once decompressed.
	maxBatchBytes = 32 << 20
	maxOtherBytes = 1 << 20
	maxDepth      = 100
)

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// readObject returns a request's body, which is a JSON object whatever its Content-Type says.
func readObject(r *http.Request) (gjson.Result, error) {
	text, err := readText(r)
	switch {
	case err != nil:
		return gjson.Result{}, err
	case depthOf(text) > maxDepth:
		return gjson.Result{}, badRequest("The body is nested more than %d deep", maxDepth)
	case !gjson.Valid(text):
		return gjson.Result{}, badRequest("The body is not JSON: %v", json.Unmarshal([]byte(text), new(struct{})))
	case !gjson.Parse(text).IsObject():
		return gjson.Result{}, badRequest("The body must be a JSON object")
	}
	return gjson.Parse(text), nil
}

func readText(r *http.Request) (string, error) {
	limit := int64(maxOtherBytes)
	if r.URL.Path == batchPath {
		limit = maxBatchBytes
	}
	data, err := httpio.ReadBody(r, limit)
	if errors.Is(err, httpio.ErrEncoding) {
		err = refusal{http.StatusUnsupportedMediaType, fmt.Sprintf("Content-Encoding is %.20q: use gzip or none", r.Header.Get("Content-Encoding"))}
	} else if tooLarge := new(*http.MaxBytesError); err != nil && !errors.As(err, tooLarge) {
		err = badRequest("The body could not be read: %v", err)
	}
	return strings.TrimPrefix(strings.ToValidUTF8(string(data), "\uFFFD"), "\uFEFF"), err
}

// depthOf returns how deep JSON is nested. It does not recurse, as the parser does.
func depthOf(text string) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}
