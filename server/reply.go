package server

import (
	"encoding/json"
	"net/http"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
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
		httpio.Write(w, status, "application/json", append(text, '\n'))
	}
	return err
}
