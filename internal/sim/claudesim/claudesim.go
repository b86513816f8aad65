// Package claudesim writes invented sessions in Claude Code's own format, for
// demonstrations, tests and benchmarks.
package claudesim

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

const (
	version = "2.1.358"
	model   = "claude-sonnet-4-5-20250929"
)

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

type object = map[string]any

type agent struct {
	machine             *sim.Machine
	process             adapter.Process
	project, session    string
	pidFile, transcript string
	started             time.Time
	lastLine            any    // the uuid of the latest line, or nil
	openTool            string // the call that has no result yet
	delegate            string // the subagent that the open call has started
	subagent            string // its own id, if it is a subagent
}

// Start starts an idle Claude Code in project. Like the real one, it has no
// transcript before its first prompt.
func Start(m *sim.Machine, project string) (sim.Agent, error) {
	root := filepath.Join(m.Host().Home, ".claude")
	a := &agent{machine: m, project: project, session: newUUID(), started: m.Now()}
	a.process = m.Spawn(adapter.Process{Name: "claude", Args: []string{"claude"}}, project)
	a.pidFile = filepath.Join(root, "sessions", strconv.Itoa(a.process.PID)+".json")
	a.transcript = filepath.Join(root, "projects", notAlphanumeric.ReplaceAllString(project, "-"), a.session+".jsonl")
	if err := a.setStatus("idle"); err != nil {
		m.Kill(a.process.PID)
		return nil, err
	}
	return a, nil
}

func (a *agent) PID() int          { return a.process.PID }
func (a *agent) SessionID() string { return a.session }

func (a *agent) Prompt(text string) error {
	return errors.Join(a.user(text, object{"promptSource": "typed"}), a.setStatus("busy"))
}

func (a *agent) CallTool(command string, used event.Tokens) error {
	a.openTool = "toolu_" + rand.Text()
	return a.assistant(object{"type": "tool_use", "id": a.openTool, "name": "Bash", "input": object{"command": command}}, "tool_use", used)
}

func (a *agent) AskPermission(command string, used event.Tokens) error {
	return errors.Join(a.CallTool(command, used), a.setStatus("waiting"))
}

// Delegate implements [sim.Delegator].
func (a *agent) Delegate(role, task string, used event.Tokens) error {
	a.openTool, a.delegate = "toolu_"+rand.Text(), newUUID()[:8]
	input := object{"subagent_type": role, "description": task, "prompt": task}
	name := filepath.Join(filepath.Dir(a.transcript), a.session, "subagents", "agent-"+a.delegate)
	helper := &agent{machine: a.machine, project: a.project, session: a.session, transcript: name + ".jsonl", subagent: a.delegate}
	return errors.Join(
		a.assistant(object{"type": "tool_use", "id": a.openTool, "name": "Agent", "input": input}, "tool_use", used),
		write(name+".meta.json", os.O_TRUNC, object{"agentType": role, "description": task, "toolUseId": a.openTool}),
		helper.user(task, object{}),
		helper.CallTool("git ls-files", used),
	)
}

func (a *agent) Approve() error { return a.setStatus("busy") }

func (a *agent) FinishTool(output string, exitCode int) error {
	if a.delegate != "" {
		return a.result(output, false, object{"toolUseResult": object{"agentId": a.delegate, "status": "completed"}})
	}
	if exitCode == 0 {
		return a.result(output, false, object{"toolUseResult": object{"stdout": output}})
	}
	output = fmt.Sprintf("Exit code %d\n%s", exitCode, output)
	return a.result(output, true, object{"toolUseResult": "Error: " + output})
}

func (a *agent) Reply(text string, used event.Tokens) error {
	return errors.Join(
		a.assistant(object{"type": "text", "text": text}, "end_turn", used),
		a.appendLine("system", object{"subtype": "turn_duration"}),
		a.setStatus("idle"),
	)
}

func (a *agent) Interrupt() error {
	marker := "[Request interrupted by user]"
	if a.openTool != "" {
		marker = "[Request interrupted by user for tool use]"
		if err := a.result("The tool was stopped.", true, object{"toolDenialKind": "user-rejected", "toolCallEnded": "interrupted"}); err != nil {
			return err
		}
	}
	return errors.Join(a.user([]object{{"type": "text", "text": marker}}, object{}), a.setStatus("idle"))
}

func (a *agent) Exit() error {
	a.machine.Kill(a.process.PID)
	return os.Remove(a.pidFile)
}

func (a *agent) result(output string, failed bool, line object) error {
	if a.openTool == "" {
		return errors.New("finish tool: none is running")
	}
	block := object{"type": "tool_result", "tool_use_id": a.openTool, "content": output, "is_error": failed}
	a.openTool, a.delegate = "", ""
	return a.user([]object{block}, line)
}

func (a *agent) user(content any, line object) error {
	line["message"] = object{"role": "user", "content": content}
	return a.appendLine("user", line)
}

func (a *agent) assistant(block object, stopReason string, used event.Tokens) error {
	return a.appendLine("assistant", object{"requestId": "req_" + rand.Text(), "message": object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": model,
		"content": []object{block}, "stop_reason": stopReason,
		"usage": object{
			"input_tokens":                used.Input,
			"cache_read_input_tokens":     used.CacheRead,
			"cache_creation_input_tokens": used.CacheWrite,
			"cache_creation": object{
				"ephemeral_1h_input_tokens": used.CacheWrite1h,
				"ephemeral_5m_input_tokens": used.CacheWrite - used.CacheWrite1h,
			},
			"output_tokens":         used.Output,
			"output_tokens_details": object{"thinking_tokens": used.Reasoning},
		},
	}})
}

func (a *agent) appendLine(kind string, line object) error {
	id := newUUID()
	maps.Copy(line, object{
		"type": kind, "uuid": id, "parentUuid": a.lastLine, "isSidechain": a.subagent != "",
		"timestamp": a.machine.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
		"cwd":       a.project, "sessionId": a.session, "version": version, "gitBranch": "main",
	})
	if a.subagent != "" {
		line["agentId"] = a.subagent
	}
	a.lastLine = id
	return write(a.transcript, os.O_APPEND, line)
}

func (a *agent) setStatus(status string) error {
	file := object{
		"pid": a.process.PID, "procStart": strconv.FormatUint(a.process.StartTicks, 10), "startedAt": a.started.UnixMilli(),
		"sessionId": a.session, "cwd": a.project, "version": version, "kind": "interactive", "entrypoint": "cli",
		"status": status, "statusUpdatedAt": a.machine.Now().UnixMilli(),
	}
	if status == "waiting" {
		file["waitingFor"] = "permission prompt"
	}
	return write(a.pidFile, os.O_TRUNC, file)
}

func write(path string, mode int, value object) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(value), file.Close())
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
