// Package forensic reads attachments (an agent's settings, its environment, or
// a HAR trace) as events of a session.
//
// Nothing of an attachment is copied but what is asked for by name: hosts,
// sizes, names, and the values that a table lists. So a secret is left out
// whether or not it looks like one, and no error quotes the data.
package forensic

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// The limits of one request, and of one session.
const (
	MaxBody        = 64 << 20
	maxSnapshot    = 8 << 20
	maxTOML        = 256 << 10
	maxAttachments = 100
	maxSignals     = 20_000
	maxName        = 200
)

// attachmentKind is that of the event which stands for an attachment itself.
const attachmentKind = "forensic_attachment"

// An Attachment is as it is posted.
type Attachment struct {
	Kind  string `json:"kind"`
	Label string `json:"source_label"`
	// Data is the file's JSON, or its text as a string.
	Data json.RawMessage `json:"data"`
}

type fields = map[string]any

// A signal is an event without its place in a session.
type signal struct {
	Kind   string
	Fields fields
}

// A reading is all that is kept of an attachment's data.
type reading struct {
	Signals []signal
	// SwitchedOff names the settings that turn something off. They are no
	// signals, since each signal counts against a session.
	SwitchedOff []string
}

func (r *reading) add(kind string, f fields) { r.Signals = append(r.Signals, signal{kind, f}) }

func read(a Attachment) (reading, error) {
	var r reading
	parse := map[string]func([]byte) error{"config_snapshot": r.config, "env_snapshot": r.environment, "proxy_trace": r.trace}[a.Kind]
	if parse == nil {
		return r, errors.New("kind must be config_snapshot, env_snapshot or proxy_trace")
	}
	data, text := []byte(a.Data), ""
	if json.Unmarshal(data, &text) == nil {
		data = []byte(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	}
	switch {
	case len(data) == 0:
		return r, errors.New("data is missing or empty")
	case a.Kind != "proxy_trace" && len(data) > maxSnapshot:
		return r, fmt.Errorf("a snapshot may have %d MiB", maxSnapshot>>20)
	}
	err := parse(data)
	return r, err
}

// Events returns what attachments add to a log, which is nothing for one that
// it has. An error is about the attachments, and then none is added.
func Events(log canonical.Log, attachments []Attachment, now time.Time) ([]canonical.Event, error) {
	if len(attachments) == 0 || len(attachments) > maxAttachments {
		return nil, fmt.Errorf("there must be 1 to %d attachments", maxAttachments)
	}
	held := Summarize(log)
	known := map[string]bool{}
	for _, a := range held.Attachments {
		known[a.ID[strings.LastIndex(a.ID, "_")+1:]] = true
	}
	var events []canonical.Event
	for i, a := range attachments {
		r, err := read(a)
		if err != nil {
			return nil, fmt.Errorf("attachment %d: %w", i+1, err)
		}
		a.Label = name(a.Label)
		digest := digestOf(a, r)
		if known[digest] {
			continue
		}
		known[digest] = true
		held.Count++
		held.Signals += len(r.Signals)
		if held.Count > maxAttachments || held.Signals > maxSignals {
			return nil, fmt.Errorf("attachment %d: a session may have %d attachments, with %d signals in all", i+1, maxAttachments, maxSignals)
		}
		// With no time of its own in the id, two requests at once give the same events.
		id := fmt.Sprintf("for_%d_%s", max(0, log.StartedAt.UnixMilli()), digest)
		events = append(events, r.events(id, a, now)...)
	}
	place(events, log)
	return events, nil
}

// digestOf knows an attachment by what was read of it, so that neither its
// layout nor a secret has a part in it. Two files of settings can say the
// same, and are told apart by their labels; two traces cannot.
func digestOf(a Attachment, r reading) string {
	if a.Kind == "proxy_trace" {
		a.Label = ""
	}
	text, _ := json.Marshal([]any{a.Kind, a.Label, r}) // It holds only plain values.
	return fmt.Sprintf("%.4x", sha256.Sum256(text))
}

func (r reading) events(id string, a Attachment, now time.Time) []canonical.Event {
	own := signal{attachmentKind, fields{"received_ms": now.UnixMilli()}}
	if r.SwitchedOff != nil {
		own.Fields["switched_off"] = r.SwitchedOff
	}
	var events []canonical.Event
	for i, s := range append([]signal{own}, r.Signals...) {
		s.Fields["attachment_id"], s.Fields["attachment_kind"] = id, a.Kind
		if a.Label != "" {
			s.Fields["source_label"] = a.Label
		}
		events = append(events, canonical.Event{
			ID: fmt.Sprintf("%s:%d", id, i), Kind: s.Kind, Actor: canonical.Actor{Type: "system"}, Payload: canonical.Payload(s.Fields),
			Derived: true, Visibility: "review", Basis: canonical.Forensic, Version: canonical.SchemaVersion,
		})
	}
	return events
}

// place puts events after a log's last and at its time, so that the session's own times stay.
func place(events []canonical.Event, log canonical.Log) {
	last := canonical.Event{Time: log.StartedAt}
	for _, e := range log.Events {
		if last.Seq = e.Seq; e.Basis != canonical.Forensic {
			last.Time = e.Time
		}
	}
	for i := range events {
		events[i].SessionID, events[i].Time, events[i].Seq = log.SessionID, last.Time, last.Seq+int64(i)+1
	}
}

// name bounds a name that a person chose.
func name(s string) string { return redact.Preview(s, maxName) }
