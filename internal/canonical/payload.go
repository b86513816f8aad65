package canonical

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// The kinds that more than one conversion knows.
const (
	kindStart      = "session_start"
	kindEnd        = "session_end"
	kindIntent     = "intent"
	kindToolCall   = "tool_call"
	kindFileOp     = "file_op"
	kindArtifact   = "artifact_created"
	kindCheckpoint = "token_usage_checkpoint"
)

// NewID returns a new id such as sess_1775034000000_1a2b3c4d.
func NewID(prefix string, now time.Time) string {
	return fmt.Sprintf("%s_%d_%x", prefix, now.UnixMilli(), random())
}

// NewEventID returns a new id for an event that is recorded at seq.
func NewEventID(session string, seq int64) string {
	return fmt.Sprintf("%s:%d:%x", session, seq, random())
}

func random() []byte {
	b := make([]byte, 4)
	_, _ = rand.Read(b) // It never fails.
	return b
}

// Payload returns the members of v as JSON has them. It is empty, and not nil,
// for what is no object.
func Payload(v any) event.Attributes {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	payload := event.Attributes{}
	if encoder.Encode(v) != nil {
		return payload
	}
	if object := gjson.ParseBytes(text.Bytes()); object.IsObject() {
		for name, value := range object.ForEach {
			payload[name.Str] = json.RawMessage(value.Raw)
		}
	}
	return payload
}

// Decode fills into from the payload. A member of the wrong type is passed over.
func (e Event) Decode(into any) {
	if text, err := json.Marshal(e.Payload); err == nil {
		_ = json.Unmarshal(text, into) // It goes on after a wrong type.
	}
}

func (e Event) member(name string) gjson.Result { return gjson.ParseBytes(e.Payload[name]) }

func (e Event) detail(name string) gjson.Result { return gjson.GetBytes(e.Payload["details"], name) }

// fields is a payload in the making.
type fields map[string]any

// with sets a member, unless its text is empty.
func (f fields) with(name, text string) fields {
	if text != "" {
		f[name] = text
	}
	return f
}

// excerpt cuts stored text so that storing it again changes nothing, which a
// cut through a redaction's marker would.
func excerpt(text string, runes int) string {
	for i := range text {
		if runes--; runes < 0 {
			return redact.Text(text[:i])
		}
	}
	return text
}
