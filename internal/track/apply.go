package track

import (
	"cmp"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// apply adds a change to the instance's totals and conversation, and then lets
// it move the state.
func (in *instance) apply(c Change, m moment) {
	r := c.Record
	if r.Copied || (r.Call != nil && r.Call.Superseded) {
		return
	}
	if r.Kind == event.KindSession && r.Subagent == "" {
		in.applySession(r, m)
		return
	}
	steers := in.steers(c, m)
	if steers {
		in.settleBefore(c, m.now)
		in.steerSpan(r, m)
	}
	if m.at.After(in.lastActivity) {
		in.lastActivity = m.at
	}
	before := in.totals
	in.tell(c, m)
	if c.Borrowed {
		in.borrowed.addGrowth(before, in.totals)
	}
	if !steers {
		return
	}
	in.steer(c, m)
	// The end of the turn usually comes with a tool that the user stopped, and
	// no thinking lies between them. If it does not, settling shows the state.
	if r.Kind != event.KindToolCall || (r.Outcome != event.Interrupted && r.Outcome != event.Denied) {
		in.show(m)
	}
}

// steers reports whether a change says anything of what the instance is doing
// now. Lines of a session that it has left, or the past of one that it has
// resumed, do not.
func (in *instance) steers(c Change, m moment) bool {
	if isStated(c.Record) {
		return true
	}
	return in.isCurrent(c.Record) && (!in.announced || (!c.Replay && !c.Borrowed && !in.predates(m.at)))
}

func (in *instance) isCurrent(r event.Record) bool {
	return r.Session.ID == "" || in.sessionID == "" || r.Session.ID == in.sessionID
}

func isStated(r event.Record) bool { return r.Status != nil && r.Status.Basis == event.Stated }

// settleBefore closes a turn that is over, ahead of a change that may begin the next.
func (in *instance) settleBefore(c Change, now time.Time) {
	r, t := c.Record, &in.turn
	if r.Kind != event.KindPrompt && r.Kind != event.KindStatus && r.Kind != event.KindToolCall {
		return
	}
	in.settle(now)
	// A queued prompt starts before the agent ever says that it is idle.
	queued := r.Kind == event.KindPrompt && r.Subagent == "" && c.isNew() && !c.At.Before(t.endedAt)
	if queued && t.open && t.outcome != "" && !in.subagents.anyRunning() {
		in.closeTurn(now)
	}
}

func (in *instance) applySession(r event.Record, m moment) {
	if !in.isCurrent(r) {
		in.settle(m.now)
		in.info = event.SessionInfo{Project: in.info.Project, Version: in.info.Version}
		in.talk = conversation{}
		in.subagents = subagents{}
		in.forgetTurn()
	}
	in.sessionID = cmp.Or(r.Session.ID, in.sessionID)
	in.talk.begin(m.at)
	if info := r.Info; info != nil {
		in.info.Title = cmp.Or(info.Title, in.info.Title)
		in.info.Project = cmp.Or(info.Project, in.info.Project)
		in.info.Branch = cmp.Or(info.Branch, in.info.Branch)
		in.info.Model = cmp.Or(info.Model, in.info.Model)
		in.info.Version = cmp.Or(info.Version, in.info.Version)
		knowsBetter := info.ContextWindowGuessed && in.info.ContextWindow > 0 && !in.info.ContextWindowGuessed
		if info.ContextWindow > 0 && !knowsBetter {
			in.info.ContextWindow, in.info.ContextWindowGuessed = info.ContextWindow, info.ContextWindowGuessed
		}
	}
	in.show(m)
}

// tell counts a change and publishes it.
func (in *instance) tell(c Change, m moment) {
	r := c.Record
	switch r.Kind {
	case event.KindSession:
		in.subagents.describe(r, m.at)
	case event.KindPrompt:
		in.tellMessage(c, event.User, r.Text, m)
	case event.KindReply:
		in.tellMessage(c, event.Assistant, r.Text, m)
	case event.KindToolCall:
		in.tellTool(c, m)
	case event.KindModelCall:
		in.tellUsage(c, m)
	case event.KindTurnEnd:
		if r.Outcome == event.Failed && (c.isNew() || c.Before[0].Outcome != event.Failed) {
			in.send(m, event.Error{Message: r.Text, Fatal: r.Subagent == "", Subagent: r.Subagent})
		}
	case event.KindQuota:
		if r.Quota != nil {
			in.tellQuota(*r.Quota, m)
		}
	case event.KindNote:
		in.tellNote(c, m)
	}
	in.tellFailedSpan(c, m)
}

func (in *instance) tellNote(c Change, m moment) {
	r := c.Record
	switch {
	case !c.isNew():
	case r.Name == event.NoteError:
		in.send(m, event.Error{Message: r.Text, Subagent: r.Subagent})
	case r.Name == event.NoteCompaction && r.Subagent == "" && in.isCurrent(r):
		in.talk.contextUsed = 0
		in.tellMessage(c, event.System, "Conversation compacted", m)
	}
}
