package canonical

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// CountedIn is the payload member that names another session, whose totals have an
// event's usage. The event shows that usage, and makes no model call of it.
const CountedIn = "counted_in"

// ToRecords returns the events of one session as records, which name no session yet.
// Each event is one record with Audit, in the order of seq. Where an event holds a second
// fact, the prompt of a session's start or the usage of an activity, a record named
// [event.AuditPart] follows it, with no Audit. Derived events are replays.
func ToRecords(events []Event) []event.Record {
	if !slices.ContainsFunc(events, func(e Event) bool { return e.Seq == 0 }) {
		events = slices.Clone(events)
		slices.SortStableFunc(events, func(a, b Event) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.Time.Compare(b.Time.Time)) })
	}
	prompted := slices.ContainsFunc(events, Event.isPrompt)
	records := make([]event.Record, 0, len(events)+1)
	var reached time.Time
	for _, e := range events {
		base := event.Record{ID: e.ID, Source: event.SourceReport, Replay: e.Derived, Start: e.Time.UTC().Truncate(time.Millisecond)}
		if e.Seq > 0 {
			if base.Start.After(reached) {
				reached = base.Start
			}
			base.Start = reached
		}
		if e.Scope.ParentAgentID != "" {
			base.Subagent = e.Scope.AgentID
		}
		r := e.record(base)
		r.Audit = e.audit()
		records = append(records, r)

		base.Name = event.AuditPart
		if e.isModelCall() && e.copiedCall() != "" && e.Basis != Forensic {
			base.Kind, base.Call, base.Parent = event.KindModelCall, e.modelCall(), e.copiedCall()
			records = append(records, base)
		} else if _, used := e.Usage(); used && r.Kind != event.KindModelCall && e.Basis != Forensic && e.Payload[CountedIn] == nil {
			base.Kind, base.Call = event.KindModelCall, e.modelCall()
			records = append(records, base)
		} else if r.Kind == event.KindSession && !prompted && !e.Derived {
			base.Kind, base.Text = event.KindPrompt, e.Payload.Text("user_prompt", "goal")
			records = append(records, base)
		}
	}
	return records
}

func (e Event) isPrompt() bool { return e.Kind == kindIntent && e.Actor.Type == "user" }

// record fills r in as the nearest kind.
func (e Event) record(r event.Record) event.Record {
	switch {
	case e.Basis == Forensic:
		r.Kind, r.Name = event.KindNote, event.ForensicNote+e.Kind
	case e.Kind == kindStart:
		r.Kind, r.Name, r.Subagent = event.KindSession, event.AuditNote+e.Kind, ""
		r.Info = &event.SessionInfo{Title: e.member("goal").Str, Project: e.member("repo").Str, Branch: e.member("branch").Str}
	case e.Kind == kindEnd:
		r.Kind, r.Text, r.Outcome = event.KindTurnEnd, e.Payload.Text("summary"), outcomeOf(e.member("outcome").Str)
	case e.isPrompt():
		r.Kind, r.Text = event.KindPrompt, e.Payload.Text("description", "title")
	case e.Kind == kindArtifact && e.member("artifact_type").Str == "assistant_message":
		r.Kind, r.Text = event.KindReply, e.Payload.Text("text", "title")
	case e.Kind == kindFileOp, e.Kind == kindToolCall && e.Actor.Type != "tool":
		// An activity is told when it is over, and its result is an event of its own.
		r.Kind, r.Name, r.Outcome = event.KindToolCall, e.Payload.Text("action", "category"), event.Succeeded
		if e.detail("failed").Bool() {
			r.Outcome = event.Failed
		}
		target := e.Payload.Text("target")
		r.Tool = &event.ToolUse{Input: cmp.Or(target, e.Payload.Text("details")), Summary: cmp.Or(e.detail("summary").Str, target)}
	case e.isModelCall() && e.copiedCall() == "":
		r.Kind, r.Call = event.KindModelCall, e.modelCall()
	default:
		r.Kind, r.Name = event.KindNote, event.AuditNote+e.Kind
		r.Text = e.Payload.Text("summary", "title", "statement", "label", "reason", "command", "endpoint")
	}
	return r
}

// isModelCall also holds for a call that amp knew of, but not its usage.
func (e Event) isModelCall() bool {
	if e.Kind != kindCheckpoint || e.Payload[CountedIn] != nil {
		return false
	}
	_, used := e.Usage()
	return used || e.member("usage_unknown").Bool() && !e.member("superseded").Bool()
}

// copiedCall returns the id of the model call that an amp derived e from. Such a
// call is stored apart from its event, which stays when the original comes to count instead.
func (e Event) copiedCall() string {
	if !e.Derived || !strings.Contains(e.ID, event.DerivedMark) {
		return ""
	}
	return e.member("response_id").Str
}

func (e Event) modelCall() *event.ModelCall {
	call := &event.ModelCall{
		LocalID: true, Model: e.member("usage").Get("model").Str, Provider: e.member("provider").Str, Purpose: e.member("purpose").Str,
		ServiceTier: e.member("service_tier").Str, Speed: e.member("speed").Str, Region: e.member("region").Str,
		WebSearches: e.member("web_searches").Int(),
	}
	if usage, ok := e.Usage(); ok {
		call.Model = usage.Model
		if usage.TotalTokens > 0 || usage.EstimatedCostUSD == nil || *usage.EstimatedCostUSD == 0 {
			call.Tokens = usage.tokens()
		}
	}
	return call
}

func outcomeOf(word string) event.Outcome {
	switch word {
	case "completed":
		return event.Succeeded
	case "failed":
		return event.Failed
	case "aborted", "partial":
		return event.Interrupted
	}
	return ""
}

func wordFor(outcome event.Outcome) string {
	switch outcome {
	case event.Succeeded:
		return "completed"
	case event.Failed:
		return "failed"
	case "":
		return "unknown"
	}
	return "aborted"
}

func (s *Scope) members() map[string]*string {
	return map[string]*string{
		"intent_id": &s.IntentID, "file": &s.File, "module": &s.Module, "agent_id": &s.AgentID,
		"parent_agent_id": &s.ParentAgentID, "delegation_id": &s.DelegationID, "thread_id": &s.ThreadID, "task_id": &s.TaskID,
	}
}

func (e Event) audit() *event.Audit {
	a := &event.Audit{
		ID: e.ID, Kind: e.Kind, Seq: e.Seq, Time: e.Time.UTC().Truncate(time.Millisecond), ActorType: e.Actor.Type, ActorID: e.Actor.ID,
		Payload: e.Payload, Derived: e.Derived, Confidence: e.Confidence, Visibility: e.Visibility, Basis: string(e.Basis),
	}
	for name, value := range e.Scope.members() {
		if *value == "" {
			continue
		}
		if a.Scope == nil {
			a.Scope = map[string]string{}
		}
		a.Scope[name] = *value
	}
	return a
}

// eventOf undoes [Event.audit].
func eventOf(a *event.Audit) Event {
	e := Event{
		ID: a.ID, Kind: a.Kind, Seq: a.Seq, Time: Time{a.Time}, Actor: Actor{a.ActorType, a.ActorID},
		Payload: a.Payload, Derived: a.Derived, Confidence: a.Confidence, Visibility: a.Visibility, Basis: Basis(a.Basis),
	}
	for name, value := range e.Scope.members() {
		*value = a.Scope[name]
	}
	if e.Payload == nil {
		e.Payload = event.Attributes{}
	}
	return e
}
