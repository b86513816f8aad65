package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Abandoned is the silence after which a session with an open turn has timed out.
const Abandoned = 30 * time.Minute

// Status is how a session stands, by its last turn.
type Status string

// The statuses.
const (
	Active  Status = "active"
	Success Status = "success"
	// Failure is also a turn that was interrupted or refused.
	Failure Status = "failure"
	// Timeout is an end that says so, or no end after [Abandoned].
	Timeout Status = "timeout"
)

// statusSQL is the Status of sessions s at a time.
func statusSQL(now time.Time) string {
	return fmt.Sprintf(`CASE WHEN s.outcome <> '' AND s.outcome_at >= s.prompted_at THEN s.outcome
		WHEN s.touched_at < %d THEN '%s' ELSE '%s' END`, millis(now.Add(-Abandoned)), Timeout, Active)
}

// UUID is a session's name in contracts that want one. It is the same in any store.
func UUID(s event.Session) string {
	name := fmt.Appendf(nil, "%q %q %q %q", s.Tenant, s.Host, s.Agent, s.ID)
	return uuid.NewHash(sha256.New(), uuid.Nil, name, 5).String()
}

// progress is how far a session has come. Each field only ever moves on, so it
// is the same for any order of records.
type progress struct {
	outcome                          Status
	outcomeAt, promptedAt, reachedAt int64
	// touchedAt is when a report last told of it, or else reachedAt.
	touchedAt int64
}

func (p *progress) advance(r event.Record, reportedAt time.Time) {
	if r.Kind == event.KindSession || r.Source == event.SourceGuard || r.IsForensic() || r.IsEvidence() {
		return
	}
	at := millis(r.Time())
	p.reachedAt = max(p.reachedAt, at)
	p.touchedAt = max(p.touchedAt, at, millis(reportedAt))
	switch {
	case r.Subagent != "":
	case r.Audit != nil && r.Kind == event.KindTurnEnd && r.Outcome == "": // An unknown outcome is no failure.
	case r.Kind == event.KindPrompt:
		p.promptedAt = max(p.promptedAt, at)
	case r.Kind == event.KindTurnEnd:
		status, byGravity := statusOf(r), []Status{"", Success, Failure, Timeout}
		if cmp.Or(cmp.Compare(at, p.outcomeAt), slices.Index(byGravity, status)-slices.Index(byGravity, p.outcome)) > 0 {
			p.outcome, p.outcomeAt = status, at
		}
	}
}

func statusOf(end event.Record) Status {
	switch {
	case end.Name == event.EndTimeout:
		return Timeout
	case end.Outcome == event.Succeeded:
		return Success
	}
	return Failure
}
