package adaptertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A recorder is the sink of one call of Watch.
type recorder struct {
	rig    *rig
	cancel context.CancelFunc
	// gate holds Emit up while the check has it locked.
	gate sync.RWMutex

	mu       sync.Mutex
	session  event.Session
	records  []event.Record
	returned bool
}

func (r *rig) watch(agent Agent) *recorder {
	r.Helper()
	d := r.describe(agent)
	ctx, cancel := context.WithCancel(r.Context())
	out := &recorder{rig: r, cancel: cancel, session: event.Session{ID: d.SessionID}}
	r.stops = append(r.stops, func() { out.stop() })
	go func(a adapter.AgentAdapter) {
		if err := a.Watch(ctx, d, out); err != nil || ctx.Err() == nil {
			r.Errorf("Watch returned %v, want nil, and only once it is cancelled", err)
		}
		out.mu.Lock()
		defer out.mu.Unlock()
		out.returned = true
	}(r.adapter)
	return out
}

func (c *recorder) Emit(records ...event.Record) {
	c.gate.RLock()
	defer c.gate.RUnlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mustBeOpen()
	for _, record := range records {
		if record.Session.ID == "" {
			record.Session = c.session
		} else if record.Kind == event.KindSession && !record.Copied {
			c.session = record.Session
		}
		c.records = append(c.records, record)
	}
}

func (c *recorder) CaughtUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mustBeOpen()
	if Count(c.records).UserPrompts == 0 {
		c.rig.Errorf("CaughtUp came before the prompt that was already there")
	}
}

func (c *recorder) Skip(path string, err error) {
	c.rig.Errorf("Watch skipped part of %s: %v", path, err)
}

func (c *recorder) mustBeOpen() {
	if c.returned {
		c.rig.Errorf("the sink was used after Watch had returned")
	}
}

func (c *recorder) awaitTally(want Tally) {
	c.rig.Helper()
	c.rig.await(func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if got := Count(c.records); got != want {
			return fmt.Errorf("the records add up to %+v, want %+v", got, want)
		}
		return nil
	})
}

// stop cancels Watch, and returns all that it emitted.
func (c *recorder) stop() (records []event.Record) {
	c.rig.Helper()
	c.cancel()
	c.rig.await(func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.returned {
			return errors.New("Watch was cancelled, and has not returned")
		}
		records = slices.Clone(c.records)
		return nil
	})
	return records
}

// watchTurn plays a turn under Watch, and returns its records.
func (r *rig) watchTurn() (Agent, []event.Record) {
	r.Helper()
	agent := r.start()
	out := r.watch(agent)
	out.awaitTally(Tally{UserPrompts: 1})
	want := r.finishTurn(agent, nil)
	out.awaitTally(want)
	records := out.stop()
	out.awaitTally(want)
	return agent, records
}

func checkRecords(r *rig) {
	began := time.Now()
	agent, records := r.watchTurn()
	for _, record := range records {
		if err := cmp.Or(checkShape(record), checkTimes(record, began)); err != nil {
			r.Errorf("%v: %s", err, show(record))
		}
		if record.Session.ID != agent.SessionID() {
			r.Errorf("the session is not %q: %s", agent.SessionID(), show(record))
		}
	}
	for kind, text := range map[event.Kind]string{event.KindPrompt: promptText, event.KindReply: replyText} {
		if !slices.ContainsFunc(records, func(r event.Record) bool { return r.Kind == kind && r.Text == text }) {
			r.Errorf("no %s record has the text %q", kind, text)
		}
	}
}

func checkShape(r event.Record) error {
	_, hasRequestID := r.RequestKey()
	var complete bool
	switch r.Kind {
	case event.KindSession:
		complete = r.Info != nil || r.Session.ID != ""
	case event.KindPrompt, event.KindReply:
		complete = r.ID != ""
	case event.KindModelCall:
		complete = r.Call != nil && (r.ID != "" || hasRequestID)
	case event.KindToolCall:
		complete = r.ID != "" && (r.Name != "" || r.Outcome != "" || r.Tool != nil)
	case event.KindTurnEnd:
		complete = r.ID != "" && r.Outcome != ""
	case event.KindStatus:
		complete = r.Status != nil && slices.Contains([]event.State{"", event.Thinking, event.Waiting, event.Idle}, r.Status.State)
	case event.KindQuota:
		complete = r.Quota != nil
	case event.KindNote:
		complete = r.Name != ""
	default:
		return errors.New("the kind is unknown")
	}
	if !complete {
		return errors.New("the record lacks an id or a field that its kind needs")
	}
	return nil
}

// checkTimes allows for agents that stamp in whole seconds.
func checkTimes(r event.Record, began time.Time) error {
	switch {
	case r.Kind == event.KindSession:
	case r.Time().Before(began.Add(-time.Second)) || r.Time().After(time.Now().Add(time.Second)):
		return errors.New("the time is not when the fact happened")
	case !r.End.IsZero() && r.End.Before(r.Start):
		return errors.New("the fact ends before it starts")
	}
	return nil
}

// checkDrain has an agent write its last words and exit while Watch is held
// up. It does so many times, since a Watch that merely selects between a
// change and its context passes half of the time.
func checkDrain(r *rig) {
	for range 8 {
		agent := r.start()
		out := r.watch(agent)
		out.awaitTally(Tally{UserPrompts: 1})
		want := func() Tally {
			out.gate.Lock()
			defer out.gate.Unlock()
			defer out.cancel()
			want := r.finishTurn(agent, nil)
			r.step(agent.Exit())
			return want
		}()
		if got := Count(out.stop()); got != want {
			r.Fatalf("when Watch returned its records added up to %+v, want %+v", got, want)
		}
	}
}

func checkFilesUnchanged(r *rig) {
	agent, want := r.playTurn()
	before := r.homeFiles()
	out := r.watch(agent)
	out.awaitTally(want)
	out.stop()
	r.askOptionalQuestions()
	if archive, ok := r.adapter.(adapter.Archive); ok {
		Records(r, archive, r.host.Home)
	}
	for path, now := range r.homeFiles() {
		if before[path] != now {
			r.Errorf("the adapter wrote %s", path)
		}
		delete(before, path)
	}
	for path := range before {
		r.Errorf("the adapter removed %s", path)
	}
}
