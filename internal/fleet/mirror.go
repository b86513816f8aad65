package fleet

import (
	"fmt"
	"math"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A mirror is another machine's instance. Between two snapshots its state and
// usage follow the events that are published of it, so that whatever those
// leave out can be found by subtraction.
type mirror struct {
	event.Instance
	host *host
	// ownTenant is its tenant on the host.
	ownTenant string
	// born is its time of discovery by the host's clock, or zero if that has restarted.
	born event.Millis
	// behind is true if events of it may have been missed since the last snapshot.
	behind bool
}

func (m *mirror) publish(data event.Payload, at event.Millis) {
	m.host.fleet.Bus.Publish(event.Event{InstanceID: m.ID, SessionID: m.SessionID, Timestamp: at, Data: data})
}

// relay publishes one of the host's own events.
func (m *mirror) relay(data event.Payload, at event.Millis) {
	switch data := data.(type) {
	case event.StateChange:
		m.moveTo(data, at)
	case event.TokenUsage:
		data.SettlementID = m.host.idOf(data.SettlementID)
		m.Stats.Usage = plus(m.Stats.Usage, data.Usage, 1)
		m.publish(data, at)
	case event.InstanceLost:
		m.settle(data.Stats.Usage, at)
		m.Stats = data.Stats
		m.lose(data.Reason, at)
	case event.Message:
		data.Timestamp = m.host.onOurClock(data.Timestamp)
		m.publish(data, at)
	case event.ToolCall:
		data.Timestamp = m.host.onOurClock(data.Timestamp)
		m.publish(data, at)
	case event.ToolResult:
		data.Timestamp = m.host.onOurClock(data.Timestamp)
		m.publish(data, at)
	default:
		m.publish(data, at)
	}
}

// become publishes what it takes to get to a snapshot of the instance.
func (m *mirror) become(next event.Instance, at event.Millis) {
	m.SessionID = next.SessionID
	m.settle(next.Stats.Usage, at)
	completes := next.State == event.Completed && m.State != event.Completed
	m.moveTo(m.changeTo(next), at)
	if completes {
		// The turn's own usage and duration went with the missed event.
		m.publish(event.Completion{Reason: "turn_completed", SessionID: next.SessionID, AgentType: next.Type}, at)
	}
	m.Instance = next
}

func (m *mirror) changeTo(next event.Instance) event.StateChange {
	return event.StateChange{
		PreviousState: m.State, NewState: next.State, Reason: next.Reason, Guessed: next.Guessed, Stale: m.Stale,
		Activity: next.Activity, AgentType: m.Type, AgentKind: m.Kind, Project: next.ProjectPath, CurrentTaskTokens: next.CurrentTaskTokens,
	}
}

// moveTo publishes a change of state, unless clients have that state already.
func (m *mirror) moveTo(change event.StateChange, at event.Millis) {
	if change.NewState == m.State && change.Reason == m.Reason && change.Guessed == m.Guessed {
		return
	}
	change.PreviousState, change.Stale, change.AgentType, change.AgentKind = m.State, m.Stale, m.Type, m.Kind
	m.State, m.Reason, m.Guessed = change.NewState, change.Reason, change.Guessed
	m.publish(change, at)
}

// settle publishes the usage of missed events. With none missed, totals that
// grew did so with no event on the host either, as by a call that it counts for
// another process of the session.
func (m *mirror) settle(total event.Usage, at event.Millis) {
	if !m.behind {
		return
	}
	m.behind = false
	added := plus(total, m.Stats.Usage, -1)
	// A host counts billionths of a dollar, and anything less is left by floating point.
	if tokens := tokensOf(added); tokens != (event.Tokens{}) || math.Abs(dollars(added)) > 1e-9 {
		m.publish(event.TokenUsage{
			Usage: added, SettledTokens: tokens.Bucket(), Reason: "correction",
			SettlementID: fmt.Sprintf("%s:%s:%d:%d", m.ID, m.host.run, m.host.seq, total.TotalTokens),
		}, at)
	}
}

func (m *mirror) lose(reason string, at event.Millis) {
	m.moveTo(event.StateChange{NewState: event.Stopped, Project: m.ProjectPath}, at)
	m.publish(event.InstanceLost{Type: m.Type, DisplayName: m.DisplayName, Reason: reason, Stats: m.Stats}, at)
	delete(m.host.fleet.shown, m.ID)
	m.host.mirrors = slices.DeleteFunc(m.host.mirrors, func(other *mirror) bool { return other == m })
}
