package canonical

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// MainAgent is the agent id of a session's own agent.
const MainAgent = "main"

// A derived event has this many characters of each text.
const (
	titleRunes  = 120
	textRunes   = 3000
	targetRunes = 1600
	outputRunes = 3500
	// prefixRunes is of the session's id, within the ids that are made from it.
	prefixRunes = 200
)

// A teller derives events from the records of one session that have no Audit.
type teller struct {
	session event.Session
	prefix  string
	// told is those records in time order, each with a Start.
	told []Priced

	info     event.SessionInfo
	prompted bool
	// end is that of the last turn, unless another has begun.
	end       *event.Record
	subagents map[string]*subagent
	// delegations is the tool calls that started a subagent.
	delegations map[string]bool
	calls       map[string]event.Record
	// filed says that amp read the session's files, answered that they hold some of the
	// model's work, and joinable that they name its calls as the provider does.
	filed, answered, joinable bool
	// servers is the MCP servers that have been told of, or that a note will tell of.
	servers map[string]bool

	events       []placed
	ids, derived map[string]bool
}

type subagent struct {
	info       event.SessionInfo
	delegation string
	spawned    bool
}

func newTeller(session event.Session, records []Priced) *teller {
	t := &teller{
		session: session, prefix: excerpt(session.ID, prefixRunes), subagents: map[string]*subagent{}, delegations: map[string]bool{},
		calls: map[string]event.Record{}, servers: map[string]bool{}, ids: map[string]bool{}, derived: map[string]bool{},
	}
	var first time.Time
	for _, r := range records {
		if r.Audit != nil || r.Name == event.AuditPart && r.Source == event.SourceReport || r.Call != nil && r.Call.Superseded {
			continue
		}
		r.Start = cmp.Or(r.Start, r.End)
		if first.IsZero() || !r.Start.IsZero() && r.Start.Before(first) {
			first = r.Start
		}
		t.told = append(t.told, r)
	}
	for i := range t.told {
		t.told[i].Start = cmp.Or(t.told[i].Start, first, time.Unix(1, 0))
	}
	slices.SortStableFunc(t.told, func(a, b Priced) int { return a.Start.Compare(b.Start) })
	for i := range t.told {
		t.learn(&t.told[i].Record)
	}
	t.told = slices.DeleteFunc(t.told, func(r Priced) bool { return r.Kind == event.KindSession && r.Subagent == "" })
	return t
}

// learn notes what a record says of others.
func (t *teller) learn(r *event.Record) {
	inFile := r.Source&event.SourceFile != 0
	t.filed = t.filed || inFile
	if r.Subagent != "" && t.subagents[r.Subagent] == nil {
		t.subagents[r.Subagent] = &subagent{}
	}
	switch r.Kind {
	case event.KindSession:
		t.learnSession(*r)
	case event.KindPrompt:
		if r.Subagent == "" {
			t.prompted, t.end = true, nil
		}
	case event.KindTurnEnd:
		if r.Subagent == "" {
			t.end = new(*r)
		}
	case event.KindReply, event.KindToolCall:
		t.answered = t.answered || inFile
	case event.KindModelCall:
		r.Call = cmp.Or(r.Call, &event.ModelCall{})
		t.calls[r.ID] = *r
		t.joinable = t.joinable || inFile && !r.Call.LocalID && responseid.Key(r.ID) == r.ID
	case event.KindNote:
		if r.Name == event.NoteCapability && r.Attrs["type"] == mcpServer {
			t.servers[r.Attrs["name"]] = true
		}
	}
}

func (t *teller) learnSession(r event.Record) {
	info := &t.info
	if sub := t.subagents[r.Subagent]; sub != nil {
		info, sub.delegation = &sub.info, cmp.Or(sub.delegation, r.Parent)
		t.delegations[r.Parent] = r.Parent != ""
	}
	if given := r.Info; given != nil {
		info.Title, info.Branch, info.Role = cmp.Or(given.Title, info.Title), cmp.Or(given.Branch, info.Branch), cmp.Or(given.Role, info.Role)
		info.Project, info.ParentSubagent = cmp.Or(info.Project, given.Project), cmp.Or(given.ParentSubagent, info.ParentSubagent)
	}
}

// countsUsage reports whether the session's usage comes from anything but audit events.
func (t *teller) countsUsage() bool { return t.session.Agent != event.Recorded && len(t.told) > 0 }

// isHidden reports whether the agent's files leave out a call that the proxy saw. Where
// they know calls by other ids than the provider's, only a side job can be told to be missing.
func (t *teller) isHidden(r event.Record) bool {
	if r.Source&event.SourceFile != 0 {
		return false
	}
	return r.Call.Purpose != "" || r.Source&event.SourceProxy != 0 && t.filed && (t.joinable || !t.answered)
}

func (t *teller) tellAll() []placed {
	for _, r := range t.told {
		t.tellSpawn(r.Record)
		switch r.Kind {
		case event.KindPrompt:
			t.tellPrompt(r.Record)
		case event.KindReply:
			payload := fields{"artifact_type": "assistant_message", "title": titleOf(r.Text), "text": excerpt(r.Text, textRunes)}
			t.add(r.Record, kindArtifact, "agent", payload).Scope.Module = "assistant_output"
		case event.KindToolCall:
			t.tellTool(r.Record)
		case event.KindModelCall:
			t.tellCall(r)
		case event.KindTurnEnd:
			t.tellEnd(r.Record)
		case event.KindSpan:
			t.tellSpan(r.Record)
		case event.KindNote:
			t.tellNote(r.Record)
		}
	}
	return t.events
}

// add derives an event at the record's Start. The result is good until the next one.
func (t *teller) add(r event.Record, kind, actor string, payload fields) *Event {
	key := r.ID
	if key == "" && r.Call != nil {
		key = r.Call.RequestID
	}
	if key == "" {
		key = fmt.Sprint(r.Start.UnixNano(), r.Subagent, r.Name, r.Text, r.Attrs)
	}
	// A call keeps its id when a fuller input shows that it writes a file.
	role := strings.Replace(kind, kindFileOp, kindToolCall, 1)
	e := Event{
		ID: t.id(string(r.Kind), key, role, actor), Time: Time{r.Start.Truncate(time.Millisecond)}, Kind: kind, Actor: Actor{Type: actor},
		Scope: Scope{AgentID: MainAgent}, Payload: Payload(payload), Derived: true, Visibility: "review", Basis: basisOf(r),
	}
	if sub := t.subagents[r.Subagent]; sub != nil {
		e.Scope = Scope{AgentID: r.Subagent, ParentAgentID: cmp.Or(sub.info.ParentSubagent, MainAgent), DelegationID: sub.delegation}
	}
	t.events = append(t.events, placed{e, r.Start})
	return &t.events[len(t.events)-1].Event
}

// id returns an id that no other event of the log has.
func (t *teller) id(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	id := fmt.Sprintf("%s%s%x", t.prefix, event.DerivedMark, sum[:8])
	if t.ids[id] {
		id = fmt.Sprintf("%s-%d", id, len(t.ids))
	}
	t.ids[id], t.derived[id] = true, true
	return id
}

func basisOf(r event.Record) Basis {
	switch {
	case r.Source&(event.SourceProxy|event.SourceGuard) != 0:
		return Observed
	case r.Source&(event.SourceFile|event.SourceHook|event.SourceControl) != 0:
		return Transcript
	}
	return SelfReported
}

func titleOf(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return excerpt(strings.TrimSpace(line), titleRunes)
}
