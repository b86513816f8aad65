package ingest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
)

const (
	kindStart      = "session_start"
	kindEnd        = "session_end"
	kindIntent     = "intent"
	kindCheckpoint = "token_usage_checkpoint"
)

const (
	// sameMoment is how far apart two sources may date one thing.
	sameMoment = 5 * time.Minute
	// maxTwins is how many events that say the same are tried for one match.
	maxTwins = 256
)

// A merger finds what a log adds to a session. Each existing event stands for at
// most one of the log's, so a call that was really repeated stays repeated.
type merger struct {
	existing canonical.Log
	// stored has the incoming payloads as history would keep them.
	stored map[string]event.Attributes
	dedupe bool
	// confined keeps to the session's start and end. timed is false if the log's times are all made up.
	confined, timed bool

	duplicates, filtered int

	ids map[string]*canonical.Event
	// unmatched has the existing events that stand for no incoming one yet, by what they say, oldest first.
	unmatched map[string][]*canonical.Event
	// intents has the session's intent ids, and renamed what the log's are called there.
	intents map[string]bool
	renamed map[string]string
}

// merge returns the events to add, in order.
func (m *merger) merge(incoming []canonical.Event) []canonical.Event {
	m.index(incoming)
	var (
		fresh []canonical.Event
		seen  = map[string]bool{}
		clock = m.existing.StartedAt.Time
	)
	for i, e := range incoming {
		isFrame := e.Kind == kindStart || e.Kind == kindEnd
		if isFrame && m.confined || e.Kind == kindEnd && m.awaitsOwnEnd() {
			continue
		}
		if m.confined && m.timed && !m.covers(e.Time.Time) {
			m.filtered++
			continue
		}
		repeated := seen[e.ID]
		seen[e.ID] = true
		if m.dedupe {
			if twin := m.twinOf(e, len(fresh) > 0); twin != nil || repeated {
				m.duplicates++
				clock = m.follow(e, twin, clock)
				continue
			}
		}
		if repeated || m.ids[e.ID] != nil {
			e.ID = canonical.NewEventID(e.SessionID, e.Seq)
		}
		if !m.timed && len(m.existing.Events) > 0 {
			clock = clock.Add(m.step(clock, len(incoming)-i))
			e.Time.Time = clock
		}
		fresh = append(fresh, m.inIntent(e))
	}
	m.number(fresh)
	return fresh
}

func (m *merger) index(incoming []canonical.Event) {
	m.ids, m.unmatched, m.intents, m.renamed = byID(m.existing.Events), map[string][]*canonical.Event{}, map[string]bool{}, map[string]string{}
	sentAgain := byID(incoming)
	for i := range m.existing.Events {
		e := &m.existing.Events[i]
		m.intents[intentOf(*e)] = true
		if gist := gistOf(*e, e.Payload); gist != "" && sentAgain[e.ID] == nil {
			m.unmatched[gist] = append(m.unmatched[gist], e)
		}
	}
}

// awaitsOwnEnd holds for an open session that told its own start. A made-up end would close it early.
func (m *merger) awaitsOwnEnd() bool {
	return m.existing.EndedAt.IsZero() && slices.ContainsFunc(m.existing.Events, func(e canonical.Event) bool { return e.Kind == kindStart && !e.Derived })
}

func (m *merger) covers(at time.Time) bool {
	return !at.Before(m.existing.StartedAt.Time) && (m.existing.EndedAt.IsZero() || !at.After(m.existing.EndedAt.Time))
}

// twinOf returns the existing event that tells what e does, if there is one.
func (m *merger) twinOf(e canonical.Event, grown bool) *canonical.Event {
	if twin := m.ids[e.ID]; twin != nil {
		return twin
	}
	if e.Kind == kindStart || e.Kind == kindEnd {
		return m.frameTwin(e, grown)
	}
	gist := gistOf(e, m.stored[e.ID])
	twins := m.unmatched[gist]
	for len(twins) > 0 && !isGuessed(e) && !isGuessed(*twins[0]) && e.Time.Sub(twins[0].Time.Time) > toleranceOf(e, *twins[0]) {
		twins = twins[1:] // The log has gone past it.
	}
	m.unmatched[gist] = twins
	for i, twin := range twins[:min(len(twins), maxTwins)] {
		if coincide(e, *twin) {
			copy(twins[1:i+1], twins[:i])
			m.unmatched[gist] = twins[1:]
			return twin
		}
	}
	return nil
}

// frameTwin goes by kind alone. But a log that has outgrown the end that was made up for it gets a new one.
func (m *merger) frameTwin(e canonical.Event, grown bool) *canonical.Event {
	for i, other := range slices.Backward(m.existing.Events) {
		if other.Kind != e.Kind {
			continue
		}
		if e.Kind == kindEnd && grown && other.Derived && m.timed && e.Time.After(other.Time.Time) {
			return nil
		}
		return &m.existing.Events[i]
	}
	return nil
}

// coincide reports whether two events that say the same are one thing, and not a repeat of it.
func coincide(a, b canonical.Event) bool {
	sameSource := sourceOf(a) == sourceOf(b)
	if first, second := callOf(a), callOf(b); first != "" && second != "" && first != second && sameSource {
		return false
	}
	return isGuessed(a) || isGuessed(b) || a.Time.Sub(b.Time.Time).Abs() <= toleranceOf(a, b)
}

// toleranceOf is zero within one source, which dates a thing the same way each time.
func toleranceOf(a, b canonical.Event) time.Duration {
	if sourceOf(a) == sourceOf(b) {
		return 0
	}
	return sameMoment
}

func sourceOf(e canonical.Event) string { return gjson.ParseBytes(e.Payload["source"]).Str }

func callOf(e canonical.Event) string { return gjson.GetBytes(e.Payload["details"], "call_id").Str }

func isGuessed(e canonical.Event) bool { return gjson.ParseBytes(e.Payload[rawlog.TimeGuessed]).Bool() }

func intentOf(e canonical.Event) string {
	return cmp.Or(e.Scope.IntentID, gjson.ParseBytes(e.Payload["intent_id"]).Str)
}

// gistOf is what an event says, without case, spacing or time. It is empty if its text is not kept.
func gistOf(e canonical.Event, payload event.Attributes) string {
	detail := func(name string) string { return gjson.GetBytes(payload["details"], name).String() }
	var label, text string
	switch e.Kind {
	case kindStart, kindEnd:
	case kindIntent:
		text = folded(payload.Text("description", "title"), 400)
	case "tool_call", "file_op":
		label, text = e.Actor.Type+" "+folded(payload.Text("action"), 80), folded(cmp.Or(payload.Text("target"), detail("raw")), 200)
		if e.Actor.Type == "tool" {
			label, text = e.Actor.Type, cmp.Or(detail("call_id"), text, folded(detail("output"), 200))
		}
	case "artifact_created":
		label, text = payload.Text("artifact_type"), folded(payload.Text("text", "summary", "title"), 300)
	case kindCheckpoint:
		if usage, used := e.Usage(); used {
			text = fmt.Sprint(usage.PromptTokens, usage.CompletionTokens, usage.TotalTokens)
		}
	default:
		whole, _ := json.Marshal(payload) // Its members are valid JSON.
		text = string(whole)
	}
	if text == "" {
		return ""
	}
	return e.Kind + "\n" + label + "\n" + text
}

func folded(text string, runes int) string {
	return firstRunes(strings.Join(strings.Fields(strings.ToLower(text)), " "), runes)
}

func firstRunes(text string, runes int) string { return fmt.Sprintf("%.*s", runes, text) }

// follow lets the events after e take their intent and, if they have no time, their place from its twin.
func (m *merger) follow(e canonical.Event, twin *canonical.Event, clock time.Time) time.Time {
	if twin == nil {
		return clock
	}
	if e.Kind == kindIntent {
		m.renamed[intentOf(e)] = intentOf(*twin)
	}
	if e.Kind != kindEnd && twin.Time.After(clock) {
		return twin.Time.Time
	}
	return clock
}

// step spaces the events that are left so that they fit before the session's end, or its latest event.
func (m *merger) step(clock time.Time, left int) time.Duration {
	end := m.existing.Events[len(m.existing.Events)-1].Time
	return max(0, min(rawlog.Step, end.Sub(clock)/time.Duration(left+1))).Truncate(time.Millisecond)
}

// inIntent gives an event the id that its intent has in the session. A new intent gets one that is free.
func (m *merger) inIntent(e canonical.Event) canonical.Event {
	own := e.Scope.IntentID
	if e.Kind == kindIntent && own != "" {
		id := own
		if m.intents[id] {
			id += "_" + strconv.Itoa(len(m.existing.Events))
		}
		m.renamed[own] = id
		e = with(e, "intent_id", id)
	}
	e.Scope.IntentID = cmp.Or(m.renamed[own], own)
	return e
}

// number gives each event the place of the existing one that it follows. Events of one moment are
// told by stated seq and then as stored, and numbered anew, so seq stays 1..N and an end stays last.
func (m *merger) number(fresh []canonical.Event) {
	existing, passed := m.existing.Events, 0
	for i := range fresh {
		at := fresh[i].Time.Time
		for passed < len(existing) && !existing[passed].Time.After(at) && (existing[passed].Kind != kindEnd || existing[passed].Time.Before(at)) {
			passed++
		}
		if fresh[i].Seq = int64(i + 1); len(existing) > 0 {
			fresh[i].Seq = existing[max(0, passed-1)].Seq
		}
	}
}
