package cursor

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	script = "/home/u/.local/share/cursor-agent/versions/1/index.js"
	shell  = `{"role":"assistant","message":{"content":[{"type":"text","text":"Listing."},{"type":"tool_use","name":"Shell","input":{"command":"ls"}}]}}` + "\n"
)

func user(text string) string {
	return fmt.Sprintf(`{"role":"user","message":{"content":[{"type":"text","text":%q}]}}`+"\n", "<user_query>\n"+text+"\n</user_query>")
}

func reply(text string) string {
	return fmt.Sprintf(`{"role":"assistant","message":{"content":[{"type":"text","text":%q}]}}`+"\n", text)
}

func ended(status string) string { return `{"type":"turn_ended","status":"` + status + `"}` + "\n" }

func transcriptPath(home, project, id string) string {
	return filepath.Join(transcriptFolders([]string{filepath.Join(home, ".cursor")}, project)[0], id, id+".jsonl")
}

// save sets the times itself, since the file system's clock lags by milliseconds.
func save(path, content string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if _, missing := os.Stat(path); missing != nil {
		defer func() { _ = os.Chtimes(filepath.Dir(path), time.Now(), time.Now()) }()
	}
	return errors.Join(err, os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Now(), time.Now()))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A pretendCLI rewrites its whole transcript at each step, and a prompt replaces
// the closing marker. It has no tools, since it could not write a failure.
type pretendCLI struct {
	machine        *adaptertest.Machine
	pid            int
	id, path, text string
}

func startCLI(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
	p := m.Spawn(adapter.Process{Name: "node", Args: []string{"agent", "--use-system-ca", script}}, project)
	id := rand.Text()
	return &pretendCLI{machine: m, pid: p.PID, id: id, path: transcriptPath(m.Host().Home, project, id)}, nil
}

func (c *pretendCLI) write(lines, marker string) error {
	c.text += lines
	return save(c.path, c.text+marker)
}

func (c *pretendCLI) PID() int                 { return c.pid }
func (c *pretendCLI) SessionID() string        { return c.id }
func (c *pretendCLI) Prompt(text string) error { return c.write(user(text), "") }
func (c *pretendCLI) Interrupt() error         { return c.write("", ended("aborted")) }
func (c *pretendCLI) Exit() error              { c.machine.Kill(c.pid); return nil }
func (c *pretendCLI) Reply(text string, _ event.Tokens) error {
	return c.write(reply(text), ended("success"))
}
func (*pretendCLI) CallTool(string, event.Tokens) error      { return errors.ErrUnsupported }
func (*pretendCLI) AskPermission(string, event.Tokens) error { return errors.ErrUnsupported }
func (*pretendCLI) Approve() error                           { return errors.ErrUnsupported }
func (*pretendCLI) FinishTool(string, int) error             { return errors.ErrUnsupported }

// A pretendStore is the IDE's database, open as its owner has it.
type pretendStore struct {
	t  *testing.T
	db *sql.DB
}

func newStore(t *testing.T, home string) pretendStore {
	path := filepath.Join(home, ".config", "Cursor", "User", "globalStorage", storeName)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", path)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	s := pretendStore{t, db}
	s.exec(`PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;
		CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
		CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, lastUpdatedAt INTEGER, isSubagent INTEGER, value TEXT)`)
	return s
}

func (s pretendStore) exec(query string, args ...any) {
	_, err := s.db.ExecContext(context.Background(), query, args...)
	must(s.t, err)
}

// put writes a conversation in /work/app. fields are further members of its header and data.
func (s pretendStore) put(id string, updated time.Time, fields string, bubbles ...string) {
	var list []string
	for n, bubble := range bubbles {
		list = append(list, fmt.Sprintf(`{"bubbleId":"b%d"}`, n))
		s.exec(`INSERT INTO cursorDiskKV VALUES (?, ?)`, fmt.Sprintf("bubbleId:%s:b%d", id, n), []byte(bubble))
	}
	value := fmt.Sprintf(`{%s"name":"Tidy up","createdAt":%d,"workspaceIdentifier":{"uri":{"fsPath":"/work/app"}}`, fields, updated.UnixMilli())
	s.exec(`INSERT INTO cursorDiskKV VALUES (?, ?)`, composerPrefix+id, value+`,"fullConversationHeadersOnly":[`+strings.Join(list, ",")+`]}`)
	s.exec(`REPLACE INTO composerHeaders VALUES (?, ?, 0, ?)`, id, updated.UnixMilli(), value+"}")
}

const (
	promptBubble = `{"type":1,"text":"list"}`
	failedBubble = `{"type":2,"text":"Listing.","toolFormerData":{"name":"run_terminal_cmd","rawArgs":"{\"command\":\"ls\"}","status":"completed","result":"{\"exitCode\":2}"}}`
	replyBubble  = `{"type":2,"text":"Two files.","tokenCount":{"inputTokens":0,"outputTokens":0}}`
)

// A tape is a sink that keeps records.
type tape struct {
	t       *testing.T
	records []event.Record
}

func (s *tape) Emit(records ...event.Record) { s.records = append(s.records, records...) }
func (s *tape) Skip(path string, err error)  { s.t.Errorf("skipped %s: %v", path, err) }

func wantRead(t *testing.T, r follow.Reader, want string) []event.Record {
	t.Helper()
	out := &tape{t: t}
	if ide, ok := r.(*ideReader); ok && !ide.lookedAt.IsZero() {
		ide.lookedAt, ide.file = time.Now().Add(-storePace), adapter.Transcript{}
	}
	must(t, r.Read(t.Context(), out))
	if got := story(out.records); got != want {
		t.Errorf("read %q, want %q", got, want)
	}
	return out.records
}

// story has a word for each record but sessions and model calls. A replay is in brackets.
func story(records []event.Record) string {
	var words []string
	for _, r := range records {
		word := r.Subagent + ":" + string(r.Kind) + ":" + r.Name + r.Text + string(r.Outcome)
		if r.Status != nil {
			word += string(r.Status.State) + string(r.Status.Basis)
		}
		if word = word[strings.IndexFunc(word, func(r rune) bool { return r != ':' }):]; r.Replay {
			word = "(" + word + ")"
		}
		if r.Kind != event.KindSession && r.Kind != event.KindModelCall {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}
