package canonical

import "cmp"

// FallbackIntent is the id of the intent of events that come before any.
const FallbackIntent = "intent_fallback"

// An Intent is the events that served one purpose, in order.
type Intent struct {
	ID, Title string
	Events    []Event
}

// ByIntent groups events by their intent id, else by the latest earlier intent,
// in the order of each group's first. The session's start and end are left out.
func ByIntent(log Log) []Intent {
	var intents []Intent
	places, latest := map[string]int{}, FallbackIntent
	for _, e := range log.Events {
		if e.Kind == kindStart || e.Kind == kindEnd {
			continue
		}
		id := e.intentID()
		if e.Kind == kindIntent {
			latest = id
		}
		id = cmp.Or(id, latest)
		place, known := places[id]
		if !known {
			place, places[id] = len(intents), len(intents)
			intents = append(intents, Intent{ID: id})
		}
		intent := &intents[place]
		intent.Events = append(intent.Events, e)
		if e.Kind == kindIntent && intent.Title == "" {
			intent.Title = e.Payload.Text("title", "description")
		}
	}
	for i := range intents {
		intents[i].Title = cmp.Or(intents[i].Title, "Untitled intent")
	}
	return intents
}

func (e Event) intentID() string {
	id := cmp.Or(e.Scope.IntentID, e.member("intent_id").Str)
	if e.Kind == kindIntent {
		return cmp.Or(id, e.ID)
	}
	return id
}

// Side says what the tokens around an event went to.
type Side int

// The sides.
const (
	Neither Side = iota
	// Context is finding things out: tool calls and reasoning.
	Context
	// Output is making things: changes to files, and deliverables.
	Output
)

// Side returns the side that the event is on.
func (e Event) Side() Side {
	switch e.Kind {
	case kindToolCall:
		return Context
	case kindFileOp, "diff_summary":
		return Output
	case kindArtifact:
		switch e.member("artifact_type").Str {
		case "reasoning":
			return Context
		case "file", "patch", "report", "test", "build", "migration", "pr":
			return Output
		}
	}
	return Neither
}
