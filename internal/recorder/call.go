package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
)

// maxEvents leaves room for the session's end and for merged logs, within what can be read as one log.
const maxEvents = logbook.MaxRecords / 2

// progress is how far a session has come. Its log tells the same, so it may be forgotten.
type progress struct {
	seq   int64
	last  time.Time
	ended bool
	// intents has each agent's active one, and latestIntent is the last of any.
	intents      map[string]string
	latestIntent string
	// seen is for [history.Store.HoldSession].
	seen int64
}

func (p *progress) note(e canonical.Event) {
	if e.Basis != canonical.Forensic {
		p.seq = max(p.seq, e.Seq)
	}
	if !isOwnWord(e) {
		return
	}
	if e.Time.After(p.last) {
		p.last = e.Time.Time
	}
	switch e.Kind {
	case kindEnd:
		p.ended = true
	case kindIntent:
		if p.intents == nil {
			p.intents = map[string]string{}
		}
		p.intents[cmp.Or(e.Scope.AgentID, canonical.MainAgent)], p.latestIntent = e.Scope.IntentID, e.Scope.IntentID
	}
}

// isOwnWord is false for what a merged log or an attachment added to a session.
func isOwnWord(e canonical.Event) bool { return !e.Derived && e.Basis == canonical.SelfReported }

// A call adds events to one session: it enters or opens that, adds, and commits.
type call struct {
	recorder *Recorder
	store    *history.Store
	client   Client
	// named is the argument session_id, and by holds the agent's ids.
	named string
	by    canonical.Scope

	session  event.Session
	progress *progress
	release  func()
	// added are the events that progress has and history lacks.
	added []canonical.Event
}

func sessionField() []field { return []field{text("session_id")} }

func agentFields() []field {
	return []field{text("agent_id"), text("parent_agent_id"), text("delegation_id")}
}

// takeIDs takes those fields out of args, since they are no part of a payload.
func (c *call) takeIDs(args event.Attributes) error {
	for name, id := range map[string]*string{
		"session_id": &c.named, "agent_id": &c.by.AgentID, "parent_agent_id": &c.by.ParentAgentID, "delegation_id": &c.by.DelegationID,
	} {
		if *id = args.Text(name); len(*id) > MaxNameBytes {
			return refusef("%s is over the limit of %d bytes", name, MaxNameBytes)
		}
		delete(args, name)
	}
	if c.by.AgentID == "" && c.by.ParentAgentID != "" {
		return Refusal("parent_agent_id needs agent_id")
	}
	if c.by.AgentID != "" && c.by.AgentID == c.by.ParentAgentID {
		return Refusal("parent_agent_id is the same as agent_id")
	}
	return nil
}

// The reasons for which a call has no session.
const (
	errNoSession Refusal = "no active session: call gateway_begin_run or record_session_start first"
	errNameless  Refusal = "this client has no name, and so no active session: " +
		"pass the session_id that gateway_begin_run or record_session_start answers with"
	// errNotOpen says the same of a session that exists and of one that does not.
	errNotOpen Refusal = "session_id names no open session that was begun with this key, or like this call with none"
)

// enter is [call.reach] for a session that must have room.
func (c *call) enter(ctx context.Context) error {
	err := c.reach(ctx)
	if err == nil && c.progress.seq >= maxEvents {
		return refusef("the session has reached the limit of %d events: end it, and begin another", maxEvents)
	}
	return err
}

// reach takes the turn of the session that the call names, or else of the client's active one.
func (c *call) reach(ctx context.Context) error {
	id, missing, err := c.lookUp(ctx)
	if err != nil {
		return err
	}
	if id == "" {
		return missing
	}
	if err := c.take(ctx, id); err != nil {
		return err
	}
	if c.progress.seq == 0 {
		log, err := c.load(ctx)
		if err != nil && !errors.Is(err, history.ErrNotFound) {
			return err
		}
		for _, e := range log.Events {
			c.progress.note(e)
		}
	}
	// It has ended, or was pruned, or its start was never stored.
	if c.progress.ended || c.progress.seq == 0 {
		c.leave()
		return cmp.Or(c.store.CloseRecording(ctx, c.client.inHistory(), id), missing)
	}
	return nil
}

// lookUp returns the id of the call's session, if any, and what to say if there is none.
func (c *call) lookUp(ctx context.Context) (id string, missing, err error) {
	switch {
	case c.named != "":
		open, err := c.store.IsRecording(ctx, c.client.inHistory(), c.named)
		if !open {
			return "", errNotOpen, err
		}
		return c.named, errNotOpen, nil
	case c.client.Name == "":
		return "", errNameless, nil
	}
	id, err = c.store.ActiveRecording(ctx, c.client.inHistory())
	return id, errNoSession, err
}

// open begins a session, as the client's active one, and adds its start.
func (c *call) open(ctx context.Context, start event.Attributes) (canonical.Event, error) {
	if err := c.take(ctx, canonical.NewID("sess", time.Now())); err != nil {
		return canonical.Event{}, err
	}
	if err := c.activate(ctx); err != nil {
		return canonical.Event{}, err
	}
	return c.add(kind{name: kindStart}, start, ""), nil
}

func (c *call) activate(ctx context.Context) error {
	return c.store.ActivateRecording(ctx, c.client.inHistory(), c.session.ID)
}

func (c *call) take(ctx context.Context, id string) error {
	c.session = event.Session{Tenant: c.client.Tenant, Agent: event.Recorded, ID: id}
	known, endTurn, err := c.recorder.sessions.take(ctx, c.session)
	if err != nil {
		return err
	}
	changed, letGo, err := c.store.HoldSession(ctx, c.session, &known.seen)
	if err != nil {
		endTurn()
		return err
	}
	if changed { // Another replica has recorded in it.
		*known = progress{}
	}
	c.progress, c.release = known, func() { letGo(); endTurn() }
	return nil
}

// leave gives up the session's turn. After a failure the next call reads anew how far the log has come.
func (c *call) leave() {
	if c.release == nil {
		return
	}
	if len(c.added) > 0 {
		*c.progress = progress{}
	}
	c.release()
	c.progress, c.release, c.added = nil, nil, nil
}

func (c *call) load(ctx context.Context) (canonical.Log, error) {
	session, err := c.store.FindSession(ctx, c.session.Tenant, history.UUID(c.session))
	if err != nil {
		return canonical.Log{}, err
	}
	return c.recorder.book.Load(ctx, session)
}

// intent is the agent's own active one, or else the one that it works under.
func (c *call) intent() string {
	p := c.progress
	return cmp.Or(p.intents[c.by.AgentID], p.intents[c.by.ParentAgentID], p.intents[canonical.MainAgent], p.latestIntent)
}

// add makes the session's next event. An empty visibility is the kind's own.
func (c *call) add(k kind, payload event.Attributes, visibility string) canonical.Event {
	now := time.Now().Truncate(time.Millisecond)
	if now.Before(c.progress.last) { // The clock was set back, and the log is ordered by time.
		now = c.progress.last
	}
	seq := c.progress.seq + 1
	e := canonical.Event{
		ID: canonical.NewEventID(c.session.ID, seq), SessionID: c.session.ID, Seq: seq, Time: canonical.Time{Time: now},
		Kind: k.name, Actor: canonical.Actor{Type: "agent", ID: c.by.AgentID}, Scope: c.by, Payload: payload,
		Visibility: cmp.Or(visibility, k.visibility()), Version: canonical.SchemaVersion,
	}
	e.Scope.IntentID, e.Scope.File, e.Scope.Module = c.intent(), firstText(payload[k.file]), firstText(payload[k.module])
	switch k.name {
	case kindEnd:
		e.Scope.IntentID = ""
	case kindIntent:
		e.Scope.IntentID = canonical.NewID("intent", now)
		payload["intent_id"], _ = json.Marshal(e.Scope.IntentID)
	case kindActivity:
		var details event.Attributes
		_ = json.Unmarshal(payload["details"], &details) // The schema made it an object.
		e.Kind, e.Scope.Module = "tool_call", firstText(details["module"])
		if payload.Text("category") == "file" {
			e.Kind, e.Scope.File = "file_op", payload.Text("target")
		}
	}
	c.progress.note(e)
	c.added = append(c.added, e)
	return e
}

func (k kind) visibility() string {
	if k.raw {
		return "raw"
	}
	return "review"
}

// firstText returns a text, or the first of a list of them, and nothing for any other value.
func firstText(value json.RawMessage) (first string) {
	var list []string
	if json.Unmarshal(value, &first) != nil && json.Unmarshal(value, &list) == nil && len(list) > 0 {
		return list[0]
	}
	return first
}

// commit stores all that was added, or none of it.
func (c *call) commit(ctx context.Context) error {
	if len(c.added) == 0 {
		return nil
	}
	// A write that went on after its caller had left could share its seq with the next.
	if err := c.recorder.book.Append(context.WithoutCancel(ctx), c.client.Writer, c.session, c.added); err != nil {
		return fmt.Errorf("nothing was recorded, and the call may be made again: %w", err)
	}
	c.added = nil
	return nil
}
