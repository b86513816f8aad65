package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxShared bounds the quota windows and the budgets that are remembered.
const maxShared = 1024

// episodes decides which events are news. It is not safe for concurrent use.
type episodes struct {
	options   Options
	instances map[string]instanceState
	// shared has the end of each episode that all instances have in common.
	shared map[sharedKey]time.Time
}

type instanceState struct {
	// known is the instance as discovered, for one that exits before it is looked up.
	known event.Instance
	// onlyHeld is true while its present wait has been nothing but a hold.
	onlyHeld bool
	// haltTold is true once its present hold has been told of.
	haltTold bool
}

type sharedKey struct {
	provider string
	minutes  int64

	budget  event.Budget
	project string
}

func newEpisodes(options Options) *episodes {
	return &episodes{options: options, instances: map[string]instanceState{}, shared: map[sharedKey]time.Time{}}
}

func episodeTypes() []event.Type {
	return []event.Type{
		event.TypeInstanceDiscovered, event.TypeInstanceLost, event.TypeStateChange, event.TypeCompleted,
		event.TypeLoopDetected, event.TypeBudgetExceeded, event.TypeIntervention, event.TypeQuota,
	}
}

// forgetInstances is for a gap in the events, which may hide any instance's end.
func (p *episodes) forgetInstances() { clear(p.instances) }

func (p *episodes) wants(kind string) bool { return slices.Contains(p.options.Events, kind) }

// notices returns what e gives the user to be told.
func (p *episodes) notices(e event.Event) []notice {
	var found []notice
	switch data := e.Data.(type) {
	case event.InstanceDiscovered:
		p.instances[e.InstanceID] = instanceState{known: event.Instance{
			Type: data.Type, DisplayName: data.DisplayName, ProjectPath: data.ProjectPath,
		}}
	case event.InstanceLost:
		delete(p.instances, e.InstanceID)
	case event.Intervention:
		if state, ok := p.instances[e.InstanceID]; ok && (data.Action == event.ActionResume || data.Action == event.ActionSteer) {
			state.haltTold = false
			p.instances[e.InstanceID] = state
		}
	case event.StateChange:
		found = p.waiting(e, data)
	case event.Completion:
		// A turn that ends under a hold has not finished its work.
		if o := p.occasion(e); o.instance.Halt == nil {
			found = append(found, o.completed(data))
		}
	case event.Loop:
		found = p.guarded(p.occasion(e).guarded(kindLoop, "is in a loop", data.Summary, data.Halted))
	case event.Budget:
		// Every session that spends past a shared budget has its own event.
		if o := p.occasion(e); p.budgetIsNews(o, data) || data.Halted {
			found = p.guarded(o.guarded(kindBudget, budgetPredicate(data.Level), data.Summary, data.Halted))
		}
	case event.Quota:
		for _, window := range data.Windows {
			if p.quotaIsNews(data.Provider, window, e.Timestamp.Time()) {
				found = append(found, p.occasion(e).quota(data.Provider, window))
			}
		}
	}
	return slices.DeleteFunc(found, func(n notice) bool { return !p.wants(n.Kind) })
}

func (p *episodes) occasion(e event.Event) occasion {
	if p.options.Instance != nil {
		if instance, ok := p.options.Instance(e.InstanceID); ok {
			return occasion{e, instance}
		}
	}
	return occasion{e, p.instances[e.InstanceID].known}
}

func (p *episodes) waiting(e event.Event, change event.StateChange) []notice {
	state := p.instances[e.InstanceID]
	held := change.Reason == event.ReasonHalted
	untold := change.NewState == event.Waiting && (change.PreviousState != event.Waiting || state.onlyHeld)
	state.onlyHeld, state.haltTold = untold && held, state.haltTold && held
	p.instances[e.InstanceID] = state
	if !untold || held {
		return nil
	}
	o := p.occasion(e)
	// A line that was flushed late changes the state, but dates it before discovery.
	if o.instance.StateChangedAt < o.instance.DiscoveredAt {
		return nil
	}
	return []notice{o.waiting(change)}
}

// guarded lets one notice through for each hold, whatever number of limits
// caused it. A user who asked only for waits hears of it as one.
func (p *episodes) guarded(n notice) []notice {
	if !n.Blocked {
		return []notice{n}
	}
	state := p.instances[n.InstanceID]
	if state.haltTold {
		return nil
	}
	if !p.wants(n.Kind) {
		n.Kind = kindWaiting
	}
	state.haltTold = p.wants(n.Kind)
	p.instances[n.InstanceID] = state
	return []notice{n}
}

func (p *episodes) budgetIsNews(o occasion, budget event.Budget) bool {
	key := sharedKey{budget: event.Budget{Level: budget.Level, Scope: budget.Scope, Unit: budget.Unit}}
	switch {
	case budget.Level == event.BudgetUnpriced:
		key.budget = event.Budget{Level: budget.Level, Model: budget.Model}
	case budget.Scope == "session":
		return true
	case budget.Scope == "project":
		key.project = o.instance.ProjectPath
	}
	now := o.Timestamp.Time()
	if now.Before(p.shared[key]) {
		return false
	}
	year, month, day := now.Date()
	p.remember(key, time.Date(year, month, day+1, 0, 0, 0, 0, now.Location()), now)
	return true
}

func (p *episodes) quotaIsNews(provider string, window event.QuotaWindow, now time.Time) bool {
	if window.UsedPercent < p.options.QuotaPercent {
		return false
	}
	key, length := sharedKey{provider: provider, minutes: window.Minutes}, time.Duration(window.Minutes)*time.Minute
	if length <= 0 {
		length = time.Hour
	}
	toldUntil, resets := p.shared[key], window.ResetsAt.Time()
	// Readings of one window differ a little on when it resets.
	isNews := resets.After(now) && resets.Sub(toldUntil) > length/2
	if resets.IsZero() {
		isNews, resets = !now.Before(toldUntil), now.Add(length)
	}
	if isNews {
		p.remember(key, resets, now)
	}
	return isNews
}

func (p *episodes) remember(key sharedKey, until, now time.Time) {
	if len(p.shared) >= maxShared {
		maps.DeleteFunc(p.shared, func(_ sharedKey, end time.Time) bool { return end.Before(now) })
	}
	if _, known := p.shared[key]; known || len(p.shared) < maxShared {
		p.shared[key] = until
	}
}
