package pi

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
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

func (a *pretend) PID() int                               { return a.pid }
func (a *pretend) SessionID() string                      { return fmt.Sprint("s", a.pid) }
func (a *pretend) Exit() error                            { a.machine.Kill(a.pid); return nil }
func (*pretend) AskPermission(string, event.Tokens) error { return errors.ErrUnsupported }
func (*pretend) Approve() error                           { return errors.ErrUnsupported }

func appendLine(path, line string) error { return adaptertest.Append(path, line+"\n") }

func now() string { return time.Now().Format(time.RFC3339Nano) }

func (a *pretend) write(format string, args ...any) error {
	a.lines++
	return appendLine(a.path, fmt.Sprintf(`{"type":"message","id":"%d-%d","timestamp":%q,"message":{%s}}`, a.pid, a.lines, now(), fmt.Sprintf(format, args...)))
}

func (a *pretend) answer(stop, block string, u event.Tokens) error {
	return a.write(`"role":"assistant","stopReason":%q,"content":[%s],"usage":{"input":%d,"output":%d,"cacheRead":%d,"cacheWrite":%d}`, stop, block, u.Input, u.Output, u.CacheRead, u.CacheWrite)
}

func (a *pretend) Prompt(text string) error { return a.write(`"role":"user","content":%q`, text) }
func (a *pretend) Interrupt() error         { return a.answer("aborted", "", event.Tokens{}) }

func (a *pretend) Reply(text string, u event.Tokens) error {
	return a.answer("stop", fmt.Sprintf(`{"type":"text","text":%q}`, text), u)
}

func (a *pretend) CallTool(command string, u event.Tokens) error {
	a.call++
	return a.answer("toolUse", fmt.Sprintf(`{"type":"toolCall","id":"c%d","name":"bash","arguments":{"command":%q}}`, a.call, command), u)
}

func (a *pretend) FinishTool(output string, code int) error {
	return a.write(`"role":"toolResult","toolCallId":"c%d","content":[{"type":"text","text":%q}],"isError":%t`, a.call, output, code != 0)
}

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New: func() adapter.AgentAdapter { return New(Options{}) },
		Start: func(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
			a := &pretend{machine: m, project: project, pid: m.Spawn(adapter.Process{Name: "pi", Args: []string{"pi", ""}}, project).PID}
			a.path = filepath.Join(home(m.Host()), "sessions", "-"+strings.ReplaceAll(project, "/", "-")+"--", "t_"+a.SessionID()+".jsonl")
			return a, appendLine(a.path, fmt.Sprintf(`{"type":"session","id":%q,"timestamp":%q,"cwd":%q}`, a.SessionID(), now(), a.project))
		},
	})
}

func TestRecordingsGiveTheirTruth(t *testing.T) {
	adaptertest.Recordings(t, "../../../shared/agents/"+Type+"/cases", func(t *testing.T, home string, want adaptertest.Tally) {
		want.Reasoning = 0 // The recorded release gives no figure for it.
		if got := adaptertest.Totals(t, New(Options{}), home); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
