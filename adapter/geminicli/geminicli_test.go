package geminicli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

type object = map[string]any

// A pretendAgent writes what version 0.72 does.
type pretendAgent struct {
	machine       *adaptertest.Machine
	worker        adapter.Process
	session, path string
	messages      int
	prompt        string
	reply, call   object
	shell         int
}

func spawnGemini(m *adaptertest.Machine, project string, parent int, args ...string) adapter.Process {
	return m.Spawn(adapter.Process{Name: "MainThread", PPID: parent, Args: append([]string{"node", "/usr/bin/gemini"}, args...)}, project)
}

// startPretend runs the agent without a launcher, since the kit kills only one process.
func startPretend(m *adaptertest.Machine, project string) (*pretendAgent, error) {
	a := &pretendAgent{machine: m, worker: spawnGemini(m, project, 0)}
	a.session = fmt.Sprintf("%08d-aaaa", a.worker.PID)
	store := filepath.Join(home(m.Host()), "tmp", "project")
	a.path = filepath.Join(store, "chats", "session-2026-01-01T00-00-"+a.session[:8]+".jsonl")
	return a, errors.Join(
		save(filepath.Join(store, ".project_root"), project), save(a.path, ""),
		a.write(object{"sessionId": a.session, "startTime": stamp(), "kind": "main"}),
		a.record(a.newMessage("user", []object{{"text": "<session_context>\n</session_context>"}})),
	)
}

func save(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}

func stamp() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

func (a *pretendAgent) write(lines ...object) error {
	file, err := os.OpenFile(a.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	for _, line := range lines {
		err = errors.Join(err, json.NewEncoder(file).Encode(line))
	}
	return errors.Join(err, file.Close())
}

func (a *pretendAgent) newMessage(kind string, content any) object {
	a.messages++
	return object{"id": fmt.Sprint(a.session, "-", a.messages), "timestamp": stamp(), "type": kind, "content": content}
}

func (a *pretendAgent) record(message object) error {
	return a.write(message, object{"$set": object{"lastUpdated": stamp()}})
}

func (a *pretendAgent) respond(text string, used event.Tokens) error {
	a.reply = a.newMessage("gemini", text)
	a.reply["model"] = "gemini-2.5-pro"
	a.reply["tokens"] = object{"input": used.Prompt(), "cached": used.CacheRead, "output": used.Output - used.Reasoning, "thoughts": used.Reasoning}
	return a.record(a.reply)
}

func (a *pretendAgent) PID() int          { return a.worker.PID }
func (a *pretendAgent) SessionID() string { return a.session }

func (a *pretendAgent) Prompt(text string) error {
	message := a.newMessage("user", []object{{"text": text}})
	a.prompt = message["id"].(string)
	return a.record(message)
}

func (a *pretendAgent) CallTool(command string, used event.Tokens) error {
	return errors.Join(a.AskPermission(command, used), a.Approve())
}

func (a *pretendAgent) AskPermission(command string, used event.Tokens) error {
	err := a.respond("", used)
	a.call = object{"id": fmt.Sprint("call-", a.messages), "name": shellTool, "args": object{"command": command}, "status": "scheduled", "timestamp": stamp()}
	a.reply["toolCalls"] = []object{a.call}
	return errors.Join(err, a.write(a.reply))
}

func (a *pretendAgent) Approve() error {
	a.shell = a.machine.Spawn(adapter.Process{Name: "bash", PPID: a.worker.PID}, "").PID
	return nil
}

func (a *pretendAgent) FinishTool(output string, exitCode int) error {
	a.machine.Kill(a.shell)
	if exitCode != 0 {
		output += fmt.Sprint("\nExit Code: ", exitCode)
	}
	response := object{"output": "Output: " + output + "\nProcess Group PGID: 7"}
	result := []object{{"functionResponse": object{"id": a.call["id"], "response": response}}}
	a.call["status"], a.call["timestamp"], a.call["result"] = "success", stamp(), result
	return errors.Join(a.write(a.reply), a.record(a.newMessage("user", result)))
}

func (a *pretendAgent) Reply(text string, used event.Tokens) error { return a.respond(text, used) }

func (a *pretendAgent) Interrupt() error {
	return errors.Join(a.record(a.newMessage("info", "Request cancelled.")), a.write(object{"$patch": object{"removeIds": []string{a.prompt}}}))
}

func (a *pretendAgent) Exit() error {
	a.machine.Kill(a.worker.PID)
	return nil
}

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New: func() adapter.AgentAdapter { return New(Options{}) },
		Start: func(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
			return startPretend(m, project)
		},
		Usage: event.Tokens{Input: 100, CacheRead: 40, Output: 30, Reasoning: 10},
	})
}

func TestRecordingsGiveTheirTruth(t *testing.T) {
	adaptertest.Recordings(t, "../../../shared/agents/"+Type+"/cases", func(t *testing.T, home string, want adaptertest.Tally) {
		records := adaptertest.Records(t, New(Options{}), home)
		if got := adaptertest.Count(records); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		project := ""
		for _, r := range records {
			if r.Session != records[0].Session {
				t.Fatalf("two sessions: %v and %v", r.Session, records[0].Session)
			}
			if r.Info != nil {
				project += r.Info.Project
			}
		}
		if project != "/home/dev/proj" {
			t.Errorf("the project is %q", project)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
