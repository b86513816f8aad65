package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// A Gateway is three tools that reach every kind, and open a session and an intent where there is none.
type Gateway struct{ Begin, Act, End Tool }

// table has the kinds by name.
type table map[string]kind

// NewGateway makes the tools.
func NewGateway() Gateway {
	t, ops := table{}, categories
	var payloads []field
	for _, k := range kinds() {
		if t[k.name] = k; k.name != kindStart && k.name != kindActivity && k.name != kindEnd {
			ops, payloads = ops+" "+k.name, append(payloads, object(k.name, k.fields...))
		}
	}
	intent := slices.Clone(t[kindIntent].fields)
	for i, f := range intent {
		intent[i] = typed(intentPrefix+f.name, f.schema.Type)
	}
	act := []field{
		oneOf("op", ops).required(), text("action"), text("target"), free("details"),
		oneOf("visibility", "raw review debug"), object("usage", usageFields()...),
	}
	return Gateway{
		Begin: Tool{
			Name: "gateway_begin_run", Description: "Open an audit session for your task, or go on with the open one. intent_title sets the next objective.",
			schema: schemaOf(t[kindStart].fields, intent, sessionField(), agentFields()), use: t.begin,
		},
		Act: Tool{
			Name: "gateway_act", Description: "Record one step. With op file, tool, search or execution give action and target. " +
				"With any other op give the object of that name. A subagent adds agent_id.",
			schema: schemaOf(act, payloads, sessionField(), agentFields()), use: t.act,
		},
		End: Tool{
			Name: "gateway_end_run", Description: "Close the audit session, when the task is done or given up.",
			schema: schemaOf(t[kindEnd].fields, sessionField(), agentFields()), use: end,
		},
	}
}

const intentPrefix = "intent_"

func (t table) begin(ctx context.Context, c *call, args event.Attributes) (Result, error) {
	start, intent := event.Attributes{}, event.Attributes{}
	for name, value := range args {
		if own, ok := strings.CutPrefix(name, intentPrefix); ok {
			intent[own] = value
		} else {
			start[name] = value
		}
	}
	if intent.Text("title") == "" && intent.Text("description", "priority") != "" {
		intent["title"] = start["goal"]
	}
	result := Result{
		"reused_session": true, "start_event_id": nil, "start_seq": nil, "intent_id": nil, "intent_event_id": nil,
		"rule_hint": "Record each step with gateway_act, and finish with gateway_end_run.",
	}
	switch err := c.enter(ctx); {
	case errors.Is(err, errNoSession), errors.Is(err, errNameless):
		e, err := c.open(ctx, start)
		if err != nil {
			return nil, err
		}
		result["reused_session"], result["start_event_id"], result["start_seq"] = false, e.ID, e.Seq
	case err != nil:
		return nil, err
	case c.named != "":
		if err := c.activate(ctx); err != nil {
			return nil, err
		}
	}
	if intent.Text("title") != "" {
		result["intent_event_id"] = c.add(t[kindIntent], intent, "").ID
	}
	if c.intent() != "" {
		result["intent_id"] = c.intent()
	}
	if result["session_id"] = c.session.ID; c.client.Name == "" {
		result["rule_hint"] = "Pass this session_id to gateway_act for each step, and to gateway_end_run."
	}
	return result, c.commit(ctx)
}

// A step is gateway_act's arguments, sorted by where they go.
type step struct {
	kind                  kind
	payload, verification event.Attributes
	visibility            string
	// ignored names the arguments that the op has no place for.
	ignored []string
}

func (t table) stepOf(args event.Attributes) (step, error) {
	op := args.Text("op")
	take := func(name string) json.RawMessage {
		defer delete(args, name)
		return args[name]
	}
	takeObject := func(name string) (members event.Attributes) {
		_ = json.Unmarshal(take(name), &members) // It is an object, or absent.
		return members
	}
	s := step{visibility: firstText(take("visibility"))}
	if k, named := t[op]; named {
		if s.kind, s.payload = k, takeObject(op); s.payload == nil {
			return s, refusef("op %s needs the object %q", op, op)
		}
	} else if args.Text("action") == "" {
		return s, refusef("op %s needs an action", op)
	} else {
		s.kind, s.payload = t[kindActivity], event.Attributes{"category": args["op"], "details": json.RawMessage("{}")}
		for _, f := range s.kind.fields {
			if value := take(f.name); value != nil {
				s.payload[f.name] = value
			}
		}
	}
	if usage := take("usage"); usage != nil {
		s.payload["usage"] = usage
	}
	s.verification = takeObject(kindVerification)
	delete(args, "op")
	s.ignored = slices.Sorted(maps.Keys(args))
	return s, nil
}

func (t table) act(ctx context.Context, c *call, args event.Attributes) (Result, error) {
	s, err := t.stepOf(args)
	if err != nil {
		return nil, err
	}
	if err = c.enter(ctx); errors.Is(err, errNoSession) {
		_, err = c.open(ctx, c.client.Auto.payload(c.recorder.auto))
	}
	if err != nil {
		return nil, err
	}
	if s.kind.name == kindActivity && c.intent() == "" {
		title := "Auto intent: " + s.payload.Text("category") + " " + s.payload.Text("action")
		c.add(t[kindIntent], canonical.Payload(map[string]any{"title": title}), "")
	}
	e := c.add(s.kind, s.payload, s.visibility)
	result := resultOf(e)
	result["mapped_tool"], result["kind"], result["session_id"] = "record_"+s.kind.name, e.Kind, e.SessionID
	if s.kind.name == kindActivity {
		result["verification_event_id"], result["usage"] = nil, s.payload["usage"]
	}
	if s.verification != nil {
		result["verification_event_id"] = c.add(t[kindVerification], s.verification, "").ID
	}
	if len(s.ignored) > 0 {
		result["ignored"] = s.ignored
	}
	return result, c.commit(ctx)
}

func end(ctx context.Context, c *call, args event.Attributes) (Result, error) {
	result, err := recordEnd(ctx, c, args)
	if errors.Is(err, errNoSession) || errors.Is(err, errNotOpen) {
		return Result{"ended": false, "reason": err.Error()}, nil
	}
	return result, err
}
