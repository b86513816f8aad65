package historyapi

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/server"
)

// open ends the reading of r's parameters, and returns history once it is up to
// date to depth. It narrows a filter that names a session to that one.
func (a api) open(r *request, depth keeper.Depth, filter *history.Filter) (store *history.Store, err error) {
	wait := r.choice("wait", "true", "false") == "true"
	if err := r.check(); err != nil {
		return nil, err
	}
	if wait {
		store, err = a.Keeper.Current(r.Context(), depth)
	} else {
		store, err = a.Keeper.Store(r.Context())
	}
	if err != nil || filter == nil {
		return store, err
	}
	*filter, err = store.Narrow(r.Context(), *filter)
	return store, err
}

type usagePage struct {
	history.UsageReport
	PrunedBefore event.Millis `json:"prunedBefore,omitempty"`
	Next         string       `json:"next,omitempty"`
}

func (a api) usage(r *request) (any, error) {
	now := r.now()
	query := history.UsageQuery{
		Filter: r.filter(now), Zone: now.Location(),
		By: r.choice("by", "day", "week", "month", "model", "agent", "project", "branch", "host", "session"),
	}
	if split := r.choice("split", "none", "model", "agent", "project", "host"); split != "none" {
		query.Split = split
	}
	limit, cursor := r.limit(1000, 10000), r.text("cursor")
	store, err := a.open(r, keeper.Usage, &query.Filter)
	if err != nil {
		return nil, err
	}
	report, err := store.Usage(r.Context(), query)
	if err != nil {
		return nil, err
	}

	cursorAfter := func(row history.UsageRow) string {
		return base64.RawURLEncoding.EncodeToString([]byte(query.By + " " + row.Key))
	}
	page := usagePage{UsageReport: report}
	if page.PrunedBefore, err = store.PrunedBefore(r.Context()); err != nil {
		return nil, err
	}
	if cursor != "" {
		last := slices.IndexFunc(page.Rows, func(row history.UsageRow) bool { return cursorAfter(row) == cursor })
		if last < 0 {
			return nil, badRequest("cursor names no row of this report: start again without it")
		}
		page.Rows = page.Rows[last+1:]
	}
	if len(page.Rows) > limit {
		page.Rows, page.Next = page.Rows[:limit], cursorAfter(page.Rows[limit-1])
	}
	return page, nil
}

func (a api) sessions(r *request) (any, error) {
	query := history.SessionQuery{
		Filter: r.filter(r.now()), Sort: r.choice("sort", "recent", "cost", "tokens"),
		Limit: r.limit(100, 1000), Cursor: r.text("cursor"),
	}
	store, err := a.open(r, keeper.Records, &query.Filter)
	if err != nil {
		return nil, err
	}
	page, err := store.Sessions(r.Context(), query)
	if err != nil {
		return nil, err
	}
	return page, store.AddFirstPrompts(r.Context(), page.Sessions)
}

func (a api) session(r *request) (any, error) {
	store, err := a.open(r, keeper.Records, nil)
	if err != nil {
		return nil, err
	}
	session, err := store.FindSession(r.Context(), server.CallerOf(r.Context()).Tenant, mux.Vars(r.Request)["id"])
	if err != nil {
		return nil, err
	}
	found := []history.Session{session}
	err = store.AddFirstPrompts(r.Context(), found)
	return found[0], err
}

func (a api) records(r *request) (any, error) {
	limit, cursor := r.limit(200, 1000), r.text("cursor")
	store, err := a.open(r, keeper.Records, nil)
	if err != nil {
		return nil, err
	}
	session, err := store.FindSession(r.Context(), server.CallerOf(r.Context()).Tenant, mux.Vars(r.Request)["id"])
	if err != nil {
		return nil, err
	}
	return store.Timeline(r.Context(), session, cursor, limit)
}

func (a api) search(r *request) (any, error) {
	query := history.SearchQuery{Text: r.text("q"), Filter: r.filter(r.now()), Limit: r.limit(20, 1000), Cursor: r.text("cursor")}
	if kind := r.choice("kind", "all", string(event.KindPrompt), string(event.KindReply), string(event.KindToolCall), string(event.KindNote)); kind != "all" {
		query.Kind = event.Kind(kind)
	}
	if strings.TrimSpace(query.Text) == "" {
		r.refuse("q is missing: give the text to search for")
	}
	store, err := a.open(r, keeper.Search, &query.Filter)
	if err != nil {
		return nil, err
	}
	return store.Search(r.Context(), query)
}

func (a api) status(r *request) (any, error) {
	if server.CallerOf(r.Context()).Tenant != "" { // The import is of the owner's files.
		return keeper.Progress{}, r.check()
	}
	return a.Keeper.Progress(), r.check()
}
