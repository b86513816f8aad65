package opencode

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"modernc.org/sqlite"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	sessionColumns = "id TEXT PRIMARY KEY, parent_id TEXT, directory, title, version, `agent`, time_created INTEGER, time_updated INTEGER"
	commonSchema   = `PRAGMA journal_mode = wal; PRAGMA synchronous = off;
		CREATE TABLE IF NOT EXISTS event_sequence(aggregate_id TEXT PRIMARY KEY, seq);
		CREATE TABLE IF NOT EXISTS session_message(id TEXT PRIMARY KEY, session_id TEXT, type, time_created INTEGER, time_updated, data);
		CREATE INDEX IF NOT EXISTS by_time2 ON session_message(session_id, time_created, id);`
	firstSchema = `CREATE TABLE IF NOT EXISTS session(` + sessionColumns + `);
		CREATE TABLE IF NOT EXISTS message(id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated, data);
		CREATE INDEX IF NOT EXISTS by_time ON message(session_id, time_created, id);
		CREATE TABLE IF NOT EXISTS part(id TEXT PRIMARY KEY, message_id TEXT, data);
		CREATE INDEX IF NOT EXISTS by_message ON part(message_id, id);`
	secondSchema = "CREATE TABLE IF NOT EXISTS session_v2(" + sessionColumns + ", `fork_session_id`);" +
		"CREATE TABLE IF NOT EXISTS session_part(message_id TEXT, ordinal, data);"
)

// A store writes one generation's tables. It has a bare connection, which needs no goroutine.
type store struct {
	t          testing.TB
	generation generation
	path       string
	conn       driver.Conn
}

func newStore(t testing.TB, home string, g generation) store {
	s := store{t: t, generation: g, path: filepath.Join(home, ".local", "share", "opencode", "opencode.db")}
	must(t, os.MkdirAll(filepath.Dir(s.path), 0o700))
	var err error
	s.conn, err = (&sqlite.Driver{}).Open(s.path)
	must(t, err)
	t.Cleanup(func() { _ = s.conn.Close() })
	s.do(commonSchema + map[generation]string{first: firstSchema, second: secondSchema}[g])
	return s
}

func (s store) do(query string, args ...any) {
	s.t.Helper()
	values := make([]driver.NamedValue, len(args))
	for n, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		must(s.t, err)
		values[n] = driver.NamedValue{Ordinal: n + 1, Value: value}
	}
	_, err := s.conn.(driver.ExecerContext).ExecContext(s.t.Context(), query, values)
	must(s.t, err)
}

func (s store) session(id, parent, folder string, at int64) {
	s.do("INSERT INTO "+s.generation.sessionTable()+"(id, parent_id, directory, title, version, agent, time_created, time_updated) "+
		"VALUES (?, ?, ?, 'A title', '1.0', 'general', ?, ?)", id, sql.NullString{String: parent, Valid: parent != ""}, folder, at, at)
}

// put writes a message, anew or in place. Only the second generation stores its kind.
func (s store) put(session, id, kind string, at int64, data string, parts ...string) {
	s.do("SAVEPOINT put")
	if s.generation == first {
		s.do("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", id, session, at, at, data)
		for n, part := range parts {
			s.do("REPLACE INTO part VALUES (?, ?, ?)", fmt.Sprint(id, "-", n), id, part)
		}
	} else {
		s.do("REPLACE INTO session_message VALUES (?, ?, ?, ?, ?, ?)", id, session, kind, at, at, data)
	}
	s.do("INSERT INTO event_sequence VALUES (?, 0) ON CONFLICT DO UPDATE SET seq = seq + 1", session)
	s.do("UPDATE "+s.generation.sessionTable()+" SET time_updated = max(time_updated, ?) WHERE id = ?", at, session)
	s.do("RELEASE put")
}

type object = map[string]any

func (s store) encode(value object) string {
	data, err := json.Marshal(value)
	must(s.t, err)
	return string(data)
}

var pretendIDs atomic.Int64

func newID(prefix string) string { return fmt.Sprintf("%s_%08d", prefix, pretendIDs.Add(1)) }

func nowMillis() int64 { return time.Now().UnixMilli() }

// A pretend is an OpenCode of either generation.
type pretend struct {
	store
	machine         *adaptertest.Machine
	pid, toolParent int
	id              string

	// These are of the step whose tool is running.
	step, command string
	began         int64
	used          event.Tokens
	shell         int
}

func startPretend(t testing.TB, m *adaptertest.Machine, project string, g generation) *pretend {
	p := &pretend{store: newStore(t, m.Host().Home, g), machine: m, id: newID("ses")}
	p.pid = m.Spawn(adapter.Process{Name: "opencode", Args: []string{"opencode"}}, project).PID
	if p.toolParent = p.pid; g == second {
		p.toolParent = m.Spawn(adapter.Process{PID: 77, Name: "opencode", Args: []string{"opencode", "serve", "--service"}}, project).PID
	}
	time.Sleep(time.Millisecond)
	p.session(p.id, "", project, nowMillis())
	return p
}

func (p *pretend) PID() int          { return p.pid }
func (p *pretend) SessionID() string { return p.id }

func (p *pretend) Prompt(text string) error {
	at := nowMillis()
	p.put(p.id, newID("msg"), "user", at, p.encode(object{"role": "user", "time": object{"created": at}, "text": text}),
		p.encode(object{"type": "text", "text": text}))
	return nil
}

// write stores the current step, which is over if it has a finish or an error.
func (p *pretend) write(data, part object) {
	times := object{"created": p.began}
	if len(data) > 0 {
		times["completed"] = nowMillis()
	}
	if data["finish"] != nil {
		data["tokens"] = object{
			"input": p.used.Input, "output": p.used.Output - p.used.Reasoning, "reasoning": p.used.Reasoning,
			"cache": object{"read": p.used.CacheRead, "write": p.used.CacheWrite},
		}
	}
	data["time"] = times
	if p.generation == first {
		data["role"], data["modelID"] = "assistant", "model"
	} else {
		data["content"], data["model"] = []object{part}, object{"id": "model"}
	}
	p.put(p.id, p.step, "assistant", p.began, p.encode(data), `{"type":"step-start"}`, p.encode(part))
}

func (p *pretend) tool(state object) object {
	state["input"] = object{"command": p.command}
	if p.generation == first {
		state["time"] = object{"start": p.began, "end": nowMillis()}
		return object{"type": "tool", "tool": "bash", "callID": "call" + p.step, "state": state}
	}
	return object{"type": "tool", "name": "shell", "id": "call" + p.step, "state": state, "time": object{"ran": p.began, "completed": nowMillis()}}
}

func (p *pretend) AskPermission(command string, used event.Tokens) error {
	p.step, p.began, p.command, p.used = newID("msg"), nowMillis(), command, used
	p.write(object{}, p.tool(object{"status": "running"}))
	return nil
}

func (p *pretend) Approve() error {
	p.shell = p.machine.Spawn(adapter.Process{Name: "bash", PPID: p.toolParent}, "").PID
	return nil
}

func (p *pretend) CallTool(command string, used event.Tokens) error {
	return errors.Join(p.Approve(), p.AskPermission(command, used))
}

func (p *pretend) FinishTool(output string, exitCode int) error {
	p.write(object{"finish": "tool-calls"}, p.tool(object{
		"status": "completed", "output": output, "content": []object{{"text": output}}, "metadata": object{"exit": exitCode},
	}))
	p.machine.Kill(p.shell)
	return nil
}

func (p *pretend) Reply(text string, used event.Tokens) error {
	p.step, p.began, p.used = newID("msg"), nowMillis(), used
	p.write(object{"finish": "stop"}, object{"type": "text", "text": text})
	return p.idle("succeeded")
}

func (p *pretend) Interrupt() error {
	p.step, p.began = newID("msg"), nowMillis()
	p.write(object{"error": object{"name": "MessageAbortedError", "type": "aborted"}}, object{"type": "reasoning"})
	return p.idle("interrupted")
}

func (p *pretend) idle(outcome string) error {
	if p.generation == second {
		p.put(p.id, newID("msg"), "idle", nowMillis(), p.encode(object{"outcome": outcome}))
	}
	return nil
}

func (p *pretend) Exit() error {
	p.machine.Kill(p.pid)
	return nil
}

func TestConformance(t *testing.T) {
	for name, g := range map[string]generation{"First": first, "Second": second} {
		t.Run(name, func(t *testing.T) {
			adaptertest.Run(t, adaptertest.Subject{
				New: func() adapter.AgentAdapter { return New(Options{}) },
				Start: func(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
					return startPretend(t, m, project, g), nil
				},
			})
		})
	}
}
