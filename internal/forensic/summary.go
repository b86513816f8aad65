package forensic

import (
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// A Summary lists the attachments of a session, in the log's order.
type Summary struct {
	SessionID string `json:"session_id"`
	// UpdatedAt is when the latest came, or else the session's start.
	UpdatedAt   canonical.Time `json:"updated_at"`
	Count       int            `json:"attachment_count"`
	Signals     int            `json:"signal_count"`
	Attachments []Entry        `json:"attachments"`
}

// An Entry tells of one attachment.
type Entry struct {
	ID          string         `json:"attachment_id"`
	Kind        string         `json:"kind"`
	Label       string         `json:"source_label,omitempty"`
	ReceivedAt  canonical.Time `json:"received_at"`
	ParsedAt    canonical.Time `json:"parsed_at"`
	Format      string         `json:"raw_format"`
	Signals     int            `json:"signal_count"`
	SignalKinds []string       `json:"signal_kinds"`
	SwitchedOff []string       `json:"switched_off,omitempty"`
}

// Summarize finds the attachments in a log.
func Summarize(log canonical.Log) Summary {
	s := Summary{SessionID: log.SessionID, UpdatedAt: log.StartedAt, Attachments: []Entry{}}
	counts, kinds := map[string]int{}, map[string][]string{}
	for _, e := range log.Events {
		switch {
		case e.Basis != canonical.Forensic:
		case e.Kind == attachmentKind:
			s.Attachments = append(s.Attachments, entryOf(e))
		default:
			id := e.Payload.Text("attachment_id")
			counts[id]++
			kinds[id] = append(kinds[id], e.Kind)
		}
	}
	for i := range s.Attachments {
		a := &s.Attachments[i]
		slices.Sort(kinds[a.ID])
		a.Signals, a.SignalKinds = counts[a.ID], append([]string{}, slices.Compact(kinds[a.ID])...)
		delete(kinds, a.ID)
		s.Signals += a.Signals
		if i == 0 || a.ReceivedAt.After(s.UpdatedAt.Time) {
			s.UpdatedAt = a.ReceivedAt
		}
	}
	s.Count = len(s.Attachments)
	return s
}

func entryOf(e canonical.Event) Entry {
	var told struct {
		Received    int64    `json:"received_ms"`
		SwitchedOff []string `json:"switched_off"`
	}
	e.Decode(&told)
	received := canonical.Time{Time: time.UnixMilli(told.Received)}
	return Entry{
		ID: e.Payload.Text("attachment_id"), Kind: e.Payload.Text("attachment_kind"), Label: e.Payload.Text("source_label"),
		ReceivedAt: received, ParsedAt: received, Format: "json",
		// Where no text is stored, the names are empty.
		SwitchedOff: slices.DeleteFunc(told.SwitchedOff, func(s string) bool { return s == "" }),
	}
}
