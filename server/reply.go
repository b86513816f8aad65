package server

import (
	"encoding/json"
	"net/http"
	"time"

	"go.uber.org/zap"
)

const internalError = "Internal server error"

type errorReply struct {
	Error string `json:"error"`
	// Matches lists the instances that an ambiguous prefix could mean.
	Matches []string `json:"matches,omitempty"`
	// Dependents lists the agents that a shutdown would cut off.
	Dependents []string `json:"dependents,omitempty"`
}

// reply answers 200 with body as JSON.
func (s *Server) reply(w http.ResponseWriter, body any) {
	if err := writeJSON(w, http.StatusOK, body); err != nil {
		s.fail(w, "encode reply", err)
	}
}

// fail answers a fault of amp's own, whose cause is for the log.
func (s *Server) fail(w http.ResponseWriter, step string, err error) {
	s.log.Error(step+" failed", zap.Error(err))
	writeError(w, http.StatusInternalServerError, internalError)
}

func writeError(w http.ResponseWriter, status int, message string) {
	_ = writeJSON(w, status, errorReply{Error: message}) // strings always encode
}

// writeJSON writes nothing if it returns an error.
func writeJSON(w http.ResponseWriter, status int, body any) error {
	text, err := json.MarshalIndent(body, "", "  ")
	if err == nil {
		write(w, status, "application/json", append(text, '\n'))
	}
	return err
}

// write ignores errors: they mean that the client has gone, or that w is not
// a connection and so has no deadline.
func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
