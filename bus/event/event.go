package event

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Type names an event, and so the type of its Data.
type Type string

// The types of event.
const (
	TypeInstanceDiscovered Type = "instance_discovered"
	TypeInstanceLost       Type = "instance_lost"
	TypeStateChange        Type = "state_change"
	TypeMessage            Type = "message"
	TypeToolCall           Type = "tool_call"
	TypeToolResult         Type = "tool_result"
	TypeTokenUsage         Type = "token_usage"
	TypeCompleted          Type = "completed"
	TypeError              Type = "error"
	TypeQuota              Type = "quota"
	TypeLoopDetected       Type = "loop_detected"
	TypeBudgetExceeded     Type = "budget_exceeded"
	TypeIntervention       Type = "intervention"
	// TypeInit opens a feed over the network with a [Snapshot]. It is never
	// published on the bus.
	TypeInit Type = "init"
)

// An Event is one change to one instance. It is shared between subscribers,
// and read-only.
type Event struct {
	// Seq rises by one with each event, and is higher after a restart than
	// any before it. Each replica of a hub counts from a random number.
	Seq        uint64  `json:"seq"`
	Type       Type    `json:"type"`
	InstanceID string  `json:"instanceId,omitempty"`
	SessionID  string  `json:"sessionId,omitempty"`
	Timestamp  Millis  `json:"timestamp"`
	Data       Payload `json:"data"`
}

// A Payload is an event's Data: a value, never a pointer, of one of this
// package's payload types.
type Payload interface {
	EventType() Type
}

// Unknown is the payload of an event whose type is newer than this package.
type Unknown struct {
	Type Type
	json.RawMessage
}

// EventType implements [Payload].
func (u Unknown) EventType() Type { return u.Type }

var decoders = map[Type]func([]byte) (Payload, error){
	TypeInstanceDiscovered: decode[InstanceDiscovered],
	TypeInstanceLost:       decode[InstanceLost],
	TypeStateChange:        decode[StateChange],
	TypeMessage:            decode[Message],
	TypeToolCall:           decode[ToolCall],
	TypeToolResult:         decode[ToolResult],
	TypeTokenUsage:         decode[TokenUsage],
	TypeCompleted:          decode[Completion],
	TypeError:              decode[Error],
	TypeQuota:              decode[Quota],
	TypeLoopDetected:       decode[Loop],
	TypeBudgetExceeded:     decode[Budget],
	TypeIntervention:       decode[Intervention],
	TypeInit:               decode[Snapshot],
}

func decode[P Payload](data []byte) (Payload, error) {
	var payload P
	err := json.Unmarshal(data, &payload)
	return payload, err
}

// Types lists, in alphabetical order, every type that is published on the bus.
func Types() []Type {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(decoders)), func(t Type) bool { return t == TypeInit })
}

// UnmarshalJSON gives Data the payload type that goes with the event's type.
func (e *Event) UnmarshalJSON(text []byte) error {
	type fields Event
	wire := struct {
		*fields
		Data json.RawMessage `json:"data"`
	}{fields: (*fields)(e)}
	if err := json.Unmarshal(text, &wire); err != nil {
		return err
	}
	decoder, known := decoders[e.Type]
	if !known {
		e.Data = Unknown{Type: e.Type, RawMessage: wire.Data}
		return nil
	}
	payload, err := decoder(wire.Data)
	if err != nil {
		return fmt.Errorf("decode data of %s event: %w", e.Type, err)
	}
	e.Data = payload
	return nil
}
