package historyapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// newHub has the session "twin" on three hosts, with one, two and three calls, and "only" on one.
func newHub(t *testing.T) *rig {
	var records []event.Record
	for n, host := range []string{"", "ci", "ana@laptop"} {
		own := []event.Record{prompt("twin", "p", n, "mend the cart")}
		for i := range n + 1 {
			own = append(own, call("twin", 10*n+i, pricedModel))
		}
		if host == "ci" {
			own = append(own, call("only", 50, pricedModel))
		}
		for _, r := range own {
			r.Session.Host = host
			records = append(records, r)
		}
	}
	return newRig(t, records...)
}

func TestUsageByHostAndOfAHost(t *testing.T) {
	r := newHub(t)
	for query, want := range map[string]map[string]int64{
		"by=host":                            {"local": 1, "ci": 3, "ana@laptop": 3},
		"by=host&host=local":                 {"local": 1},
		"by=host&host=nowhere":               {},
		"by=host&since=2026-03-01T12:11:00Z": {"ci": 2, "ana@laptop": 3},
		"by=host&session=tw@ci":              {"ci": 2},
		"by=host&session=twin@ana@laptop":    {"ana@laptop": 3},
		"by=host&session=twin&host=local":    {"local": 1},
		"by=session":                         {"twin@local": 1, "twin@ci": 2, "twin@ana@laptop": 3, "only": 1},
		"by=session&host=ci":                 {"twin": 2, "only": 1},
	} {
		got := map[string]int64{}
		for _, row := range ask[usagePage](r, "usage?"+query).Rows {
			got[row.Key] = row.Requests
		}
		equal(t, query, got, want)
	}
	equal(t, "parts", len(ask[usagePage](r, "usage?by=agent&split=host").Rows[0].Parts), 3)
}

func TestTwoHostsSessionsOfOneIDStayApart(t *testing.T) {
	r := newHub(t)
	for _, name := range []string{"twin", "tw"} {
		matches := r.refused("sessions/"+name, http.StatusConflict, "twin@ci").Matches
		equal(t, "matches", matches, []string{"twin@ana@laptop", "twin@ci", "twin@local"})
		for n, match := range matches {
			equal(t, match, ask[history.Session](r, "sessions/"+match).Requests, int64(3-n))
		}
	}
	r.refused("sessions/twin@nowhere", http.StatusNotFound, "twin@nowhere")
	r.refused("usage?session=twin@ci&host=local", http.StatusNotFound, "twin@ci")

	onCI := ask[history.Session](r, "sessions/twin@ci")
	hits := ask[history.SearchPage](r, "search?q=cart&session="+onCI.UUID).Hits
	if len(hits) != 1 || hits[0].Host != "ci" {
		t.Errorf("hits = %+v", hits)
	}
	equal(t, "exported calls", strings.Count(r.do("export?session="+onCI.UUID).Body.String(), `"model_call"`), 2)
	equal(t, "listed", len(ask[history.SessionPage](r, "sessions?host=ci").Sessions), 2)

	r.refused(`prune {"session":"twin"}`, http.StatusConflict, "twin@local")
	equal(t, "pruned", ask[history.Pruned](r, `prune {"session":"twin@ci"}`).Requests, int64(2))
	equal(t, "left", ask[usagePage](r, "usage").Totals.Requests, int64(5))
}
