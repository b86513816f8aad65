package otlpexport

import (
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// Status is what one exporter has done since it started.
type Status struct {
	// Sent counts the spans that the receiver took, and Rejected those that it left out of a success.
	Sent, Rejected int64
	// Failure is why the last round failed, and Refusal why a session was last put off.
	Failure, Refusal error
	refusedAt        time.Time
}

func (e *Exporter) note(change func(*Status)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.status)
}

// Status is safe to call while the exporter runs.
func (e *Exporter) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	status := e.status
	// A refused session is tried again after silence, and would be refused anew.
	if e.now().Sub(status.refusedAt) > silence+holdTerm {
		status.Refusal = nil
	}
	return status
}

// Diagnose tells where spans go, and what keeps them from it.
func (e *Exporter) Diagnose() []adapter.Finding {
	s := e.Status()
	findings := []adapter.Finding{{Subject: "export", Message: fmt.Sprintf("spans go to %s; this amp has sent %d since it started", e.Endpoint, s.Sent)}}
	problem := func(message, advice string) {
		findings = append(findings, adapter.Finding{Subject: "export", Problem: true, Message: message, Advice: advice})
	}
	if s.Failure != nil {
		problem(fmt.Sprintf("spans cannot be sent: %v", s.Failure), "Check traces.export.url and traces.export.headers. The spans wait in history.")
	}
	if s.Refusal != nil {
		problem(fmt.Sprintf("the receiver refused %v", s.Refusal), "Its log may say why. The session is tried again within an hour.")
	}
	if s.Rejected > 0 {
		problem(fmt.Sprintf("the receiver left out %d spans, which are not sent again", s.Rejected), "Its log may say why. If they are too old for it, set traces.export.maxAge.")
	}
	return findings
}
