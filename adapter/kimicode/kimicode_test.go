package kimicode

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:   func() adapter.AgentAdapter { return New(Options{}) },
		Start: func(m *adaptertest.Machine, project string) (adaptertest.Agent, error) { return start(m, project), nil },
	})
}

func TestRecordingsGiveTheProvidersCounts(t *testing.T) {
	adaptertest.Recordings(t, "../../../shared/agents/"+Type+"/cases", func(t *testing.T, home string, want adaptertest.Tally) {
		want.Reasoning = 0 // The files have no figure for it.
		records := adaptertest.Records(t, New(Options{}), home)
		if got := adaptertest.Count(records); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		projects := map[string]string{}
		for _, r := range records {
			if r.Kind == event.KindSession && r.Subagent == "" {
				projects[r.Session.ID] = r.Info.Project
			}
		}
		if want := map[string]string{records[len(records)-1].Session.ID: "/home/dev/proj"}; !reflect.DeepEqual(projects, want) {
			t.Errorf("sessions = %v, want %v", projects, want)
		}
	})
}

// A pretender writes what Kimi Code would.
type pretender struct {
	machine *adaptertest.Machine
	process adapter.Process
	project string
	steps   int
	command string
}

func start(m *adaptertest.Machine, project string) *pretender {
	return &pretender{machine: m, project: project, process: m.Spawn(adapter.Process{Name: title, Args: []string{title}}, project)}
}

func (p *pretender) PID() int { return p.process.PID }

func (p *pretender) SessionID() string {
	return fmt.Sprintf("session_%d-%d", p.PID(), p.process.StartedAt.UnixNano())
}

func (p *pretender) folder() string {
	return filepath.Join(home(p.machine.Host()), "sessions", workspaceOf(p.project), p.SessionID())
}

func (p *pretender) id(kind string) string {
	return fmt.Sprintf("%s-%s-%d", kind, p.SessionID(), p.steps)
}

func (p *pretender) write(lines ...string) error {
	time.Sleep(2 * time.Millisecond) // Lines are told apart by their milliseconds.
	return appendLines(journalOf(p.folder(), mainAgent), stamped(time.Now().UnixMilli(), lines...)...)
}

func (p *pretender) Prompt(text string) error {
	if readState(p.folder()).created.IsZero() {
		state := fmt.Sprintf(`{"cwd":%q,"createdAt":%d}`, p.project, time.Now().UnixMilli()+1)
		if err := errors.Join(
			appendLines(filepath.Join(p.folder(), stateFile), state), p.write(`"type":"metadata"`),
			appendLines(filepath.Join(home(p.machine.Host()), "session_index.jsonl"), "{}"),
		); err != nil {
			return err
		}
	}
	p.steps++
	return p.write(promptLine(p.id("msg"), text))
}

func (p *pretender) think(used event.Tokens) error {
	p.steps++
	return p.write(beginLine(p.id("step")), requestLine, usageLine(used))
}

func (p *pretender) CallTool(command string, used event.Tokens) error {
	return errors.Join(p.think(used), p.write(callLine(p.id("call"), command)))
}

func (p *pretender) AskPermission(command string, used event.Tokens) error {
	p.command = command
	return errors.Join(p.think(used), p.write(askLine("approval", p.id("call"))))
}

func (p *pretender) Approve() error {
	return p.write(answerLine(p.id("call")), callLine(p.id("call"), p.command))
}

func (p *pretender) FinishTool(output string, exitCode int) error {
	if exitCode != 0 {
		output += fmt.Sprintf("\nCommand failed with exit code: %d.", exitCode)
	}
	return p.write(resultLine(p.id("call"), output, exitCode != 0), endLine("tool_use", p.id("resp")))
}

func (p *pretender) Reply(text string, used event.Tokens) error {
	reply := loopLine(`"type":"content.part","uuid":%q,"part":{"type":"text","text":%q}`, p.id("part"), text)
	return errors.Join(p.think(used), p.write(reply, endLine("end_turn", p.id("resp")), turnEndLine("completed")))
}

func (p *pretender) Interrupt() error {
	return p.write(cancelLine, endLine("interrupted", ""), usageLine(event.Tokens{}), turnEndLine("cancelled"))
}

func (p *pretender) Exit() error {
	p.machine.Kill(p.PID())
	return nil
}

// The lines of a journal, without their braces and times.
const (
	requestLine = `"type":"llm.request","kind":"loop","model":"kimi-k2"`
	cancelLine  = `"type":"turn.cancel","target":"active"`
)

func promptLine(id, text string) string {
	return fmt.Sprintf(`"type":"turn.prompt","promptId":%q,"input":[{"type":"text","text":%q}],"origin":{"kind":"user"}`, id, text)
}

func usageLine(t event.Tokens) string {
	return fmt.Sprintf(`"type":"usage.record","model":"alias","usage":{"inputOther":%d,"output":%d,"inputCacheRead":%d,"inputCacheCreation":%d}`,
		t.Input, t.Output, t.CacheRead, t.CacheWrite)
}

func loopLine(format string, args ...any) string {
	return `"type":"context.append_loop_event","event":{` + fmt.Sprintf(format, args...) + `}`
}

func beginLine(id string) string { return loopLine(`"type":"step.begin","uuid":%q`, id) }

func endLine(reason, id string) string {
	return loopLine(`"type":"step.end","finishReason":%q,"messageId":%q`, reason, id)
}

func callLine(id, command string) string {
	return loopLine(`"type":"tool.call","toolCallId":%q,"name":"Bash","args":{"command":%q}`, id, command)
}

func resultLine(id, output string, failed bool) string {
	return loopLine(`"type":"tool.result","toolCallId":%q,"result":{"output":%q,"isError":%t}`, id, output, failed)
}

func askLine(kind, toolID string) string {
	return fmt.Sprintf(`"type":"interaction.request","id":"ask-%s","kind":%q,"toolCallId":%q`, toolID, kind, toolID)
}

func answerLine(toolID string) string {
	return `"type":"interaction.resolved","id":"ask-` + toolID + `"`
}

func turnEndLine(reason string) string { return `"type":"turn.ended","reason":"` + reason + `"` }

func stamped(millis int64, lines ...string) []string {
	whole := make([]string, len(lines))
	for n, line := range lines {
		whole[n] = fmt.Sprintf(`{%s,"time":%d}`, line, millis)
	}
	return whole
}

func appendLines(path string, lines ...string) error {
	return adaptertest.Append(path, strings.Join(lines, "\n")+"\n")
}

func save(t *testing.T, path string, lines ...string) {
	t.Helper()
	if err := appendLines(path, lines...); err != nil {
		t.Fatal(err)
	}
}
