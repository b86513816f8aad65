package qwencode

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

type pretend struct {
	machine          *adaptertest.Machine
	pid, lines, call int
	project, path    string
}

func (a *pretend) PID() int          { return a.pid }
func (a *pretend) SessionID() string { return fmt.Sprint("s", a.pid) }
func (a *pretend) Exit() error       { a.machine.Kill(a.pid); return nil }

func appendLine(path, line string) error { return adaptertest.Append(path, line+"\n") }

func now() string { return time.Now().Format(time.RFC3339Nano) }

func (a *pretend) write(kind, format string, args ...any) error {
	a.lines++
	return appendLine(a.path, fmt.Sprintf(`{"uuid":"%d-%d","sessionId":%q,"timestamp":%q,"cwd":%q,"type":%q,%s}`, a.pid, a.lines, a.SessionID(), now(), a.project, kind, fmt.Sprintf(format, args...)))
}

func (a *pretend) answer(part string, u event.Tokens) error {
	return errors.Join(
		a.write("system", `"subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.api_response","input_token_count":%d,"cached_content_token_count":%d,"output_token_count":%d}}`, u.Prompt(), u.CacheRead, u.Output),
		a.write("assistant", `"message":{"parts":[%s]}`, part))
}

func (a *pretend) Prompt(text string) error {
	return a.write("user", `"message":{"parts":[{"text":%q}]}`, text)
}
func (a *pretend) Interrupt() error { return a.write("assistant", `"message":{"parts":[]}`) }
func (a *pretend) Reply(text string, u event.Tokens) error {
	return a.answer(fmt.Sprintf(`{"text":%q}`, text), u)
}
func (a *pretend) AskPermission(command string, u event.Tokens) error { return a.CallTool(command, u) }
func (*pretend) Approve() error                                       { return nil }

func (a *pretend) CallTool(command string, u event.Tokens) error {
	a.call++
	return a.answer(fmt.Sprintf(`{"functionCall":{"id":"c%d","name":"run_shell_command","args":{"command":%q}}}`, a.call, command), u)
}

func (a *pretend) FinishTool(output string, code int) error {
	return a.write("tool_result", `"message":{"parts":[{"functionResponse":{"id":"c%d","name":"run_shell_command","response":{"output":%q}}}]}`, a.call, fmt.Sprint(output, "\nExit Code: ", code))
}

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:   func() adapter.AgentAdapter { return New(Options{}) },
		Usage: event.Tokens{Input: 100, CacheRead: 30, Output: 7},
		Start: func(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
			p := m.Spawn(adapter.Process{Name: "node", Args: []string{"node", "/lib/qwen-code/cli.js"}}, project)
			a := &pretend{machine: m, project: project, pid: p.PID}
			a.path = filepath.Join(new(agent).chats(m.Host(), project)[0], a.SessionID()+".jsonl")
			return a, appendLine(filepath.Join(home(m.Host()), "sessions", fmt.Sprint(p.PID, ".json")),
				fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"procStart":"boot:%d","startedAt":%d}`, a.SessionID(), project, p.StartTicks, time.Now().UnixMilli()))
		},
	})
}

func TestRecordingsGiveTheirTruth(t *testing.T) {
	adaptertest.Recordings(t, "../../../shared/agents/"+Type+"/cases", func(t *testing.T, home string, want adaptertest.Tally) {
		if got := adaptertest.Totals(t, New(Options{}), home); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
