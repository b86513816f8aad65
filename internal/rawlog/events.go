package rawlog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// An event keeps this many characters of each text, after redaction.
const (
	maxTitle     = 120
	maxMessage   = 3000
	maxArguments = 1600
	maxOutput    = 3500
)

// Step is the time between the events of a log that states none.
const Step = 1800 * time.Millisecond

// TimeGuessed is the payload field that is true if an event's time is made up.
const TimeGuessed = "ts_guessed"

type fields = map[string]any

// Prompt is what the session was first asked, or else its goal.
func (l Log) Prompt() string { return redact.Preview(cmp.Or(l.prompt, l.goal), maxMessage) }

// Start is when the log began. One with no times ends now.
func (l Log) Start(now time.Time) time.Time {
	if l.Timed {
		return l.start
	}
	return now.Add(-Step * time.Duration(len(l.items)+1)).Truncate(time.Millisecond)
}

// Events tells the log as events of a session, between a start and an end. An
// event's id follows from what it tells and from its place, so it is the same at
// each reading. Items that repeat one another in
// everything, their stated time included, share an id.
func (l Log) Events(session string, now time.Time) []canonical.Event {
	t := teller{log: l, session: session, at: l.Start(now), told: map[string]string{}, tools: map[string]string{}}
	t.events = make([]canonical.Event, 0, len(l.items)+2)
	goal := cmp.Or(redact.Preview(l.goal, maxMessage), title(l.prompt), "Imported session")
	t.add("start", !l.Timed, canonical.Event{Kind: "session_start", Actor: canonical.Actor{Type: "system"}}, fields{"goal": goal, "user_prompt": l.Prompt()})
	for _, it := range l.items {
		switch {
		case !it.at.IsZero():
			t.at = it.at
		case !l.Timed:
			t.at = t.at.Add(Step)
		}
		e, payload := t.tell(it)
		e.Scope.IntentID = t.intent
		t.add(it.identity(), it.at.IsZero(), e, payload)
	}
	if !l.Timed {
		t.at = t.at.Add(Step)
	}
	t.add("end", !l.Timed, canonical.Event{Kind: "session_end", Actor: canonical.Actor{Type: "system"}}, fields{"outcome": "unknown"})
	return t.events
}

type teller struct {
	log     Log
	session string
	at      time.Time
	intent  string
	intents int
	events  []canonical.Event
	// told has the ids of the items that state their time, and tools the names of the calls.
	told, tools map[string]string
}

func (t *teller) add(identity string, guessed bool, e canonical.Event, payload fields) {
	e.SessionID, e.Seq, e.Time, e.Version = t.session, int64(len(t.events)+1), canonical.Time{Time: t.at}, canonical.SchemaVersion
	e.Derived, e.Confidence, e.Visibility = true, new(0.9), cmp.Or(e.Visibility, "review")
	sum := sha256.Sum256([]byte(t.log.Format + " " + identity))
	e.ID = fmt.Sprintf("%s:%d:%x", t.session, e.Seq, sum[:4])
	if payload["source"] = t.log.Format; guessed {
		payload[TimeGuessed], e.Confidence = true, new(0.75)
	} else {
		e.ID = cmp.Or(t.told[string(sum[:])], e.ID)
		t.told[string(sum[:])] = e.ID
	}
	e.Payload = canonical.Payload(payload)
	t.events = append(t.events, e)
}

func (t *teller) tell(it item) (canonical.Event, fields) {
	e := canonical.Event{Kind: "artifact_created", Actor: canonical.Actor{Type: "agent"}}
	switch it.kind {
	case prompt:
		t.intents++
		t.intent = fmt.Sprintf("intent_%s_%d", t.log.SessionID, t.intents)
		e.Kind, e.Actor.Type = "intent", "user"
		return e, fields{"intent_id": t.intent, "title": title(it.text), "description": redact.Preview(it.text, maxMessage)}
	case reply:
		e.Scope.Module = "assistant_output"
		return e, fields{"artifact_type": "assistant_message", "title": title(it.text), "text": redact.Preview(it.text, maxMessage)}
	case reasoning:
		e.Scope.Module, e.Visibility = "reasoning", "debug"
		return e, fields{"artifact_type": "reasoning", "title": title(it.text), "text": redact.Preview(it.text, maxMessage)}
	case call, result:
		return t.tellTool(it)
	}
	e.Kind, e.Actor.Type, e.Scope.Module, e.Visibility = "token_usage_checkpoint", "system", "llm", "raw"
	return e, fields{"usage": it.usage}
}

func (t *teller) tellTool(it item) (canonical.Event, fields) {
	e := canonical.Event{Kind: "tool_call", Actor: canonical.Actor{Type: "agent"}, Visibility: "raw"}
	details := fields{}
	payload := fields{"category": "tool", "action": cmp.Or(it.tool, "tool_call"), "details": details}
	if it.callID != "" {
		details["call_id"] = it.callID
	}
	switch {
	case it.kind == result:
		e.Actor.Type, payload["category"], payload["action"] = "tool", "execution", cmp.Or(it.tool, t.tools[it.callID], "tool_result")
		if details["output"] = redact.Preview(it.text, maxOutput); it.callID != "" {
			payload["target"] = it.callID
		}
	case it.prose:
		details["raw"] = redact.Preview(it.text, maxOutput)
	default:
		if payload["target"] = redact.Preview(it.text, maxArguments); it.callID != "" {
			t.tools[it.callID] = it.tool
		}
		if it.search {
			payload["category"] = "search"
		}
	}
	return e, payload
}

func title(text string) string {
	first, _, _ := strings.Cut(redact.Preview(text, maxTitle), "\n")
	return strings.TrimSpace(first)
}
