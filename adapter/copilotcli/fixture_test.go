package copilotcli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A pretend is one process of Copilot CLI with one session.
type pretend struct {
	machine      *adaptertest.Machine
	pid          int
	folder, tool string
}

func spawn(m *adaptertest.Machine, project string) adapter.Process {
	launcher := m.Spawn(adapter.Process{Name: "MainThread", Args: []string{"node", "/usr/bin/copilot"}}, project)
	return m.Spawn(adapter.Process{PPID: launcher.PID, Name: "MainThread", Args: []string{"/lib/@github/copilot-linux-x64/copilot"}}, project)
}

func lockPath(home, session string, pid int) string {
	return filepath.Join(home, ".copilot", sessionsName, session, fmt.Sprintf("inuse.%d.lock", pid))
}

func start(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
	pid := spawn(m, project).PID
	lock := lockPath(m.Host().Home, rand.Text(), pid)
	a := &pretend{machine: m, pid: pid, folder: filepath.Dir(lock)}
	return a, errors.Join(adaptertest.Append(lock, ""), a.write("session.start", `{"context":{"cwd":%q}}`, project))
}

func eventLine(kind, subagent, data string, at time.Time) string {
	return fmt.Sprintf(`{"type":%q,"data":%s,"agentId":%q,"id":%q,"timestamp":%q}`+"\n", kind, data, subagent, rand.Text(), at.Format(time.RFC3339Nano))
}

func (a *pretend) write(kind, format string, args ...any) error {
	return adaptertest.Append(filepath.Join(a.folder, eventsName), eventLine(kind, "", fmt.Sprintf(format, args...), time.Now()))
}

func (a *pretend) PID() int          { return a.pid }
func (a *pretend) SessionID() string { return filepath.Base(a.folder) }

func (a *pretend) Prompt(text string) error {
	return errors.Join(a.write("user.message", `{"content":%q}`, text), a.write("assistant.turn_start", `{}`))
}

func (a *pretend) respond(text, requests string, used event.Tokens) error {
	id := rand.Text()
	return errors.Join(
		a.write("session.usage_record", `{"usage":{"model":"m","apiCallId":%q,"inputTokens":%d,"cacheReadTokens":%d,"cacheWriteTokens":%d,"outputTokens":%d}}`,
			id, used.Prompt(), used.CacheRead, used.CacheWrite, used.Output),
		a.write("assistant.message", `{"apiCallId":%q,"content":%q,"toolRequests":[%s]}`, id, text, requests),
	)
}

func (a *pretend) CallTool(command string, used event.Tokens) error {
	a.tool = rand.Text()
	return errors.Join(
		a.respond("", fmt.Sprintf(`{"toolCallId":%q,"name":"bash","arguments":{"command":%q}}`, a.tool, command), used),
		a.write("tool.execution_start", `{"toolCallId":%q,"toolName":"bash","arguments":{"command":%q}}`, a.tool, command),
	)
}

func (a *pretend) AskPermission(command string, used event.Tokens) error {
	return errors.Join(a.CallTool(command, used), a.write("permission.requested", `{"requestId":"r","permissionRequest":{"toolCallId":%q}}`, a.tool))
}

func (a *pretend) Approve() error {
	return a.write("permission.completed", `{"requestId":"r","toolCallId":%q,"result":{"kind":"approved"}}`, a.tool)
}

func (a *pretend) FinishTool(output string, exitCode int) error {
	return errors.Join(
		a.write("tool.execution_complete", `{"toolCallId":%q,"success":true,"shellExecution":{"exitCode":%d},"result":{"content":%q}}`, a.tool, exitCode, output),
		a.write("assistant.turn_end", `{}`), a.write("assistant.turn_start", `{}`),
	)
}

func (a *pretend) Reply(text string, used event.Tokens) error {
	return errors.Join(a.respond(text, "", used), a.write("assistant.turn_end", `{}`))
}

func (a *pretend) Interrupt() error {
	return errors.Join(a.write("assistant.turn_end", `{}`), a.write("abort", `{}`))
}

func (a *pretend) Exit() error {
	defer a.machine.Kill(a.pid)
	return errors.Join(a.write("session.shutdown", `{}`), os.Remove(lockPath(a.machine.Host().Home, a.SessionID(), a.pid)))
}
