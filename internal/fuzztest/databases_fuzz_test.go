package fuzztest_test

import (
	"database/sql"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/cursor"
	"github.com/agent-monitor-proxy/amp/adapter/opencode"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// The seeds have a row on each line: a message, and then its parts.
const (
	openCodeTimes  = `"time":{"created":1767225601000,"completed":1767225602000}`
	openCodeTokens = `"tokens":{"input":9,"output":5,"reasoning":2,"total":23,"cache":{"read":4,"write":3}}`
	openCodeFirst  = `{"role":"assistant","modelID":"m","providerID":"p","finish":"stop",` + openCodeTimes + `,` + openCodeTokens + `}
{"type":"text","text":"ok","time":{"end":1767225602000}}
{"type":"tool","tool":"bash","callID":"t1","state":{"status":"completed","input":{"command":"ls"},"output":"a","metadata":{"exit":1},"time":{"start":1767225601000,"end":1767225602000}}}
{"type":"step-finish",` + openCodeTokens + `}
{"type":"step-finish",` + openCodeTokens + `}`
	openCodeSecond = `{"model":{"id":"m","providerID":"p"},"text":"go","status":"completed","outcome":"failed","retry":{"attempt":1,"error":{"message":"busy"}},` + openCodeTimes + `,` + openCodeTokens + `}
{"type":"text","text":"ok"}
{"type":"tool","name":"bash","id":"t1",` + openCodeTimes + `,"state":{"status":"error","input":{"command":"ls"},"content":[{"text":"a"}],"error":{"type":"aborted","message":"no"},"metadata":{"exit":1}}}`

	cursorRows = `{"name":"n","status":"completed","createdAt":1767225600000,"lastUpdatedAt":1767225602000,"modelConfig":{"modelName":"m"},"workspaceIdentifier":{"uri":{"fsPath":"/p"}},"fullConversationHeadersOnly":[{"bubbleId":"1"},{"bubbleId":"2"},{"bubbleId":"3"}]}
{"type":1,"text":"go","createdAt":"2026-01-01T00:00:01Z"}
{"type":2,"text":"ok","createdAt":1767225601000,"toolFormerData":{"name":"run_terminal_cmd","rawArgs":"{\"command\":\"ls\"}","status":"completed","result":"{\"exitCode\":2}"}}
{"type":2,"text":"done","createdAt":"2026-01-01T00:00:02Z"}`
)

// newDatabase gives the path of an agent's database, and a way to write it.
func newDatabase(f *testing.F, name, schema string) (string, func(t testing.TB, query string, args ...any)) {
	path := filepath.Join(f.TempDir(), name)
	db, err := sql.Open("sqlite", path)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	exec := func(t testing.TB, query string, args ...any) {
		t.Helper()
		if _, err := db.ExecContext(t.Context(), query, args...); err != nil {
			t.Fatal(err)
		}
	}
	exec(f, "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"+schema)
	return path, exec
}

func (r *reading) goOnIn(read readFunc, database string) *reading {
	r.t.Helper()
	if err := read(r.t.Context(), database, r.checkpoint, r); err != nil {
		r.t.Fatal(err)
	}
	return r
}

func rowsOf(text, edits []byte) []string {
	const maxRows = 16
	return strings.SplitN(string(fuzztest.Spoil(text, edits)), "\n", maxRows)
}

// No message costs the import the one after it, and a second reading changes no total.
func FuzzOpenCodeRows(f *testing.F) {
	const columns = "(id, parent_id, directory DEFAULT '/p', title, version DEFAULT '1', time_created DEFAULT 1, time_updated DEFAULT 1);"
	const next = `{"role":"assistant","modelID":"next","model":{"id":"next"},` + openCodeTimes + `,` + openCodeTokens + `}`
	path, exec := newDatabase(f, "opencode.db", "CREATE TABLE session"+columns+"CREATE TABLE session_v2"+columns+`
		CREATE TABLE message(id, session_id, time_created, time_updated, data); CREATE TABLE part(id, message_id, data);
		CREATE TABLE session_message(id, session_id, type, time_created, time_updated, data); CREATE TABLE session_part(message_id, ordinal, data);
		INSERT INTO session(id) VALUES ('first'); INSERT INTO session_v2(id) VALUES ('second')`)
	for _, kind := range []string{"assistant", "user", "compaction", "idle"} {
		f.Add(kind, []byte(openCodeSecond), []byte{})
	}
	f.Add("", []byte(openCodeFirst), []byte{})
	f.Add("", []byte(`{"role":"user","time":{"created":1767225601000}}`+"\n"+`{"type":"text","text":"go"}`), []byte{})
	downstream, read := newDownstream(f), opencode.New(opencode.Options{}).Read
	f.Fuzz(func(t *testing.T, kind string, text, edits []byte) {
		rows := rowsOf(text, edits)
		exec(t, "DELETE FROM message; DELETE FROM part; DELETE FROM session_message; DELETE FROM session_part")
		addPart := "INSERT INTO session_part VALUES ('a', ?, ?)"
		if kind == "" { // Only the second generation has kinds.
			addPart = "INSERT INTO part VALUES (?, 'a', ?)"
			exec(t, "INSERT INTO message VALUES ('a', 'first', 2, 2, ?), ('b', 'first', 3, 3, ?)", rows[0], next)
		} else {
			exec(t, "INSERT INTO session_message VALUES ('a', 'second', ?, 2, 2, ?), ('b', 'second', 'assistant', 3, 3, ?)", kind, rows[0], next)
		}
		for n, part := range rows[1:] {
			exec(t, addPart, n, part)
		}
		got := (&reading{t: t}).goOnIn(read, path)
		if count(got.records, func(r event.Record) bool { return r.ID == "b" && r.Call != nil }) != 1 {
			t.Fatalf("the next message was not read once, after %q", rows)
		}
		if once := got.tokens(); !maps.Equal(once, got.goOnIn(read, path).tokens()) {
			t.Fatalf("once: %v\ntwice: %v\n%q", once, got.tokens(), rows)
		}
		downstream(t, got.records)
	})
}

// No conversation costs the import the one after it.
func FuzzCursorValues(f *testing.F) {
	path, exec := newDatabase(f, "state.vscdb", `CREATE TABLE cursorDiskKV(key TEXT UNIQUE, value BLOB);
		CREATE TABLE composerHeaders(composerId, lastUpdatedAt, isSubagent, value)`)
	f.Add([]byte(cursorRows), []byte{})
	f.Add([]byte(`{"status":"aborted","createdAt":1767225600000,"subagentInfo":{"parentComposerId":"p","subagentTypeName":"r"},"conversation":[{"type":1,"text":"go"},{"type":2,"text":"ok"}]}`), []byte{})
	downstream, read := newDownstream(f), cursor.New(cursor.Options{}).Read
	f.Fuzz(func(t *testing.T, text, edits []byte) {
		rows := rowsOf(text, edits)
		exec(t, "DELETE FROM cursorDiskKV; DELETE FROM composerHeaders")
		exec(t, "INSERT INTO composerHeaders VALUES ('a', 1, 0, ?)", rows[0])
		exec(t, "INSERT INTO cursorDiskKV VALUES ('composerData:a', ?), ('composerData:the next', ?)",
			[]byte(rows[0]), `{"createdAt":1767225600000,"conversation":[{"type":1,"text":"go"}]}`)
		for n, bubble := range rows[1:] {
			exec(t, "INSERT INTO cursorDiskKV VALUES (?, ?)", "bubbleId:a:"+strconv.Itoa(n+1), []byte(bubble))
		}
		records := (&reading{t: t}).goOnIn(read, path).records
		if count(records, func(r event.Record) bool {
			return r.Session.ID == "the next" && r.Subagent == "" && r.Kind == event.KindPrompt
		}) != 1 {
			t.Fatalf("the next conversation was not read once, after %q", rows)
		}
		if len(edits) == 0 && string(text) == cursorRows && count(records, func(r event.Record) bool { return r.Outcome == event.Failed }) != 1 {
			t.Fatal("the seed's tool call was not read")
		}
		downstream(t, records)
	})
}

func count(records []event.Record, matches func(event.Record) bool) (n int) {
	for _, r := range records {
		if matches(r) {
			n++
		}
	}
	return n
}
