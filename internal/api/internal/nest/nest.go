// Package nest writes the replies of the telemetry API, whose errors have the
// shape that NestJS gives them.
package nest

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/server"
)

// Reply answers with a value as JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if err := httpio.WriteJSON(w, status, value); err != nil {
		Fail(w, http.StatusInternalServerError, "encode reply: "+err.Error())
	}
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
