package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

// pageSize is the most that every paged route gives at once.
const pageSize = 1000

// withHistory lends use the routes of history. With no daemon this process is
// history's one writer meanwhile, so commands print and ask afterwards: a pager
// left open must not keep others out.
func (a *app) withHistory(ctx context.Context, use func(*client.History) error) error {
	cfg, err := a.clientConfig()
	if err != nil {
		return err
	}
	history := &client.History{Target: a.target(cfg), Local: func() (http.Handler, func() error, error) {
		collectLessOften()
		cfg.Prices.Refresh, cfg.Proxy.Enabled = "off", false
		monitor, err := amp.New(cfg, a.options...)
		if err != nil {
			return nil, nil, err
		}
		routes, closeRoutes := monitor.History()
		return routes, closeRoutes, nil
	}}
	if isTerminal(a.stderr) {
		history.Waiting = (&progressBar{out: a.stderr}).update
	}
	if err = use(history); err == nil {
		a.warnOfGaps(ctx, history, cfg)
	}
	if refusal, ok := errors.AsType[*client.RefusalError](err); ok && refusal.Reason != "" {
		if err = errors.New(refusal.Reason); refusal.Status == http.StatusBadRequest {
			err = usageError{err}
		}
	}
	return errors.Join(err, history.Close())
}

// warnOfGaps tells of agents' files that history has not read, once for a command.
func (a *app) warnOfGaps(ctx context.Context, history *client.History, cfg amp.Config) {
	if a.warnedOfGaps || a.hub != nil {
		return
	}
	a.warnedOfGaps = true
	for _, problem := range unseenRoots(cfg) {
		a.warnf("warning: %s. %s", problem.Message, problem.Advice)
	}
	var progress keeper.Progress
	if history.Get(ctx, "status", nil, &progress) == nil {
		for _, unread := range progress.Unread {
			a.warnf("warning: history is incomplete: %s", unread)
		}
		if progress.PriceFault != "" {
			a.warnf("warning: some prices are not in use: %s", progress.PriceFault)
		}
	}
}

// collect gathers the list called name from a route's pages: limit items, or
// all if that is zero. It reports whether there are more.
func collect[T any](ctx context.Context, history *client.History, route string, query url.Values, name string, limit uint) (items []T, more bool, err error) {
	items, query = []T{}, maps.Clone(query)
	for {
		size := uint(pageSize)
		if limit > 0 {
			size = min(size, limit-uint(len(items)))
		}
		query.Set("limit", strconv.FormatUint(uint64(size), 10))
		page := map[string]json.RawMessage{name: []byte("null"), "next": []byte("null")}
		if err := history.Get(ctx, route, query, &page); err != nil {
			return nil, false, err
		}
		var found []T
		var next string
		if err := errors.Join(json.Unmarshal(page[name], &found), json.Unmarshal(page["next"], &next)); err != nil {
			return nil, false, err
		}
		if items = append(items, found...); next == "" || limit > 0 && uint(len(items)) >= limit {
			return items, next != "", nil
		}
		query.Set("cursor", next)
	}
}

// sessionID turns the id of a running instance into that of its session, and
// leaves any other name for history to find.
func sessionID(ctx context.Context, history *client.History, name string) (string, error) {
	if name = strings.TrimSuffix(name, "…"); name == "" {
		return "", usagef("an id is empty")
	}
	daemon, err := history.Daemon(ctx)
	if daemon == nil {
		return name, err
	}
	var instances []event.Instance
	if err := daemon.Get(ctx, "/api/instances", &instances); err != nil {
		return "", err
	}
	// A prefix of a running session's id may be that of a past one too.
	instances = slices.DeleteFunc(instances, func(i event.Instance) bool {
		return i.SessionID == "" || !strings.HasPrefix(i.ID, name) && strconv.Itoa(i.PID) != name
	})
	if len(instances) == 0 {
		return name, nil
	}
	id, err := resolveID(instances, name)
	if err != nil {
		return "", err
	}
	return sessionOf(instances[slices.IndexFunc(instances, func(i event.Instance) bool { return i.ID == id })]), nil
}
