package adaptertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// toy is a correct adapter for an agent that logs records as they are, and
// names its session in the first line only.
type toy struct{ notifier tail.Notifier }

func (*toy) Identity() adapter.Identity { return adapter.Identity{Type: "toy", Name: "Toy"} }

func (*toy) Discover(_ context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	var found []adapter.Descriptor
	for _, p := range host.Processes.Named("toy") {
		project, _ := host.Processes.Cwd(p.PID)
		found = append(found, adapter.Descriptor{PID: p.PID, StartedAt: p.StartedAt, Project: project, WatchPath: toyLog(host, p.PID)})
	}
	return found, nil
}

func (a *toy) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	watch := a.notifier.Watch(d.WatchPath)
	defer watch.Close()
	log := tail.NewLog(d.WatchPath, newToyParser)
	if err := log.Read(out); err != nil {
		return err
	}
	out.CaughtUp()
	for {
		select {
		case <-ctx.Done():
			return log.Read(out)
		case <-watch.C:
			if err := log.Read(out); err != nil {
				return err
			}
		}
	}
}

func (*toy) Transcripts(_ context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	return tail.Walk(host.Home, func(path string) bool { return filepath.Ext(path) == ".jsonl" })
}

func (*toy) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.Import(ctx, path, checkpoint, newToyParser, out)
}

func (*toy) ReadUsage(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.ImportUsage(ctx, path, checkpoint, newToyParser, out)
}

func toyLog(host adapter.Host, pid int) string {
	return filepath.Join(host.Home, strconv.Itoa(pid)+".jsonl")
}

type toyParser struct{ Session event.Session }

func newToyParser() tail.Parser { return &toyParser{} }

func (p *toyParser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	record := event.Record{Session: p.Session}
	err := json.Unmarshal(line, &record)
	p.Session = record.Session
	return append(records, record), err
}

type toyAgent struct {
	machine *Machine
	pid     int
	lines   int
	tool    string
}

func startToy(m *Machine, project string) (Agent, error) {
	a := &toyAgent{machine: m, pid: m.Spawn(adapter.Process{Name: "toy"}, project).PID}
	return a, errors.Join(
		os.WriteFile(toyLog(m.Host(), a.pid), nil, 0o600),
		a.write(event.Record{Kind: event.KindSession, Session: event.Session{ID: a.SessionID()}, Info: &event.SessionInfo{}}))
}

func (a *toyAgent) write(records ...event.Record) error {
	var text string
	for _, r := range records {
		a.lines++
		if r.ID == "" && r.Kind != event.KindSession && r.Kind != event.KindStatus {
			r.ID = fmt.Sprint(a.pid, "-", a.lines)
		}
		r.Start = time.Now()
		text += show(r) + "\n"
	}
	return appendTo(toyLog(a.machine.Host(), a.pid), []byte(text))
}

func modelCall(used event.Tokens) event.Record {
	return event.Record{Kind: event.KindModelCall, Call: &event.ModelCall{Tokens: &used}}
}

func (a *toyAgent) PID() int          { return a.pid }
func (a *toyAgent) SessionID() string { return fmt.Sprint("session-", a.pid) }
func (a *toyAgent) Approve() error    { return nil }

func (a *toyAgent) Prompt(text string) error {
	return a.write(event.Record{Kind: event.KindPrompt, Text: text})
}

func (a *toyAgent) CallTool(command string, used event.Tokens) error {
	a.tool = fmt.Sprint("tool-", a.lines)
	return a.write(modelCall(used), event.Record{Kind: event.KindToolCall, ID: a.tool, Name: "shell", Tool: &event.ToolUse{Input: command}})
}

func (a *toyAgent) AskPermission(command string, used event.Tokens) error {
	waiting := &event.Status{State: event.Waiting, Reason: event.ReasonPermission}
	return errors.Join(a.CallTool(command, used), a.write(event.Record{Kind: event.KindStatus, Status: waiting}))
}

func (a *toyAgent) FinishTool(output string, exitCode int) error {
	result := event.Record{Kind: event.KindToolCall, ID: a.tool, Outcome: event.Succeeded, Tool: &event.ToolUse{Output: output}}
	if exitCode != 0 {
		result.Outcome = event.Failed
	}
	return a.write(result)
}

func (a *toyAgent) Reply(text string, used event.Tokens) error {
	return a.write(modelCall(used), event.Record{Kind: event.KindReply, Text: text}, event.Record{Kind: event.KindTurnEnd, Outcome: event.Succeeded})
}

func (a *toyAgent) Interrupt() error {
	return a.write(event.Record{Kind: event.KindTurnEnd, Outcome: event.Interrupted})
}

func (a *toyAgent) Exit() error {
	a.machine.Kill(a.pid)
	return nil
}

func (*toy) ParserVersion() int { return 1 }
