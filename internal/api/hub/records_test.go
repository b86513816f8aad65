package hub_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/hub"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A node is one amp's history, as a machine or as a hub.
type node struct {
	*keeper.Keeper
	t   *testing.T
	dir string
}

func nodeIn(t *testing.T, dir string) node {
	prices, err := price.Load(price.Options{})
	noError(t, err)
	n := node{keeper.New(keeper.Options{Dir: dir, Prices: prices}), t, dir}
	t.Cleanup(func() { noError(t, n.Close()) })
	return n
}

func newNode(t *testing.T) node { return nodeIn(t, t.TempDir()) }

// backUp closes the node, and returns it reopened with a copy.
func (n node) backUp() (reopened, backup node) {
	noError(n.t, n.Close())
	dir := n.t.TempDir()
	noError(n.t, os.CopyFS(dir, os.DirFS(n.dir)))
	return nodeIn(n.t, n.dir), nodeIn(n.t, dir)
}

func (n node) prompt(texts ...string) {
	var records []event.Record
	for _, text := range texts {
		records = append(records, event.Record{Kind: event.KindPrompt, Session: event.Session{Agent: "agent", ID: "s"}, Text: text, Start: time.Unix(1e9, 0)})
	}
	noError(n.t, n.Write(n.t.Context(), records))
}

// holds waits until the node's records, each as host:text, are those.
func (n node) holds(want string) {
	n.t.Helper()
	var got []string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		store, err := n.Store(n.t.Context())
		noError(n.t, err)
		changes, err := store.Changes(n.t.Context(), history.Position{}, 100, 1<<30)
		noError(n.t, err)
		got = nil
		for _, c := range changes {
			got = append(got, c.Record.Session.Host+":"+c.Record.Text)
		}
		if strings.Join(got, " ") == want {
			return
		}
	}
	n.t.Fatalf("the history holds %.200q, want %q", got, want)
}

func (n node) receiver(onward *forward.Forwarder) http.HandlerFunc {
	return hub.RecordRoutes(hub.RecordOptions{Keeper: n.Keeper, Forwarder: onward, Privacy: "full"})[0].Handler
}

func (n node) forwarder(url, host, text string) *forward.Forwarder {
	f, err := forward.New(forward.Options{ClientOptions: forward.ClientOptions{URLs: []string{url}}, Host: host, Text: text, Store: n.Store, Current: n.Store})
	noError(n.t, err)
	return f
}

// sendAll runs a new forwarder until the hub has everything.
func (n node) sendAll(url, text string) forward.Status {
	f := n.forwarder(url, "laptop", text)
	ctx, stop := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = f.Run(ctx) })
	status := awaitStatus(n.t, f, func(s forward.Status) bool { return s.HeardAt != 0 && s.Pending == 0 })
	stop()
	running.Wait()
	return status
}

func keepRunning(t *testing.T, f *forward.Forwarder) {
	var running sync.WaitGroup
	running.Go(func() { _ = f.Run(t.Context()) })
	t.Cleanup(running.Wait)
}

func awaitStatus(t *testing.T, f *forward.Forwarder, holds func(forward.Status) bool) forward.Status {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		status, err := f.Status(t.Context())
		if noError(t, err); holds(status) {
			return status
		} else if time.Now().After(deadline) {
			t.Fatalf("the status stays %v", status)
		}
	}
}

// A door is an address whose handler can be replaced. It counts the changes that pass.
type door struct {
	url     string
	handler atomic.Value
	changes atomic.Int64
}

func doorTo(t *testing.T, handler http.HandlerFunc) *door {
	d := &door{}
	d.handler.Store(handler)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unpacked, _ := gzip.NewReader(r.Body)
		body, _ := io.ReadAll(unpacked)
		d.changes.Add(int64(bytes.Count(body, []byte(`"record":`))))
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Header.Del("Content-Encoding")
		d.handler.Load().(http.HandlerFunc)(w, r)
	}))
	t.Cleanup(s.Close)
	d.url = s.URL
	return d
}

func TestAnOutageAndALostAnswerLoseAndDoubleNothing(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	d := doorTo(t, team.receiver(nil))
	f := laptop.forwarder(d.url, "laptop", "full")
	keepRunning(t, f)
	laptop.prompt("a")
	awaitStatus(t, f, func(s forward.Status) bool { return s.Pending == 0 })

	d.handler.Store(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		team.receiver(nil)(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	}))
	laptop.prompt("b")
	awaitStatus(t, f, func(s forward.Status) bool { return strings.Contains(s.Error, "502") && s.Pending == 1 })
	laptop.prompt("c")
	if found := f.Diagnose(t.Context())[0]; !found.Problem || !strings.Contains(found.Message, "2 records to send") {
		t.Errorf("doctor says %+v", found)
	}
	d.handler.Store(team.receiver(nil))
	team.holds("laptop:a laptop:b laptop:c")
	awaitStatus(t, f, func(s forward.Status) bool { return s.Error == "" && s.Pending == 0 })
	if sent := d.changes.Load(); sent != 3 {
		t.Errorf("%d changes were sent", sent)
	}
}

func TestARestartSendsOnlyWhatIsNew(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	d := doorTo(t, team.receiver(nil))
	for _, text := range []string{"a", "b", "c"} {
		laptop.prompt(text)
		laptop.sendAll(d.url, "full")
	}
	if team.holds("laptop:a laptop:b laptop:c"); d.changes.Load() != 3 {
		t.Errorf("%d changes were sent", d.changes.Load())
	}
}

func TestAHubThatIsRestoredOrReplacedGetsWhatItLacks(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	d := doorTo(t, team.receiver(nil))
	f := laptop.forwarder(d.url, "laptop", "full")
	keepRunning(t, f)
	laptop.prompt("a")
	awaitStatus(t, f, func(s forward.Status) bool { return s.Pending == 0 })
	team, backup := team.backUp()
	want := "laptop:a"
	for i, next := range []node{team, backup, newNode(t)} {
		d.handler.Store(next.receiver(nil))
		laptop.prompt(fmt.Sprint(i))
		want += fmt.Sprint(" laptop:", i)
		next.holds(want)
	}
}

func TestAMachineRestoredFromABackupSkipsNothing(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	d := doorTo(t, team.receiver(nil))
	laptop.prompt("a")
	laptop.sendAll(d.url, "full")
	laptop, backup := laptop.backUp()
	laptop.prompt("b")
	laptop.sendAll(d.url, "full")
	backup.prompt("c") // under the change number that b had
	backup.sendAll(d.url, "full")
	team.holds("laptop:a laptop:b laptop:c")
}

func TestAChangeOfForwardTextReplacesWhatTheHubHas(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	d := doorTo(t, team.receiver(nil))
	laptop.prompt("a", "b")
	for _, step := range [][2]string{{"none", "laptop: laptop:"}, {"full", "laptop:a laptop:b"}, {"none", "laptop: laptop:"}} {
		laptop.sendAll(d.url, step[0])
		team.holds(step[1])
	}
}

func TestARecordThatIsRefusedOrTooLargeBlocksNoOther(t *testing.T) {
	laptop, team := newNode(t), newNode(t)
	d := doorTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 2000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		team.receiver(nil)(w, r)
	})
	laptop.prompt("a", strings.Repeat("long ", 1000), "b")
	noError(t, laptop.Write(t.Context(), []event.Record{{Kind: "of_a_later_version", ID: "x"}}))
	laptop.prompt("c")
	status := laptop.sendAll(d.url, "full")
	if team.holds("laptop:a laptop: laptop:b laptop:c"); status.Refused != 2 || !strings.Contains(status.Reason, "of_a_later_version") {
		t.Errorf("the status is %#v", status)
	}
}

func TestAHubForwardsOnButNotInACircle(t *testing.T) {
	laptop, team, company := newNode(t), newNode(t), newNode(t)
	onward := team.forwarder(doorTo(t, company.receiver(nil)).url, "team", "full")
	teamDoor := doorTo(t, team.receiver(onward))
	keepRunning(t, onward)
	laptop.prompt("a")
	laptop.sendAll(teamDoor.url, "full")
	team.prompt("b")
	company.holds("laptop:a team:b")

	for _, sender := range []node{company, team} {
		f := sender.forwarder(teamDoor.url, "circle", "full")
		keepRunning(t, f)
		awaitStatus(t, f, func(s forward.Status) bool { return s.Error == forward.ErrLoop.Error() })
	}
	team.holds("laptop:a :b")
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	team := newNode(t)
	const head = `{"host":"h","machine":"m","stream":"s","through":{"change":1},"changes":[`
	for _, c := range []struct {
		body   string
		status int
		cause  string
	}{
		{"", 400, "JSON"},
		{`{"host":"a\nb","machine":"m","stream":"s"}`, 400, "printable"},
		{`{"host":"h","machine":"m","stream":"s","changes":[{}]}`, 400, "later than after"},
		{head + strings.Repeat("{},", forward.MaxChanges) + "{}]}", 413, "1000 changes"},
		{strings.Repeat(" ", forward.MaxBody+1), 413, "over the limit"},
		{head + `{"record":{"kind":"prompt"}},7,{"key":"1","record":{"kind":"prompt","text":"ok","session":{"tenant":"other"}}}]}`, 200, `"refused":2`},
	} {
		w := httptest.NewRecorder()
		team.receiver(nil)(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, forward.RecordsPath, strings.NewReader(c.body)))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.cause) || !json.Valid(w.Body.Bytes()) {
			t.Errorf("%.60q gets %d %s", c.body, w.Code, w.Body)
		}
	}
	team.holds("h:ok")
	store, err := team.Store(t.Context())
	noError(t, err)
	stored, err := store.Changes(t.Context(), history.Position{}, 1, 1)
	if noError(t, err); stored[0].Record.Session.Tenant != "" {
		t.Errorf("the sender chose its project: %+v", stored)
	}
}
