package recorder

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// These bound what the end of a session puts into the agent's context.
const (
	maxEchoedRunes = 2000
	maxEchoedFiles = 500
)

// RecordTools returns record_<kind>, for each kind that has a tool.
func RecordTools() (tools []Tool) {
	for _, k := range kinds() {
		if k.purpose == "" {
			continue
		}
		use, session := k.record, sessionField()
		switch k.name {
		case kindStart:
			use, session = recordStart, nil
		case kindEnd:
			use = recordEnd
		}
		tools = append(tools, Tool{Name: "record_" + k.name, Description: k.purpose, schema: schemaOf(k.fields, session, agentFields()), use: use})
	}
	return tools
}

// resultOf names an event that was added.
func resultOf(e canonical.Event) Result {
	result := Result{"event_id": e.ID, "seq": e.Seq, "ts": e.Time}
	if e.Kind == kindIntent {
		result["intent_id"] = e.Scope.IntentID
	}
	return result
}

func (k kind) record(ctx context.Context, c *call, args event.Attributes) (Result, error) {
	if err := c.enter(ctx); err != nil {
		return nil, err
	}
	e := c.add(k, args, "")
	result := resultOf(e)
	if k.name == kindActivity {
		result["kind"] = e.Kind
	}
	return result, c.commit(ctx)
}

func recordStart(ctx context.Context, c *call, args event.Attributes) (Result, error) {
	e, err := c.open(ctx, args)
	if err != nil {
		return nil, err
	}
	result := resultOf(e)
	result["session_id"] = e.SessionID
	return result, c.commit(ctx)
}

func recordEnd(ctx context.Context, c *call, args event.Attributes) (Result, error) {
	if err := c.reach(ctx); err != nil {
		return nil, err
	}
	end := c.add(kind{name: kindEnd}, args, "")
	if err := c.commit(ctx); err != nil {
		return nil, err
	}
	var log canonical.Log
	err := c.store.CloseRecording(ctx, c.client.inHistory(), c.session.ID)
	if err == nil {
		log, err = c.load(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s has ended, but cannot be summed up: %w", c.session.ID, err)
	}
	if !c.client.Verified { // It may not learn what others have added.
		log.Events = slices.DeleteFunc(log.Events, func(e canonical.Event) bool { return !isOwnWord(e) })
	}
	log.Goal, log.UserPrompt = redact.Preview(log.Goal, maxEchoedRunes), redact.Preview(log.UserPrompt, maxEchoedRunes)
	snapshot, note := canonical.Snapshot(log), "amp's history has the session. `amp export --session "+c.session.ID+"` prints it."
	if files := len(snapshot.FilesTouched); files > maxEchoedFiles {
		snapshot.FilesTouched = snapshot.FilesTouched[:maxEchoedFiles]
		note += fmt.Sprintf(" Only %d of its %d files are listed here.", maxEchoedFiles, files)
	}
	log.Events = slices.DeleteFunc(log.Events, func(e canonical.Event) bool { return e.ID != end.ID })
	return Result{
		"session_id": c.session.ID, "ended_at": end.Time, "final_event_id": end.ID, "seq": end.Seq, "outcome": args["outcome"],
		"note": note, "session_log_preview": log, "normalized_snapshot": snapshot,
	}, nil
}
