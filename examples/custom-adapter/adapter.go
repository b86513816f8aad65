package main

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// robin watches Robin, a made-up agent. Its process is named "robin", and
// appends one entry to ~/.robin/<pid>.jsonl for each thing that it does.
type robin struct {
	changes tail.Notifier
}

func (*robin) Identity() adapter.Identity { return adapter.Identity{Type: "robin", Name: "Robin"} }

func (*robin) Discover(_ context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	var found []adapter.Descriptor
	for _, process := range host.Processes.Named("robin") {
		project, _ := host.Processes.Cwd(process.PID) // an instance is worth showing without it
		found = append(found, adapter.Descriptor{
			PID: process.PID, StartedAt: process.StartedAt, Project: project, WatchPath: logPath(host, process.PID),
		})
	}
	return found, nil
}

func logPath(host adapter.Host, pid int) string {
	return filepath.Join(host.Home, ".robin", strconv.Itoa(pid)+".jsonl")
}

func (r *robin) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	watch := r.changes.Watch(d.WatchPath)
	defer watch.Close()
	log := tail.NewLog(d.WatchPath, func() tail.Parser { return new(parser) })
	if err := log.Read(out); err != nil {
		return err
	}
	out.CaughtUp()
	for {
		select {
		case <-ctx.Done():
			return log.Read(out) // what the agent wrote just before it exited
		case <-watch.C:
			if err := log.Read(out); err != nil {
				return err
			}
		}
	}
}

// An entry is one line of Robin's log.
type entry struct {
	Type    string    `json:"type"`
	ID      string    `json:"id"`
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text,omitempty"`
	Exit    int       `json:"exit,omitempty"`
	// Tokens is on the entries that the model wrote.
	Tokens *event.Tokens `json:"tokens,omitempty"`
}

// A parser reports facts. amp works out the states and events from them.
type parser struct {
	Session string
}

func (p *parser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	var e entry
	if json.Unmarshal(line, &e) != nil {
		return records, errors.New("not a log entry") // an error must not quote the line
	}
	add := func(r event.Record) {
		r.ID, r.Session.ID, r.Source = e.ID, e.Session, event.SourceFile
		if r.End.IsZero() {
			r.Start = e.Time
		}
		records = append(records, r)
	}
	if e.Session != p.Session {
		p.Session = e.Session
		add(event.Record{Kind: event.KindSession, Info: &event.SessionInfo{}})
	}
	if e.Tokens != nil {
		add(event.Record{Kind: event.KindModelCall, Call: &event.ModelCall{Model: "robin-1", Tokens: e.Tokens}})
	}
	switch e.Type {
	case "prompt":
		add(event.Record{Kind: event.KindPrompt, Text: e.Text})
	case "run":
		add(event.Record{Kind: event.KindToolCall, Name: "shell", Tool: &event.ToolUse{Input: e.Text, Summary: e.Text}})
	case "ran": // has the id of its "run", so amp merges the two
		outcome := event.Succeeded
		if e.Exit != 0 {
			outcome = event.Failed
		}
		add(event.Record{Kind: event.KindToolCall, End: e.Time, Outcome: outcome, Tool: &event.ToolUse{Output: e.Text, ExitCode: &e.Exit}})
	case "reply":
		add(event.Record{Kind: event.KindReply, Text: e.Text})
		add(event.Record{Kind: event.KindTurnEnd, Outcome: event.Succeeded})
	}
	return records, nil
}
