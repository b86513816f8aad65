package track

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// view is a copy of the instance as consumers see it.
func (in *instance) view(now time.Time) event.Instance {
	lastActivity := event.MillisOf(cmp.Or(in.lastActivity, in.discoveredAt))
	view := event.Instance{
		ID:             in.id,
		Type:           in.agent.Type,
		Kind:           in.descriptor.Kind,
		DisplayName:    in.displayName(),
		PID:            in.descriptor.PID,
		ProjectPath:    in.project(),
		SessionID:      in.sessionID,
		WatchPath:      in.descriptor.WatchPath,
		Tenant:         in.tenant,
		State:          in.shown.state,
		Reason:         in.shown.reason,
		Guessed:        in.shown.guessed,
		StateChangedAt: event.MillisOf(in.shownSince),
		HookManaged:    in.reached&event.SourceHook != 0,
		Proxied:        in.reached&event.SourceProxy != 0,
		Title:          in.info.Title,
		Branch:         in.info.Branch,
		Model:          in.info.Model,
		Version:        in.info.Version,
		Activity:       in.activity(),
		Context:        in.context(),
		Stats:          in.stats(now),
		Session: event.Conversation{
			ID:           cmp.Or(in.sessionID, in.id),
			StartTime:    event.MillisOf(cmp.Or(in.talk.startedAt, in.discoveredAt)),
			LastActivity: lastActivity,
			Messages:     append([]event.Message{}, in.talk.messages...),
			ToolCalls:    append([]event.ToolCall{}, in.talk.toolCalls...),
		},
		DiscoveredAt:   event.MillisOf(in.discoveredAt),
		LastActivityAt: lastActivity,
	}
	view.Halt, view.Haltable = in.hold()
	if in.turn.open {
		view.CurrentTaskTokens = in.turn.spend.tokens.Bucket()
	}
	if terminal := in.descriptor.Terminal; terminal != (event.Terminal{}) {
		view.Terminal = &terminal
	}
	for _, sub := range in.subagents {
		shown := sub.Subagent
		shown.State = in.subagentState(sub)
		view.Subagents = append(view.Subagents, shown)
	}
	return view
}

func (in *instance) project() string { return cmp.Or(in.descriptor.Project, in.info.Project) }

func (in *instance) displayName() string {
	name := cmp.Or(in.agent.Name, in.agent.Type)
	if in.project() == "" {
		return name
	}
	return name + " (" + filepath.Base(in.project()) + ")"
}

func (in *instance) context() *event.Context {
	used, window := in.talk.contextUsed, in.info.ContextWindow
	switch {
	case used == 0:
		return nil
	case window == 0, used > window && in.info.ContextWindowGuessed:
		return &event.Context{UsedTokens: used}
	}
	return &event.Context{
		UsedTokens:   used,
		WindowTokens: window,
		Percent:      math.Round(1000*float64(used)/float64(window)) / 10,
		Guessed:      in.info.ContextWindowGuessed,
	}
}

// ownTotals leaves out what another running instance of the session counts.
func (t *Tracker) ownTotals(in *instance) totals {
	shares := func(other *instance) bool {
		return other != in && other.sessionID == in.sessionID && other.tenant == in.tenant
	}
	if in.borrowed == (totals{}) || !slices.ContainsFunc(t.announced, shares) {
		return in.totals
	}
	var own totals
	own.addGrowth(in.borrowed, in.totals)
	return own
}

func (t *Tracker) summary() event.Summary {
	summary := event.Summary{
		TotalInstances: len(t.announced),
		ByType:         map[string]event.TypeSummary{},
		ByState:        map[event.State]int{},
		Quota:          t.quotaReadings(),
	}
	for _, state := range event.States() {
		summary.ByState[state] = 0
	}
	var all spend
	for _, in := range t.announced {
		own := t.ownTotals(in)
		all = all.plus(own.spend)
		summary.TotalToolCalls += own.toolCalls
		summary.TotalMessages += own.messages
		summary.ByState[in.shown.state]++
		ofType := summary.ByType[in.agent.Type]
		summary.ByType[in.agent.Type] = event.TypeSummary{Count: ofType.Count + 1, Tokens: ofType.Tokens + own.tokens.Total()}
	}
	summary.Usage = all.usage()
	summary.ActiveInstances = summary.TotalInstances - summary.ByState[event.Completed]
	return summary
}
