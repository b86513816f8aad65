package codex

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A feed is a running Watch, whose records it tells as short phrases.
type feed struct {
	t       testing.TB
	phrases chan string
	stop    func()
}

func (r *rig) watch(d adapter.Descriptor) *feed {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error)
	f := &feed{t: r.t, phrases: make(chan string, 1000)}
	f.stop = sync.OnceFunc(func() { cancel(); must(r.t, <-done) })
	r.t.Cleanup(f.stop)
	go func() { done <- r.adapter.Watch(ctx, d, f) }()
	f.await("caught up")
	return f
}

func (f *feed) CaughtUp()                   { f.phrases <- "caught up" }
func (f *feed) Skip(path string, err error) { f.t.Errorf("skipped in %s: %v", path, err) }

func (f *feed) Emit(records ...event.Record) {
	for _, r := range records {
		phrase := fmt.Sprintln(r.Kind, r.Outcome, r.Text)
		if r.Status != nil {
			phrase += fmt.Sprintln(r.Status.State, r.Status.Reason, r.Status.Basis)
		}
		if r.Info != nil {
			phrase += r.Session.ID + " " + r.Info.Title
		}
		if r.Subagent != "" {
			phrase += " of subagent"
		}
		if r.Replay {
			phrase += " replayed"
		}
		f.phrases <- strings.Join(strings.Fields(phrase), " ")
	}
}

// await skips to each of the phrases in turn.
func (f *feed) await(phrases ...string) {
	f.t.Helper()
	var seen []string
	for deadline := time.After(30 * time.Second); len(phrases) > 0; {
		select {
		case phrase := <-f.phrases:
			if seen = append(seen, phrase); phrase == phrases[0] {
				phrases = phrases[1:]
			}
		case <-deadline:
			f.t.Fatalf("no %q after %q", phrases[0], seen)
		}
	}
}

// session starts a TUI, and watches it from before its first prompt.
func (r *rig) session() (p *fake, thread string, f *feed) {
	p = r.startAgo(time.Minute, "codex", "--no-daemon")
	thread = p.load(newID(time.Minute))
	return p, thread, r.watch(r.expect(p.name())[0])
}

func TestWatchFollowsATUIToAnOldThreadAndReplaysItsPast(t *testing.T) {
	r := newRig(t)
	p, _, f := r.session()
	old := newID(40 * 24 * time.Hour)
	p.load(old, lineAt(idTime(old), "session_meta", `"id":"`+old+`"`), lineAt(idTime(old), "event_msg", `"type":"task_started","turn_id":"killed"`))
	r.expect(p.name())
	f.await("session "+old, "status thinking replayed", "turn_end interrupted replayed")

	appendLines(t, r.rollout(old), started("2"), said("again"))
	f.await("prompt again")
	appendLines(t, filepath.Join(r.root, "session_index.jsonl"), `{"id":"`+old+`","thread_name":"Named","updated_at":"2100-01-01T00:00:00Z"}`)
	f.await("session " + old + " Named")
}

func TestAThreadThatATUIComesBackToIsReplayed(t *testing.T) {
	r := newRig(t)
	p, first, f := r.session()
	appendLines(t, r.rollout(first), meta(first, ""), lineAt(time.Now().Add(-time.Second), "event_msg", `"type":"user_message","message":"hi"`))
	f.await("prompt hi")
	second := newID(0)
	p.load(second, meta(second, ""))
	r.expect(p.name())
	f.await("session " + second)

	must(t, os.Remove(r.lock(second)))
	r.expect(p.name())
	f.await("session "+first, "prompt hi replayed")
}

func TestASlowSubagentIsNotTakenForANewThread(t *testing.T) {
	r := newRig(t)
	p := r.startAgo(time.Minute, "codex", "--no-daemon")
	thread := newID(time.Minute)
	p.load(thread, meta(thread, ""), started("1"))
	r.watch(r.expect(p.name())[0])
	p.load(newID(5 * time.Second))
	equal(t, "thread", r.expect(p.name())[0].SessionID, thread)
}

func TestWatchFollowsAThreadToItsNewFile(t *testing.T) {
	r := newRig(t)
	p, thread, f := r.session()
	appendLines(t, r.rollout(thread), meta(thread, ""), said("first"))
	f.await("prompt first")

	moved := strings.TrimSuffix(r.rollout(thread), ".jsonl") + "_" + newID(0) + ".jsonl"
	appendLines(t, moved, meta(thread, ""), said("edited"))
	equal(t, "rollout", r.expect(p.name())[0].WatchPath, moved)
	f.await("prompt edited")
}

func TestWatchFollowsSubagentsWithoutAScan(t *testing.T) {
	r := newRig(t)
	_, thread, f := r.session()
	child := newID(0)
	appendLines(t, r.rollout(thread), meta(thread, ""), started("1"),
		line("event_msg", `"type":"sub_agent_activity","kind":"started","agent_path":"/root/kid","agent_thread_id":"`+child+`"`))
	f.await("session " + thread + " kid of subagent")
	appendLines(t, r.rollout(child), meta(child, childOf(thread)), started("2"), completed(""))
	f.await("turn_end succeeded of subagent")
}

func TestAReplyEndsATurnThatHasNoMarkers(t *testing.T) {
	r := newRig(t)
	_, thread, f := r.session()
	appendLines(t, r.rollout(thread), meta(thread, ""), said("hi"), line("response_item", `"type":"message","role":"assistant"`))
	f.await("turn_end succeeded")

	appendLines(t, r.rollout(thread), said("bye"), line("response_item", `"type":"message","role":"assistant"`))
	f.stop() // it exits at once
	f.await("prompt bye", "turn_end succeeded")
}

const escalated = `{"cmd":"make install","sandbox_permissions":"require_escalated"}`

func TestWaitingIsGuessedUntilTheCommandStarts(t *testing.T) {
	r := newRig(t)
	p, thread, f := r.session()
	appendLines(t, r.rollout(thread), meta(thread, ""), started("1"), line("turn_context", `"approval_policy":"on-request"`), called("c", "exec_command", escalated))
	f.await("tool_call", "status waiting permission guessed")
	r.Spawn(adapter.Process{PPID: p.PID, Name: "make", Args: []string{"make", "install"}}, "/project")
	f.await("status thinking")

	appendLines(t, r.rollout(thread), returned("c", ""), called("q", "request_user_input", "{}"))
	f.await("status waiting question")
}

func TestOnlyACallThatCanAskMayWait(t *testing.T) {
	for _, c := range []struct {
		settings, input string
		want            event.Reason
	}{
		{`"approval_policy":"on-request"`, escalated, event.ReasonPermission},
		{`"approval_policy":"on-request"`, `{"cmd":"sleep 600"}`, ""},
		{`"approval_policy":"untrusted"`, `{"cmd":"sleep 600"}`, event.ReasonPermission},
		{`"approval_policy":"never"`, escalated, ""},
		{`"approval_policy":"on-request","approvals_reviewer":"auto_review"`, escalated, ""},
	} {
		var p parser
		p.settings(gjson.Parse("{" + c.settings + "}"))
		equal(t, c.settings+c.input, p.mayAsk("exec_command", c.input), c.want)
	}
}

// serveControl plays the daemon's socket, and hands over each connection.
func serveControl(t *testing.T, root string) <-chan *websocket.Conn {
	short, err := os.MkdirTemp("", "amp") // a socket's path must be short
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(short, "s"))
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(socketPath(root)), 0o700))
	must(t, os.Symlink(listener.Addr().String(), socketPath(root)))
	conns := make(chan *websocket.Conn, 16)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			conns <- conn
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close(); _ = os.RemoveAll(short) })
	return conns
}

func TestTheControlSocketStatesWaitingReconnectsAndAnswersNothing(t *testing.T) {
	r := newRig(t)
	r.adapter = New(Options{ControlSocket: true})
	conns, thread := serveControl(t, r.root), newID(0)
	r.startDaemon().load(thread, meta(thread, ""))
	f := r.watch(r.expect("codex-" + thread)[0])

	for range 2 {
		conn := <-conns
		send := func(message string) { must(t, conn.Write(t.Context(), websocket.MessageText, []byte(message))) }
		answer := func(method, result string) {
			_, data, err := conn.Read(t.Context())
			must(t, err)
			equal(t, "the client's next message", gjson.GetBytes(data, "method").Str, method)
			if id := gjson.GetBytes(data, "id"); id.Exists() {
				send(`{"id":` + id.Raw + `,"method":"item/commandExecution/requestApproval","params":{}}`)
				send(`{"id":` + id.Raw + `,"result":` + result + `}`)
			}
		}
		answer("initialize", "{}")
		answer("initialized", "")
		answer("thread/loaded/list", `{"data":["`+thread+`"]}`)
		answer("thread/read", `{"thread":{"id":"`+thread+`","status":{"type":"active","activeFlags":["waitingOnApproval"]}}}`)
		f.await("status waiting permission stated")
		send(`{"method":"thread/status/changed","params":{"threadId":"` + thread + `","status":{"type":"idle"}}}`)
		f.await("status idle stated")
		must(t, conn.CloseNow())
		f.await("status stated")
	}
}
