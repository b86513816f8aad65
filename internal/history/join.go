package history

import (
	"database/sql"
	"maps"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// join counts each call that has only a request id as part of the call that
// has the same request id and a response id. Of several such calls it takes
// the one with the least id, which unlike the first does not depend on order.
func (t *transaction) join() error {
	nameless, err := t.loadForJoin()
	if err != nil || len(nameless) == 0 {
		return err
	}
	hosts := map[int64]*row{}
	for _, r := range t.order {
		for _, request := range r.Requests {
			if nameless[request] == nil {
				continue
			}
			delete(r.Joined, request)
			if own, host := r.own(), hosts[request]; own != nil && (host == nil || own.ID < host.own().ID) {
				hosts[request] = r
			}
		}
	}
	for request, host := range hosts {
		if guest := nameless[request]; guest.own() != nil {
			if host.Joined == nil {
				host.Joined = map[int64]event.Record{}
			}
			host.Joined[request], guest.absorbed = *guest.own(), true
		}
	}
	return nil
}

// loadForJoin loads the calls with no response id that the transaction's rows
// bear on, and every call that they could join. It returns the former.
func (t *transaction) loadForJoin() (map[int64]*row, error) {
	if t.anyNameless {
		var requests []int64
		for _, r := range t.order {
			requests = append(requests, r.Requests...)
		}
		if err := t.loadKeys(requestScope, requests); err != nil {
			return nil, err
		}
	}
	nameless := map[int64]*row{}
	for _, r := range t.order {
		if r.scope == requestScope {
			nameless[r.hash] = r
		}
	}
	var hosts []int64
	for list := range numberLists(slices.Collect(maps.Keys(nameless))) {
		err := eachRow(t.ctx, t.tx, "SELECT hash FROM requests WHERE request IN "+list, nil, func(rows *sql.Rows) error {
			hosts = append(hosts, 0)
			return rows.Scan(&hosts[len(hosts)-1])
		})
		if err != nil {
			return nil, err
		}
	}
	return nameless, t.loadKeys(callScope, hosts)
}
