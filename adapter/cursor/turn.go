package cursor

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// maxPrompts bounds the different prompts whose repeats are told apart.
const maxPrompts = 10_000

// A teller makes the records of one conversation, and names them: a turn after its
// prompt, and all else after its place in the turn. So a fact has one id in a
// rewritten transcript and in the store, and an edited prompt starts a new turn.
type teller struct {
	Session, Subagent string
	// Prompts counts the prompts so far, by their checksum.
	Prompts map[uint32]int
	Turn    string
	At      time.Time
	Ended   bool

	Calls, Replies, Tools int
}

func (t *teller) id(what string, n int) string {
	return fmt.Sprintf("%s%s-%s%d", t.Subagent, t.Turn, what, n)
}

func (t *teller) record(kind event.Kind, id string) event.Record {
	return event.Record{Kind: kind, ID: id, Session: event.Session{ID: t.Session}, Subagent: t.Subagent, Source: event.SourceFile, Start: t.At}
}

func (t *teller) describe(info *event.SessionInfo) event.Record {
	r := t.record(event.KindSession, "")
	r.Info = info
	return r
}

func (t *teller) status(status event.Status) event.Record {
	r := t.record(event.KindStatus, "")
	r.Status = &status
	return r
}

func (t *teller) prompt(text string) event.Record {
	sum := crc32.ChecksumIEEE([]byte(strings.Join(strings.Fields(text), "")))
	if t.Prompts == nil || len(t.Prompts) >= maxPrompts {
		t.Prompts = map[uint32]int{}
	}
	t.Prompts[sum]++
	t.Turn = fmt.Sprintf("%08x.%d", sum, t.Prompts[sum])
	t.Calls, t.Replies, t.Tools, t.Ended = 0, 0, 0, false
	r := t.record(event.KindPrompt, t.id("prompt", 1))
	r.Text = text
	return r
}

func (t *teller) callID() string { return t.Session + ":" + t.id("call", t.Calls) }

// call is a request of unknown size.
func (t *teller) call(model string) event.Record {
	t.Calls++
	t.Ended = false
	r := t.record(event.KindModelCall, t.callID())
	r.Call = &event.ModelCall{Model: model, LocalID: true}
	return r
}

func (t *teller) reply(text string) event.Record {
	t.Replies++
	r := t.record(event.KindReply, t.id("reply", t.Replies))
	r.Parent, r.Text = t.callID(), text
	return r
}

func (t *teller) tool(name, input string) event.Record {
	t.Tools++
	r := t.record(event.KindToolCall, t.id("tool", t.Tools))
	r.Parent, r.Name, r.Tool = t.callID(), name, &event.ToolUse{Input: input, Summary: toolinput.Summary(input)}
	return r
}

// end counts the calls in its id, since a notice can make a turn go on after its end.
func (t *teller) end(outcome event.Outcome) event.Record {
	t.Ended = true
	r := t.record(event.KindTurnEnd, t.id("end", t.Calls))
	r.Outcome = outcome
	return r
}
