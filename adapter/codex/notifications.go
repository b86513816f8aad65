package codex

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// NotificationSource implements [adapter.NotificationReader].
func (*Adapter) NotificationSource() adapter.Identity {
	return adapter.Identity{Type: "codex-app", Name: "Codex App"}
}

// ReadNotification reads one of an app server's JSON-RPC notifications.
func (*Adapter) ReadNotification(payload []byte) adapter.Hook {
	message := gjson.ParseBytes(payload)
	params := message.Get("params")
	thread := params.Get("thread")
	h := adapter.Hook{Origin: adapter.Origin{Kind: event.App, SessionID: field(params, "threadId", "thread.id"), Project: field(thread, "cwd")}}
	switch message.Get("method").Str {
	case "thread/started":
		if thread.Get("ephemeral").Bool() || thread.Get("parentThreadId").Str != "" {
			h.Fate = adapter.SessionHidden
			return h
		}
		info := event.SessionInfo{Title: field(thread, "name"), Project: h.Origin.Project, Model: field(thread, "model"), Version: field(thread, "cliVersion")}
		h.Records = append(described(info), notifiedStatus(thread)...)
	case "thread/name/updated":
		h.Records = described(event.SessionInfo{Title: field(params, "threadName")})
	case "thread/status/changed":
		h.Records = notifiedStatus(params)
	case "turn/started":
		h.Records = atWork(event.Thinking, "")
	case "turn/completed":
		h.Records = []event.Record{notifiedEnd(params.Get("turn"))}
	case "thread/closed":
		h.Fate = adapter.SessionEnds
	}
	if h.Origin.SessionID == "" || (h.Records == nil && h.Fate != adapter.SessionEnds) {
		h.Fate = adapter.SessionUntouched
	}
	for i := range h.Records {
		h.Records[i].Session.ID, h.Records[i].Fallback = h.Origin.SessionID, true
	}
	return h
}

func described(info event.SessionInfo) []event.Record {
	return []event.Record{{Kind: event.KindSession, Info: &info}}
}

func notifiedStatus(thread gjson.Result) []event.Record {
	status := thread.Get("status")
	flagged := func(names ...string) bool {
		for _, name := range names {
			if status.Get(name).Bool() || status.Get(`activeFlags.#(=="`+name+`")`).Exists() {
				return true
			}
		}
		return false
	}
	switch kind := status.Get("type").Str; {
	case kind == "systemError":
		return []event.Record{{Kind: event.KindTurnEnd, Outcome: event.Failed, Text: "The thread had a system error."}}
	case kind == "idle":
		// It comes just ahead of how the turn ended. A stated idle waits for that.
		return []event.Record{{Kind: event.KindStatus, Status: &event.Status{State: event.Idle, Basis: event.Stated}}}
	case kind != "active":
		return nil
	case flagged("waitingOnApproval", "isWaitingOnApproval"):
		return atWork(event.Waiting, event.ReasonPermission)
	case flagged("waitingOnUserInput", "isWaitingOnUserInput"):
		return atWork(event.Waiting, event.ReasonQuestion)
	}
	return atWork(event.Thinking, "")
}

// atWork withdraws a stated idle. The new status is only inferred, so that the
// turn's end needs no other status after it.
func atWork(state event.State, reason event.Reason) []event.Record {
	return []event.Record{{Kind: event.KindStatus, Status: &event.Status{Basis: event.Stated}}, hookformat.Status(state, reason)}
}

func notifiedEnd(turn gjson.Result) event.Record {
	end := event.Record{Kind: event.KindTurnEnd, ID: field(turn, "id"), Outcome: event.Succeeded}
	switch turn.Get("status").Str {
	case "interrupted":
		end.Outcome = event.Interrupted
	case "failed":
		end.Outcome, end.Text = event.Failed, cmp.Or(field(turn, "error.message"), "The turn failed.")
	}
	return end
}
