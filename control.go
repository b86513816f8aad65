package amp

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/guard/budget"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/server"
)

// socketPatience is how long an agent's own channel may take to accept a hint.
const socketPatience = 3 * time.Second

// Halt holds an instance, with its subagents, at its next request or hook. It
// fails with [event.ErrNoInstance], or with [event.ErrCannotControl] if amp has
// seen neither of its session.
func (m *Monitor) Halt(_ context.Context, id string) error {
	return m.intervene(id, m.guard.Halt)
}

// Resume lets a halted instance go on. It does nothing to one that is not halted.
func (m *Monitor) Resume(_ context.Context, id string) error {
	return m.intervene(id, func(s guard.Subject) ([]event.Payload, error) { return m.guard.Resume(s), nil })
}

// Steer has a hint reach an instance's model once, and lets the instance go on
// if it is halted. It fails as [Monitor.Halt] does, or with [event.ErrBadHint].
func (m *Monitor) Steer(ctx context.Context, id, hint string) error {
	if err := m.checkOwn(id); err != nil {
		return err
	}
	subject, err := m.pipeline.Subject(id)
	if err != nil {
		return err
	}
	if err := guard.CheckHint(hint); err != nil {
		return err
	}
	sentVia := ""
	if m.steerBySocket(ctx, subject, hint) {
		sentVia = "socket"
	}
	return m.intervene(id, func(s guard.Subject) ([]event.Payload, error) { return m.guard.Steer(s, hint, sentVia) })
}

func (m *Monitor) intervene(id string, act func(guard.Subject) ([]event.Payload, error)) error {
	if err := m.checkOwn(id); err != nil {
		return err
	}
	subject, err := m.pipeline.Subject(id)
	if err != nil {
		return err
	}
	defer m.guard.Save()
	return m.pipeline.Intervene(subject, func() ([]event.Payload, error) { return act(subject) })
}

// traceIntervention tells how a session stands. Only the trace's own sender
// collects a hint: the owner, looking at a tenant's, leaves it.
func (m *Monitor) traceIntervention(ctx context.Context, s event.Session) (pipeline.Intervention, error) {
	caller := server.CallerOf(ctx)
	// A hint that is collected for a caller that has left would be lost.
	if err := ctx.Err(); err != nil {
		return pipeline.Intervention{}, err
	}
	state := m.pipeline.Intervention(s, caller.Verified && caller.Tenant == s.Tenant && s.Agent == event.Traced)
	if !caller.Verified {
		state.Hint = ""
	}
	return state, nil
}

// resolveTrace releases a session, with a hint unless that is blank. The session
// need not be an instance. It fails as [Monitor.Steer] does.
func (m *Monitor) resolveTrace(_ context.Context, s event.Session, hint string) error {
	subject := guard.SubjectOf(s, 0)
	defer m.guard.Save()
	return m.pipeline.Intervene(subject, func() ([]event.Payload, error) {
		if strings.TrimSpace(hint) == "" {
			return m.guard.Resume(subject), nil
		}
		if err := guard.CheckHint(hint); err != nil {
			return nil, err
		}
		if s.Agent == event.Traced {
			m.guard.CanAsk(subject)
		}
		return m.guard.Steer(subject, hint, "")
	})
}

// steerBySocket reports whether the agent's own channel has taken a hint.
func (m *Monitor) steerBySocket(ctx context.Context, s guard.Subject, hint string) bool {
	for _, a := range m.adapters {
		steerer, ok := a.(adapter.Steerer)
		if !ok || a.Identity().Type != s.Agent || s.Tenant != "" {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, socketPatience)
		err := steerer.Steer(ctx, m.host, s.Session, m.guard.Addressee(s), hint)
		cancel()
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			m.log.Warn("the agent's own channel did not take a hint", zap.Error(err))
		}
		return err == nil
	}
	return false
}

func (m *Monitor) newGuard() *guard.Guard {
	c := m.cfg.Guard
	options := guard.Options{
		LoopThreshold: c.LoopThreshold,
		Budget:        budget.Limits(c.Budget),
		HaltOnLoop:    c.OnLoop == "halt",
		HaltOnBudget:  c.OnBudget == "halt",
		HoldLimit:     c.HoldLimit,
		OmitEvidence:  !m.cfg.History.Enabled || m.cfg.Privacy.Store == "none" || m.cfg.Privacy.Feed == "none",
		Log:           m.log,
		Tell: func(s guard.Subject, done event.Intervention) {
			_ = m.pipeline.Intervene(s, func() ([]event.Payload, error) { return []event.Payload{done}, nil }) // act cannot fail
		},
	}
	if m.cfg.DataDir != "" {
		options.File = filepath.Join(m.cfg.DataDir, "guard.json")
	}
	return guard.New(options)
}

// countEarlierSpending tells the budgets of a day what history has from before amp started.
func (m *Monitor) countEarlierSpending(ctx context.Context) {
	b := m.cfg.Guard.Budget
	if m.keeper == nil || b.DailyUSD+b.ProjectUSD+float64(b.DailyTokens+b.ProjectTokens) == 0 {
		return
	}
	year, month, day := m.startedAt.Date()
	today := history.Filter{Since: time.Date(year, month, day, 0, 0, 0, 0, time.Local), Until: m.startedAt}
	var report history.UsageReport
	store, err := m.keeper.Current(ctx, keeper.Usage)
	if err == nil {
		report, err = store.Usage(ctx, history.UsageQuery{Filter: today, By: "project", Zone: time.Local})
	}
	if err != nil {
		if ctx.Err() == nil {
			m.log.Warn("today's budgets count only what is spent from now on", zap.Error(err))
		}
		return
	}
	byProject := map[string]event.Usage{}
	for _, row := range report.Rows {
		byProject[row.Key] = row.Usage
	}
	m.guard.SetEarlier(m.startedAt, byProject)
}
