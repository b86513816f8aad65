// Package hub takes what other machines forward: their records and their instances.
//
// A 2xx comes once the database has the request.
package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/klauspost/compress/gzip"

	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// readJSON decodes a request's body. If it cannot, it answers and returns false.
func readJSON(w http.ResponseWriter, r *http.Request, maxElements int, into any) bool {
	data, ok := readBody(w, r, maxElements)
	if !ok {
		return false
	}
	err := json.Unmarshal(data, into)
	if err != nil {
		writeBadRequest(w, err)
	}
	return err == nil
}

func readBody(w http.ResponseWriter, r *http.Request, maxElements int) (data []byte, ok bool) {
	var err error
	body := r.Body
	switch r.Header.Get("Content-Encoding") {
	case "":
	case "gzip":
		body, err = gzip.NewReader(body)
	default:
		writeError(w, http.StatusUnsupportedMediaType, "The Content-Encoding must be gzip, or none")
		return nil, false
	}
	if err == nil {
		data, err = io.ReadAll(http.MaxBytesReader(nil, body, forward.MaxBody))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		writeError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is over the limit of %d bytes", forward.MaxBody))
	} else if err != nil {
		writeBadRequest(w, err)
	} else if err = jsonlist.Check(data, maxElements); err != nil {
		writeError(w, http.StatusRequestEntityTooLarge, "The body has "+err.Error())
	}
	return data, err == nil
}

func writeBadRequest(w http.ResponseWriter, cause error) {
	writeError(w, http.StatusBadRequest, fmt.Sprintf("Bad request: %.300s", cause))
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // An error means that the sender has gone.
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}

// writeUnavailable has the sender try again.
func writeUnavailable(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	writeError(w, http.StatusServiceUnavailable, "The hub could not store it: `amp doctor` there says why")
}
