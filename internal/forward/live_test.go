package forward_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
	"github.com/agent-monitor-proxy/amp/internal/forward"
)

func TestLiveReplacesAnEarlierRunRepeatsWhatFailedAndSaysFarewell(t *testing.T) {
	reports, answers := make(chan fleet.Report), make(chan func(http.ResponseWriter, fleet.Report))
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var report fleet.Report
		body, err := gzip.NewReader(r.Body)
		if err == nil {
			err = json.NewDecoder(body).Decode(&report)
		}
		if err != nil {
			t.Error(err)
		}
		reports <- report
		(<-answers)(w, report)
	}))
	defer hub.Close()
	client, err := forward.NewClient(forward.ClientOptions{URLs: []string{hub.URL}})
	if err != nil {
		t.Fatal(err)
	}
	events := bus.New()
	live := forward.NewLive(forward.LiveOptions{
		Client: client, Bus: events,
		Sender: func(context.Context) (forward.Sender, error) { return forward.Sender{Host: "alice", Machine: "m"}, nil },
		Snapshot: func() event.Snapshot {
			return event.Snapshot{Seq: events.Seq(), Instances: []event.Instance{{ID: "own"}}}
		},
	})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error)
	go func() { done <- live.Run(ctx) }()

	accept := func(w http.ResponseWriter, r fleet.Report) { fmt.Fprintf(w, `{"run": %q}`, r.Run) }
	refuse := func(status int) func(http.ResponseWriter, fleet.Report) {
		return func(w http.ResponseWriter, _ fleet.Report) { w.WriteHeader(status) }
	}
	say := func() {
		for _, id := range []string{"own", "remote"} {
			events.Publish(event.Event{InstanceID: id, Data: event.Message{}})
		}
	}
	for n, step := range []struct {
		want      string
		meanwhile func()
		answer    func(http.ResponseWriter, fleet.Report)
	}{
		{`"" 0 false`, func() {}, func(w http.ResponseWriter, _ fleet.Report) { fmt.Fprint(w, `{"run": "earlier"}`) }},
		{`"earlier" 0 false`, say, accept},
		{`"" 1 false`, say, refuse(http.StatusServiceUnavailable)},
		{`"" 2 false`, func() {}, refuse(http.StatusRequestEntityTooLarge)},
		{`"" 0 false`, stop, accept},
		{`"" 0 true`, func() {}, accept},
	} {
		r := <-reports
		if got := fmt.Sprintf("%q %d %t", r.Replaces, len(r.Events), r.Leaving); got != step.want {
			t.Errorf("report %d: replaces, events and leaving are %s, want %s", n, got, step.want)
		}
		step.meanwhile()
		answers <- step.answer
	}
	if err := <-done; err != nil {
		t.Error(err)
	}
}
