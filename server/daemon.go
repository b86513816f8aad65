package server

import (
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

const indexPage = `amp (Agent Monitor Proxy) is running.

  /api/instances               the running agents
  /api/instances/{id}          one of them
  /api/instances/{id}/stats    its totals
  /api/instances/{id}/events   its recent events
  /api/instances/{id}/halt     POST with the token to hold it (also /steer, /resume)
  /api/summary                 totals over all of them
  /api/events                  the event feed, as server-sent events
  /ws                          the event feed, as a WebSocket (also on /)
  /api/doctor                  what was found, and what was skipped
  /api/whoami                  what your token or key is
  /health                      version and uptime
  /api/openapi.yaml            the whole API (also as .json)
`

type healthReply struct {
	Status    string       `json:"status"`
	Timestamp event.Millis `json:"timestamp"`
	Service   string       `json:"service"`
	Version   string       `json:"version"`
	PID       int          `json:"pid"`
	Uptime    int64        `json:"uptime"`
	Label     string       `json:"label,omitempty"`
}

type doctorReply struct {
	Findings []adapter.Finding `json:"findings"`
}

type okReply struct {
	OK bool `json:"ok"`
}

func (s *Server) serveRoot(w http.ResponseWriter, r *http.Request) {
	if wantsWebSocket(r) {
		s.serveWebSocket(w, r)
		return
	}
	httpio.Write(w, http.StatusOK, "text/plain; charset=utf-8", []byte(indexPage))
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && s.opts.HealthByPort[local.Port] != nil {
		s.opts.HealthByPort[local.Port](w, r)
		return
	}
	s.reply(w, healthReply{
		Status:    "ok",
		Timestamp: event.MillisOf(time.Now()),
		Service:   "amp",
		Version:   s.opts.Version,
		PID:       os.Getpid(),
		Uptime:    int64(time.Since(s.started).Seconds()),
		Label:     s.opts.Label,
	})
}

func serveLiveness(w http.ResponseWriter, _ *http.Request) {
	httpio.Write(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
}

func (s *Server) serveDoctor(w http.ResponseWriter, r *http.Request) {
	findings := []adapter.Finding{}
	if s.opts.Diagnose != nil {
		findings = append(findings, s.opts.Diagnose(r.Context())...)
	}
	s.reply(w, doctorReply{Findings: findings})
}

func (s *Server) serveShutdown(w http.ResponseWriter, r *http.Request) {
	if s.opts.Shutdown == nil {
		writeError(w, http.StatusNotImplemented, "This amp is part of another program, and stops with it")
		return
	}
	force, err := parseFlag(r.URL.Query(), "force")
	if err != nil {
		writeError(w, http.StatusBadRequest, "Bad request: "+err.Error())
		return
	}
	if !force && s.opts.Dependents != nil {
		if names := s.opts.Dependents(); len(names) > 0 {
			message := "These agents reach their providers through amp: " + strings.Join(names, ", ") + ". Stopping it needs force"
			_ = writeJSON(w, http.StatusConflict, errorReply{Error: message, Dependents: names}) // strings always encode
			return
		}
	}
	s.reply(w, okReply{OK: true})
	s.opts.Shutdown()
}
