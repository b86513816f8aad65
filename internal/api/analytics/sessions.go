package analytics

import (
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

type sessionPage struct {
	Data       []sessionItem `json:"data"`
	Total      int64         `json:"total"`
	Page       int64         `json:"page"`
	PageSize   int64         `json:"pageSize"`
	TotalPages int64         `json:"totalPages"`
}

type sessionItem struct {
	ID                string         `json:"id"`
	TraceID           string         `json:"traceId"`
	Model             *string        `json:"model"`
	Status            history.Status `json:"status"`
	TotalInputTokens  int64          `json:"totalInputTokens"`
	TotalOutputTokens int64          `json:"totalOutputTokens"`
	TotalCostUSD      *float64       `json:"totalCostUsd"`
	ToolCallsCount    int64          `json:"toolCallsCount"`
	LoopDetected      bool           `json:"loopDetected"`
	StartedAt         *string        `json:"startedAt"`
	EndedAt           *string        `json:"endedAt"`

	// The rest are amp's own.
	ProjectID *string     `json:"projectId"`
	Agent     string      `json:"agent"`
	Title     *string     `json:"title"`
	Usage     event.Usage `json:"usage"`
}

func (a *api) sessions(r *request) (sessionPage, error) {
	page := sessionPage{
		Data: []sessionItem{},
		Page: r.count("page", 1, maxPage), PageSize: r.count("pageSize", r.count("limit", 20, maxPageSize), maxPageSize),
	}
	query := history.NumberedQuery{
		Tenant: r.tenant(), Skip: (page.Page - 1) * page.PageSize, Limit: page.PageSize,
		// The contract declares loop_detected, and gives it to no session.
		Status: history.Status(r.choice("status", "active", "success", "failure", "timeout", "loop_detected")),
		Looped: r.choice("loopDetected", "true", "false") == "true",
	}
	store, err := a.open(r)
	if err != nil {
		return page, err
	}
	sessions, total, err := store.NumberedSessions(r.Context(), query)
	page.Total, page.TotalPages = total, (total+page.PageSize-1)/page.PageSize
	for _, s := range sessions {
		page.Data = append(page.Data, itemOf(s))
	}
	return page, err
}

func itemOf(s history.Session) sessionItem {
	item := sessionItem{
		ID: s.UUID, TraceID: s.ID, Model: orNull(s.Model), Status: s.Status,
		TotalInputTokens: promptTokens(s.Usage), TotalOutputTokens: s.OutputTokens, TotalCostUSD: s.CostUSD,
		ToolCallsCount: s.ToolCalls, LoopDetected: s.Loops > 0, StartedAt: isoTime(s.StartedAt),
		ProjectID: orNull(s.Tenant), Agent: s.Agent, Title: orNull(s.Title), Usage: s.Usage,
	}
	if s.Status != history.Active {
		item.EndedAt = isoTime(s.ReachedAt)
	}
	return item
}

type retentionPoint struct {
	Date            string  `json:"date"`
	UniqueAgents    int64   `json:"uniqueAgents"`
	TotalSessions   int64   `json:"totalSessions"`
	ReturningAgents int64   `json:"returningAgents"`
	RetentionRate   float64 `json:"retentionRate"`
	// AnonymousSessions name no identity. Each is one of UniqueAgents, and never returns.
	AnonymousSessions int64 `json:"anonymousSessions"`
}

func (a *api) retention(r *request) ([]retentionPoint, error) {
	tenant, limit, zone := r.tenant(), r.count("days", 30, maxDays), r.zone()
	store, err := a.open(r)
	if err != nil {
		return nil, err
	}
	days, err := store.ActiveDays(r.Context(), tenant, int(limit), zone)
	points := make([]retentionPoint, len(days))
	for i, day := range days {
		points[i] = retentionPoint{
			Date: day.Date, UniqueAgents: day.Identities, TotalSessions: day.Sessions, AnonymousSessions: day.Anonymous,
			ReturningAgents: day.Returning, RetentionRate: percent(day.Returning, day.Before),
		}
	}
	return points, err
}
