// Package hub takes what other machines forward: their records and their instances.
//
// A 2xx comes once the database has the request.
package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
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
	data, err := httpio.ReadBody(r, forward.MaxBody)
	if errors.Is(err, httpio.ErrEncoding) {
		httpio.Refuse(w, http.StatusUnsupportedMediaType, "The Content-Encoding must be gzip, or none")
	} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		httpio.Refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is over the limit of %d bytes", forward.MaxBody))
	} else if err != nil {
		writeBadRequest(w, err)
	} else if err = jsonlist.Check(data, maxElements); err != nil {
		httpio.Refuse(w, http.StatusRequestEntityTooLarge, "The body has "+err.Error())
	}
	return data, err == nil
}

func writeBadRequest(w http.ResponseWriter, cause error) {
	httpio.Refuse(w, http.StatusBadRequest, fmt.Sprintf("Bad request: %.300s", cause))
}

// writeUnavailable has the sender try again.
func writeUnavailable(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	httpio.Refuse(w, http.StatusServiceUnavailable, "The hub could not store it: `amp doctor` there says why")
}
