package telemetry

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxBatchBytes also limits any body once it is decompressed.
	maxBatchBytes = 32 << 20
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
	body := r.Body
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return "", badRequest("The body is not gzip: %v", err)
		}
		body = http.MaxBytesReader(nil, unzipped, maxBatchBytes)
	default:
		return "", refusal{http.StatusUnsupportedMediaType, fmt.Sprintf("Content-Encoding is %.20q: use gzip or none", encoding)}
	}
	data, err := io.ReadAll(body)
	if tooLarge := new(*http.MaxBytesError); err != nil && !errors.As(err, tooLarge) {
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
