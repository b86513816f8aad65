package hub_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/hub"
	"github.com/agent-monitor-proxy/amp/internal/fleet"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestNoMachinePassesForTheHub(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	laptop.prompt("a")
	f := laptop.forwarder(doorTo(t, team.receiver(nil)).url, "local", "full")
	keepRunning(t, f)
	status := awaitStatus(t, f, func(s forward.Status) bool { return s.Error != "" || s.Pending == 0 })
	if !strings.Contains(status.Error, "set forward.host") || status.Pending != 1 {
		t.Errorf("the status is %v", status)
	}
}

func TestAMachineThatLostItsHistoryDoublesAndErasesNothing(t *testing.T) {
	before, after, team := newNode(t), newNode(t), newNode(t)
	url := doorTo(t, team.receiver(nil)).url
	before.prompt("a", "b")
	before.sendAll(url, "full")
	after.prompt("b", "c")
	after.sendAll(url, "full")
	team.holds("laptop:a laptop:b laptop:c")
}

func TestPruningAMachineLeavesTheHubsCopy(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	url := doorTo(t, team.receiver(nil)).url
	laptop.prompt("a", "b")
	laptop.sendAll(url, "full")
	store, err := laptop.Store(t.Context())
	noError(t, err)
	_, err = store.Prune(t.Context(), history.PruneQuery{Before: time.Unix(11e8, 0)})
	noError(t, err)
	laptop.holds("")
	noError(t, laptop.Write(t.Context(), []event.Record{{Kind: event.KindPrompt, Session: event.Session{Agent: "agent", ID: "s"}, Text: "c", Start: time.Unix(12e8, 0)}}))
	laptop.sendAll(url, "full")
	team.holds("laptop:a laptop:b laptop:c")
}

func TestAModelCallWithNothingInItIsLeftOut(t *testing.T) {
	const body = `{"host":"h","machine":"m","stream":"s","through":{"change":1},"changes":[{"record":{"kind":"` + string(event.KindModelCall) + `"}}]}`
	answer := httptest.NewRecorder()
	newNode(t).receiver(nil)(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)))
	if !strings.Contains(answer.Body.String(), `"refused":1`) {
		t.Errorf("the answer is %s", answer.Body)
	}
}

type noAgents struct{}

func (noAgents) Snapshot() event.Snapshot               { return event.Snapshot{} }
func (noAgents) Instance(string) (event.Instance, bool) { return event.Instance{}, false }

func TestCopiesOfOneDataFolderShowSideBySide(t *testing.T) {
	team := fleet.New(fleet.Options{Local: noAgents{}, Bus: bus.New(), Store: newNode(t).Store})
	url := doorTo(t, hub.LiveRoutes(team, nil)[0].Handler).url
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	buses := map[string]*bus.Bus{"one": bus.New(), "two": bus.New()}
	for id, events := range buses {
		client, err := forward.NewClient(forward.ClientOptions{URLs: []string{url}})
		noError(t, err)
		live := forward.NewLive(forward.LiveOptions{
			Client: client, Bus: events,
			Sender: func(context.Context) (forward.Sender, error) { return forward.Sender{Host: "h", Machine: "m"}, nil },
			Snapshot: func() event.Snapshot {
				return event.Snapshot{Seq: events.Seq(), Instances: []event.Instance{{ID: id, State: event.Idle}}}
			},
		})
		running.Go(func() { _ = live.Run(t.Context()) })
	}
	// It must also stay so, with no copy of either left under an earlier id.
	for deadline, steady := time.Now().Add(time.Minute), 0; steady < 25; time.Sleep(20 * time.Millisecond) {
		for _, events := range buses {
			events.Publish(event.Event{Type: event.Completion{}.EventType(), Data: event.Completion{}})
		}
		noError(t, team.CatchUp(t.Context()))
		var shown []string
		for _, i := range team.Snapshot().Instances {
			id, _, _ := strings.Cut(i.ID, "@")
			shown = append(shown, id)
		}
		if slices.Sort(shown); slices.Equal(shown, []string{"one", "two"}) {
			steady++
		} else if steady > 0 || time.Now().After(deadline) {
			t.Fatalf("the hub shows %v", shown)
		}
	}
}
