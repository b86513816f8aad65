package event

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// Recorded is the agent type of a session that an agent recorded itself, or
// that came from a log which no agent's own parser reads.
const Recorded = "recorded"

// Names of the records that audit events become.
const (
	// AuditNote, followed by the event's kind, names one that has no name of its own.
	AuditNote = "audit:"
	// ForensicNote does so for an event that an attachment gave.
	ForensicNote = "forensic:"
	// AuditPart names a second fact of the event with the same ID, such as the
	// usage of an activity. It has no Audit, and is no event.
	AuditPart = "audit_part"
)

// DerivedMark follows the session's id in the id of an event that amp derived from a record.
const DerivedMark = ":0:"

// CopyOf names the model call that r repeats, if r came in amp's export of another session.
func (r Record) CopyOf() (session, call string, ok bool) {
	if r.Kind != KindModelCall || r.Name != AuditPart || r.Parent == "" || r.Session.Agent != Recorded {
		return "", "", false
	}
	end := strings.LastIndex(r.ID, DerivedMark)
	return r.ID[:max(0, end)], r.Parent, end > 0
}

// Audit is how an audit log told of a record. The record's own fields have all
// that amp understands of it, and this the rest, so that it can be given back as it came.
type Audit struct {
	// ID is the event's, and counts only within the session.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Seq and Time are as the log stated them. The record's Start never goes
	// back as Seq rises, though Time may.
	Seq        int64             `json:"seq,omitempty"`
	Time       time.Time         `json:"time,omitzero"`
	ActorType  string            `json:"actorType,omitempty"`
	ActorID    string            `json:"actorId,omitempty"`
	Scope      map[string]string `json:"scope,omitempty"`
	Payload    Attributes        `json:"payload,omitempty"`
	Derived    bool              `json:"derived,omitempty"`
	Confidence *float64          `json:"confidence,omitempty"`
	Visibility string            `json:"visibility,omitempty"`
	// Basis says how the event is known, if not by the agent's own word.
	Basis string `json:"basis,omitempty"`
}

// IsForensic reports whether r came from an attachment. It is then about its
// session, but no part of it, and moves none of its times.
func (r Record) IsForensic() bool { return r.Audit != nil && r.Audit.Basis == "forensic" }

// mergeAudits keeps one of two tellings whole, since a mix of them was never said.
func mergeAudits(a, b Audit) Audit {
	first, _ := json.Marshal(a) // It sorts the names. Bad JSON compares as none.
	second, _ := json.Marshal(b)
	if cmp.Or(cmp.Compare(len(first), len(second)), cmp.Compare(string(first), string(second))) < 0 {
		return b
	}
	return a
}
