// Package nest writes the replies of the telemetry API, whose errors have the
// shape that NestJS gives them.
package nest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/server"
)

const writeTimeout = 10 * time.Second

// Reply answers with a value as JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	text, err := json.Marshal(value)
	if err != nil {
		Fail(w, http.StatusInternalServerError, "encode reply: "+err.Error())
		return
	}
	// In process there is no deadline, and a client that has gone needs no answer.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n'))
}

// Fail answers with an error. The message is a string or, for invalid input, a list of strings.
func Fail(w http.ResponseWriter, status int, message any) {
	Reply(w, status, struct {
		StatusCode int    `json:"statusCode"`
		Message    any    `json:"message"`
		Error      string `json:"error"`
	}{status, message, http.StatusText(status)})
}

// Refuse is the [server.Route.Refuse] of a route that takes a project's key.
func Refuse(w http.ResponseWriter, status int, cause error) {
	message := cause.Error()
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](cause); ok {
		message = fmt.Sprintf("Request body is over the limit of %d bytes", tooLarge.Limit)
	} else if errors.Is(cause, server.ErrNoKey) {
		message = "Missing X-API-Key header"
	} else if errors.Is(cause, server.ErrWrongKey) {
		message = "Invalid API key"
	}
	Fail(w, status, message)
}
