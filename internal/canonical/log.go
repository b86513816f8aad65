package canonical

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Priced is a record and, for a model call with a price, its cost.
type Priced struct {
	event.Record
	CostUSD *float64
}

// A placed event has the time that it is ordered by, which may be later than its own.
type placed struct {
	Event
	at time.Time
}

// rank puts an attachment's events last, so that they take no number from the session's own.
func (p placed) rank() int {
	if p.Basis == Forensic {
		return 1
	}
	return 0
}

// FromRecords tells a session's merged records as a log, and changes none of them.
// A record with Audit gives its event back. The others give derived events, whose
// ids depend on the record alone. Records of one moment keep the order given.
func FromRecords(session event.Session, records []Priced) Log {
	log := Log{SessionID: session.ID}
	t := newTeller(session, records)
	all := t.tellAll()
	costs := reportedCosts(records)
	for _, r := range records {
		if r.Audit == nil || t.ids[r.Audit.ID] {
			continue
		}
		e := eventOf(r.Audit)
		t.ids[e.ID] = true
		e.pricedUSD = costs[r.ID]
		e.Time.Time = cmp.Or(e.Time.Time, r.Start)
		if _, used := e.Usage(); used && t.countsUsage() {
			e.Payload = maps.Clone(e.Payload)
			e.Payload["superseded"] = json.RawMessage("true")
		}
		e.Imported = e.Basis == Transcript || e.Basis == Observed
		all = append(all, placed{e, cmp.Or(r.Start, e.Time.Time)})
	}
	slices.SortStableFunc(all, func(a, b placed) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.at.Compare(b.at), cmp.Compare(a.Seq, b.Seq))
	})
	all = t.frame(all)

	log.Events = make([]Event, len(all))
	var seq int64
	for i, p := range all {
		seq = max(seq+1, p.Seq)
		p.SessionID, p.Seq, p.Version = session.ID, seq, SchemaVersion
		log.Events[i] = p.Event
	}
	log.describe()
	return log
}

// reportedCosts has the costs of the calls that [ToRecords] made, by the id that a call shares with its event's record.
func reportedCosts(records []Priced) map[string]*float64 {
	costs := map[string]*float64{}
	for _, r := range records {
		if r.CostUSD != nil && (r.Audit != nil || r.Name == event.AuditPart) {
			costs[r.ID] = r.CostUSD
		}
	}
	return costs
}

// frame gives derived events their intents, and a start and an end where the session states none.
func (t *teller) frame(all []placed) []placed {
	if len(t.told) == 0 {
		return all
	}
	var (
		prompts  int
		prompt   Event
		last     int
		stated   = FallbackIntent
		hasKinds = map[string]bool{}
	)
	for i := range all {
		e := &all[i].Event
		hasKinds[e.Kind] = true
		if e.Basis != Forensic {
			last = i
		}
		if !t.derived[e.ID] {
			stated = cmp.Or(e.intentID(), stated)
			continue
		}
		if e.isPrompt() {
			if prompts++; prompts == 1 {
				prompt = *e
			}
		}
		// What precedes the first prompt, such as signing in, is part of it.
		if e.Scope.IntentID = stated; t.prompted {
			e.Scope.IntentID = fmt.Sprintf("intent_%s_%d", t.prefix, max(1, prompts))
		}
		if e.Kind == kindIntent {
			maps.Copy(e.Payload, Payload(fields{"intent_id": e.Scope.IntentID}))
		}
	}
	if end := t.end; end != nil && !hasKinds[kindEnd] {
		payload := fields{"outcome": wordFor(end.Outcome)}.with("summary", excerpt(end.Text, textRunes))
		at := slices.MaxFunc([]time.Time{all[last].at, end.Time()}, time.Time.Compare)
		all = slices.Insert(all, last+1, t.bracket(kindEnd, *end, at, payload))
	}
	if !hasKinds[kindStart] {
		first := all[max(0, slices.IndexFunc(all, func(p placed) bool { return p.Basis != Forensic }))]
		payload := fields{"goal": cmp.Or(t.info.Title, prompt.member("title").Str), "agent": t.session.Agent}.
			with("user_prompt", prompt.member("description").Str).with("repo", t.info.Project).with("branch", t.info.Branch)
		all = slices.Insert(all, 0, t.bracket(kindStart, t.told[0].Record, first.at, payload))
	}
	return all
}

func (t *teller) bracket(kind string, from event.Record, at time.Time, payload fields) placed {
	return placed{at: at, Event: Event{
		ID: t.id(kind), Time: Time{at.Truncate(time.Millisecond)}, Kind: kind, Actor: Actor{Type: "system"},
		Scope: Scope{AgentID: MainAgent}, Payload: Payload(payload), Derived: true, Visibility: "review", Basis: basisOf(from),
	}}
}

// describe fills in what the first start and the last end say.
func (l *Log) describe() {
	started := false
	for _, e := range l.Events {
		switch {
		case e.Kind == kindStart && !started:
			started, l.StartedAt = true, e.Time
			l.Goal, l.UserPrompt, l.Repo, l.Branch = e.member("goal").Str, e.member("user_prompt").Str, e.member("repo").Str, e.member("branch").Str
		case e.Kind == kindEnd:
			l.EndedAt = e.Time
		case e.Kind == kindIntent && l.Goal == "":
			l.Goal = e.member("title").Str
		}
		if l.StartedAt.IsZero() && e.Basis != Forensic {
			l.StartedAt = e.Time
		}
	}
}
