// Package codexsim plays an invented Codex session on a pretend machine, in
// the files and format of the real one. It is a TUI that hosts its own thread.
package codexsim

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

const (
	version       = "0.177.3"
	model         = "gpt-5.5"
	contextWindow = 258400
)

type object = map[string]any

// A line is a rollout's line before it has its time and ordinal.
type line struct {
	kind    string
	payload object
}

type agent struct {
	machine *sim.Machine
	pid     int
	project string
	thread  string
	lock    string
	rollout string

	ordinal int
	turn    string
	call    string
	command string
	child   int
}

// Start launches a Codex in project. Like the real one, it holds its thread's
// lock at once and writes no rollout until the first prompt.
func Start(m *sim.Machine, project string) (sim.Agent, error) {
	process := m.Spawn(adapter.Process{Name: "codex", Args: []string{"codex", "--no-daemon"}}, project)
	root, thread, now := filepath.Join(m.Host().Home, ".codex"), newID(), time.Now()
	a := &agent{
		machine: m, pid: process.PID, project: project, thread: thread,
		lock: filepath.Join(root, "thread-writer-locks", thread+".lock"),
		rollout: filepath.Join(root, "sessions", now.Format("2006/01/02"),
			"rollout-"+now.Format("2006-01-02T15-04-05")+"-"+thread+".jsonl"),
	}
	m.SetOpenFiles(a.pid, a.lock)
	if err := appendTo(a.lock, nil); err != nil {
		m.Kill(a.pid)
		return nil, fmt.Errorf("start Codex: %w", err)
	}
	return a, nil
}

func (a *agent) PID() int          { return a.pid }
func (a *agent) SessionID() string { return a.thread }

func (a *agent) Prompt(text string) error {
	var lines []line
	if a.ordinal == 0 {
		a.machine.SetOpenFiles(a.pid, a.lock, a.rollout)
		lines = append(lines, line{"session_meta", object{
			"id": a.thread, "session_id": a.thread, "cwd": a.project, "cli_version": version,
			"originator": "codex-tui", "source": "cli", "thread_source": "user",
			"model_provider": "openai", "history_mode": "paginated", "git": object{"branch": "main"},
		}})
	}
	a.turn = newID()
	return a.write(append(lines,
		line{"event_msg", object{"type": "task_started", "turn_id": a.turn, "model_context_window": contextWindow}},
		line{"turn_context", object{"turn_id": a.turn, "cwd": a.project, "model": model, "approval_policy": "on-request"}},
		a.item(object{"type": "UserMessage", "id": newID(), "content": []object{{"type": "text", "text": text}}}),
	)...)
}

func (a *agent) CallTool(command string, used event.Tokens) error {
	return a.callTool(command, object{"cmd": command}, used)
}

func (a *agent) AskPermission(command string, used event.Tokens) error {
	return a.callTool(command, object{"cmd": command, "sandbox_permissions": "require_escalated"}, used)
}

func (a *agent) callTool(command string, arguments object, used event.Tokens) error {
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return fmt.Errorf("encode arguments: %w", err)
	}
	a.call, a.command = "call_"+rand.Text(), command
	return a.write(
		line{"response_item", object{"type": "function_call", "name": "exec_command", "arguments": string(encoded), "call_id": a.call}},
		a.usage(used),
	)
}

// Approve starts the command. Codex writes nothing of an approval.
func (a *agent) Approve() error {
	a.child = a.machine.Spawn(adapter.Process{PPID: a.pid, Name: "bash", Args: a.argv()}, a.project).PID
	return nil
}

func (a *agent) FinishTool(output string, exitCode int) error {
	status := "completed"
	if exitCode != 0 {
		status = "failed"
	}
	item := a.item(object{
		"type": "CommandExecution", "id": a.call, "command": a.argv(),
		"status": status, "aggregated_output": output, "exit_code": exitCode,
	})
	return a.write(item, a.endCall(fmt.Sprintf("Wall time: 0.1 seconds\nProcess exited with code %d\nOutput:\n%s", exitCode, output)))
}

func (a *agent) Reply(text string, used event.Tokens) error {
	id := "msg_" + rand.Text()
	return a.write(
		a.item(object{"type": "AgentMessage", "id": id, "content": []object{{"type": "Text", "text": text}}}),
		line{"response_item", object{"type": "message", "id": id, "role": "assistant", "content": []object{{"type": "output_text", "text": text}}}},
		a.usage(used),
		line{"event_msg", object{"type": "task_complete", "turn_id": a.turn, "last_agent_message": text}},
	)
}

func (a *agent) Interrupt() error {
	var lines []line
	if a.call != "" {
		lines = append(lines, a.endCall("aborted by user after 1.0s"))
	}
	return a.write(append(lines, line{"event_msg", object{"type": "turn_aborted", "turn_id": a.turn, "reason": "interrupted"}})...)
}

// TellQuota implements [sim.QuotaTeller].
func (a *agent) TellQuota(short, long event.QuotaWindow) error {
	window := func(w event.QuotaWindow) object {
		return object{"used_percent": w.UsedPercent, "window_minutes": w.Minutes, "resets_at": w.ResetsAt / 1000}
	}
	limits := object{"primary": window(short), "secondary": window(long), "plan_type": "plus"}
	return a.write(line{"event_msg", object{"type": "token_count", "rate_limits": limits}})
}

func (a *agent) Exit() error {
	a.endCommand()
	a.machine.Kill(a.pid)
	return os.Remove(a.lock)
}

func (a *agent) argv() []string { return []string{"/bin/bash", "-lc", a.command} }

func (a *agent) endCommand() {
	if a.child != 0 {
		a.machine.Kill(a.child)
	}
	a.call, a.child = "", 0
}

func (a *agent) endCall(output string) line {
	defer a.endCommand()
	return line{"response_item", object{"type": "function_call_output", "call_id": a.call, "output": output}}
}

func (a *agent) item(item object) line {
	return line{"event_msg", object{"type": "item_completed", "thread_id": a.thread, "turn_id": a.turn, "item": item}}
}

func (a *agent) usage(used event.Tokens) line {
	return line{"token_usage_record", object{
		"thread_id": a.thread, "turn_id": a.turn, "response_id": "resp_" + rand.Text(), "model": model,
		"usage": object{
			"input_tokens": used.Prompt(), "cached_input_tokens": used.CacheRead, "cache_write_input_tokens": used.CacheWrite,
			"output_tokens": used.Output, "reasoning_output_tokens": used.Reasoning, "total_tokens": used.Total(),
		},
	}}
}

func (a *agent) write(lines ...line) error {
	var text []byte
	for _, l := range lines {
		encoded, err := json.Marshal(struct {
			Timestamp time.Time `json:"timestamp"`
			Ordinal   int       `json:"ordinal"`
			Type      string    `json:"type"`
			Payload   object    `json:"payload"`
		}{a.machine.Now().UTC(), a.ordinal, l.kind, l.payload})
		if err != nil {
			return fmt.Errorf("encode %s: %w", l.kind, err)
		}
		text = append(append(text, encoded...), '\n')
		a.ordinal++
	}
	return appendTo(a.rollout, text)
}

func appendTo(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// newID returns a version 7 UUID that sorts by time to a fraction of a millisecond.
func newID() string {
	now := time.Now()
	ms, fraction := now.UnixMilli(), now.Nanosecond()%1e6*4096/1e6
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	return fmt.Sprintf("%08x-%04x-7%03x-%02x%02x-%x", ms>>16, ms&0xffff, fraction, random[0]&0x3f|0x80, random[1], random[2:])
}
