package server

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func ids(instances []event.Instance) (list []string) {
	for _, instance := range instances {
		list = append(list, instance.ID)
	}
	return list
}

func TestInstancesAreABareArrayInDiscoveryOrder(t *testing.T) {
	f := newFixture(Options{})
	equal(t, "no instances", f.get("/api/instances").Body.String(), "[]\n")
	f.start("beta-2", "alpha-1")
	equal(t, "ids", ids(decodeReply[[]event.Instance](t, f.get("/api/instances"))), []string{"beta-2", "alpha-1"})
	equal(t, "ids of one agent", ids(decodeReply[[]event.Instance](t, f.get("/api/instances?agent=alpha"))), []string{"alpha-1"})
	equal(t, "requests", decodeReply[event.Stats](t, f.get("/api/instances/alpha-1/stats")).RequestCount, 3)
	equal(t, "summary", decodeReply[event.Summary](t, f.get("/api/summary")).TotalInstances, 2)
}

func TestIDsMayBeUnambiguousPrefixes(t *testing.T) {
	f := newFixture(Options{})
	f.start("alpha-12", "alpha-123", "beta-7", "beta-8")
	f.lose("beta-8")
	for given, want := range map[string]string{"alpha-12": "alpha-12", "b": "beta-7"} {
		equal(t, given, decodeReply[event.Instance](t, f.get("/api/instances/"+given)).ID, want)
	}
	reply := f.get("/api/instances/alpha/stats")
	equal(t, "status", reply.Code, http.StatusConflict)
	equal(t, "matches", decodeReply[errorReply](t, reply).Matches, []string{"alpha-12", "alpha-123"})
}

func TestLostInstanceIsNotTakenForOneWithALongerID(t *testing.T) {
	f := newFixture(Options{})
	f.start("alpha-12", "alpha-123")
	f.lose("alpha-12")
	equal(t, "status", f.get("/api/instances/alpha-12").Code, http.StatusNotFound)
}

func TestUnknownInstancesRoutesAndMethodsAre404(t *testing.T) {
	for request, want := range map[string]string{
		"GET /api/instances/x":        "Instance not found",
		"GET /api/instances/x/stats":  "Instance not found",
		"GET /api/instances/x/events": "Instance not found",
		"GET /nothing":                "Not found",
		"GET //api/summary":           "Not found",
		"DELETE /api/instances":       "Not found",
		"GET /api/shutdown":           "Not found",
	} {
		method, target, _ := strings.Cut(request, " ")
		reply := newFixture(Options{}).call(method, target)
		equal(t, request, reply.Code, http.StatusNotFound)
		equal(t, request, decodeReply[errorReply](t, reply).Error, want)
	}
}

func TestRecentEventsOutliveTheirInstanceAndCanBePaged(t *testing.T) {
	f := newFixture(Options{})
	f.start("alpha-1", "beta-2")
	one, _, two, lost := f.say("alpha-1", "one"), f.say("beta-2", "other"), f.say("alpha-1", "two"), f.lose("alpha-1")
	for target, want := range map[string][]uint64{
		"alpha-1/events":              {one - 2, one, two, lost},
		"al/events?limit=2":           {two, lost},
		"alpha-1/events?type=message": {one, two},

		fmt.Sprint("alpha-1/events?limit=1&since=", one): {two},
		fmt.Sprint("alpha-1/events?limit=0&since=", one): {two, lost},
	} {
		var got []uint64
		for _, e := range decodeReply[[]event.Event](t, f.get("/api/instances/"+target)) {
			got = append(got, e.Seq)
		}
		equal(t, target, got, want)
	}
	equal(t, "past the end", f.get(fmt.Sprint("/api/instances/alpha-1/events?since=", lost)).Body.String(), "[]\n")
}

func TestResourcesAreSampledOnlyWhenAskedFor(t *testing.T) {
	var asked [][]int
	f := newFixture(Options{Resources: func(_ context.Context, pids []int) map[int]event.Resources {
		asked = append(asked, pids)
		return map[int]event.Resources{2: {Processes: 4}}
	}})
	f.start("alpha-1", "alpha-2")
	f.get("/api/instances")
	f.get("/api/instances/alpha-2")
	all := decodeReply[[]event.Instance](t, f.get("/api/instances?resources=true"))
	one := decodeReply[event.Instance](t, f.get("/api/instances/alpha-2?resources=true"))
	equal(t, "samples taken", asked, [][]int{{1, 2}, {2}})
	equal(t, "resources", []*event.Resources{all[0].Resources, all[1].Resources, one.Resources}, []*event.Resources{nil, {Processes: 4}, {Processes: 4}})
}

func TestBadParametersAre400AndNameTheCause(t *testing.T) {
	f := newFixture(Options{})
	for query, want := range map[string]string{
		"type=message,mesage": `type "mesage" is unknown`,
		"since=yesterday":     `since is "yesterday"`,
		"since=-1":            `since is "-1"`,
		"limit=-1":            `limit is "-1"`,
		"init=maybe":          `init is "maybe"`,
		"resources=please":    `resources is "please"`,
		"type=message;error":  "semicolon",

		"instance=" + strings.Repeat("a,", maxFilterValues+1): "more than 256 values",
	} {
		for _, route := range []string{"/ws", "/api/events", "/api/instances/x/events"} {
			reply := f.get(route+"?"+query, "Upgrade: websocket")
			equal(t, route+"?"+query, reply.Code, http.StatusBadRequest)
			contains(t, decodeReply[errorReply](t, reply).Error, want)
		}
	}
	contains(t, f.get("/api/events", "Last-Event-ID: x").Body.String(), "Last-Event-ID is")
}

func TestHealthAnswersAnyMethod(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		got := decodeReply[healthReply](t, newFixture(Options{Version: "1.2.3", Label: "demo"}).call(method, "/health"))
		equal(t, "has a timestamp", got.Timestamp > 0, true)
		got.Timestamp, got.Uptime = 0, 0
		equal(t, method, got, healthReply{Status: "ok", Service: "amp", Version: "1.2.3", PID: os.Getpid(), Label: "demo"})
	}
}

func TestPlainRequestsToWebSocketRoutesPointElsewhere(t *testing.T) {
	f := newFixture(Options{})
	for _, route := range f.Routes() {
		if route.Access == AccessLive {
			contains(t, f.get("/").Body.String(), strings.TrimSuffix(route.Path, ".json"))
		}
	}
	equal(t, "status of /ws", f.get("/ws").Code, http.StatusUpgradeRequired)
}

func TestDoctorListsTheFindings(t *testing.T) {
	want := []adapter.Finding{{Subject: "alpha", Problem: true, Message: "no folder"}}
	f := newFixture(Options{Diagnose: func(context.Context) []adapter.Finding { return want }})
	equal(t, "findings", decodeReply[doctorReply](t, f.get("/api/doctor")).Findings, want)
	contains(t, newFixture(Options{}).get("/api/doctor").Body.String(), `"findings": []`)
}
