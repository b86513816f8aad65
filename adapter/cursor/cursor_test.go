package cursor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: func() adapter.AgentAdapter { return New(Options{}) }, Start: startCLI, NoUsage: true, NoTimes: true})
}

func TestTranscriptGivesRequestsWithUnknownTokens(t *testing.T) {
	home := t.TempDir()
	path := transcriptPath(home, "/work/my.app", "c")
	notice := `{"role":"user","message":{"content":"<system_notification>done</system_notification><user_query>Tell the user</user_query>"}}` + "\n"
	must(t, save(path, user("list")+shell+reply("Two.")+ended("success")+notice+user("list")+shell+ended("aborted")))
	must(t, save(filepath.Join(path, "..", "subagents", "s.jsonl"), user("list")+shell))
	must(t, save(filepath.Join(home, ".cursor", "chats", "md5", "c", "meta.json"), `{"cwd":"/work/my.app","title":"Files"}`))
	records := adaptertest.Records(t, New(Options{}), home)
	if got, want := adaptertest.Count(records), (adaptertest.Tally{Requests: 4, ToolCalls: 3, ToolErrors: 1, UserPrompts: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if info := *records[0].Info; info != (event.SessionInfo{Project: "/work/my.app", Title: "Files"}) {
		t.Errorf("the session is %+v", info)
	}
	for _, r := range records {
		if r.Session.ID != "c" || r.Call != nil && r.Call.Tokens != nil {
			t.Errorf("a record has another session, or tokens: %+v", r)
		}
	}
}

func TestFolderNameIsTurnedBackIntoEachPathThatFits(t *testing.T) {
	root := t.TempDir()
	for _, folder := range []string{"src/my_app", "src/my", "a/b", "a-b"} {
		must(t, os.MkdirAll(filepath.Join(root, folder), 0o700))
	}
	if got := foldersSpelt(root, []string{"src", "my", "app"}); !slices.Equal(got, []string{filepath.Join(root, "src", "my_app")}) {
		t.Errorf("src-my-app gives %q", got)
	}
	if got := foldersSpelt(root, []string{"a", "b"}); len(got) != 2 {
		t.Errorf("a-b gives %q, want both folders", got)
	}
}

func TestPromptNamesItsMinuteInAnyZone(t *testing.T) {
	for zone, want := range map[string]string{"": "21:05", "+8": "13:05", "+5:30": "15:35", "-3:30": "00:35", "-08:00": "05:05"} {
		if at, ok := parseStamp("Monday, Mar 2, 2026, 9:05 PM (UTC" + zone + ")"); !ok || at.Format("15:04") != want {
			t.Errorf("UTC%s gives %v, want %s", zone, at, want)
		}
	}
}

func openTranscript(t *testing.T, a *Adapter, path, content string, age time.Duration) follow.Reader {
	must(t, save(path, content))
	return a.agent.Open(follow.Session{ID: "c", Path: path, Created: time.Now().Add(-age), Modified: time.Now()})
}

func TestOldLinesAreNeverNews(t *testing.T) {
	path, first := transcriptPath(t.TempDir(), "/app", "c"), user("a")+reply("1")
	wantRead(t, openTranscript(t, New(Options{}), path, first+ended("success"), 0), "prompt:a reply:1 turn_end:succeeded")
	wantRead(t, openTranscript(t, New(Options{}), path, first+ended("success"), time.Hour), "(prompt:a) (reply:1) (turn_end:succeeded)")

	r := openTranscript(t, New(Options{}), path, first+ended("success")+user("b"), time.Hour)
	live := wantRead(t, r, "(prompt:a) (reply:1) (turn_end:succeeded) prompt:b")
	must(t, save(path, first+user("b")+shell+reply("2")+ended("error")))
	live = append(live, wantRead(t, r, "reply:Listing. tool_call:Shell tool_call:succeeded reply:2 turn_end:failed")...)
	must(t, save(path, first+user("edited")))
	wantRead(t, r, "prompt:edited")

	must(t, save(path, first+user("b")+shell+reply("2")))
	imported := adaptertest.Records(t, New(Options{Roots: []string{filepath.Join(path, "../../../../..")}}), t.TempDir())
	if got, want := adaptertest.Count(append(live, imported...)), adaptertest.Count(imported); got != want || want.Requests != 3 {
		t.Errorf("watching and importing add up to %+v, want %+v with 3 requests", got, want)
	}
}

func TestSubagentEndsWithItsRootsTurn(t *testing.T) {
	path := transcriptPath(t.TempDir(), "/app", "c")
	r := openTranscript(t, New(Options{}), path, user("a"), 0)
	wantRead(t, r, "prompt:a")
	must(t, save(filepath.Join(path, "..", "subagents", "s.jsonl"), user("job")))
	wantRead(t, r, "s:prompt:job")
	must(t, save(path, user("a")+ended("success")))
	wantRead(t, r, "turn_end:succeeded s:status:idle")
}

func TestHooksTotalAddsNoRequest(t *testing.T) {
	a, path := New(Options{}), transcriptPath(t.TempDir(), "/app", "c")
	records := wantRead(t, openTranscript(t, a, path, user("a")+reply("1"), 0), "prompt:a reply:1")
	stop := func(generation string) adaptertest.Tally {
		payload := `{"hook_event_name":"stop","conversation_id":"c","generation_id":%q,"status":"completed","input_tokens":90,"output_tokens":7}`
		records = append(records, a.ReadHook(fmt.Appendf(nil, payload, generation)).Records...)
		return adaptertest.Count(records)
	}
	for range 2 {
		if got := stop("g1"); got.Requests != 1 || got.Input != 90 {
			t.Errorf("got %+v, want one request with the hook's tokens", got)
		}
	}
	if got := stop("g2"); got.Input != 180 {
		t.Errorf("the total of a turn that is not yet in the transcript was lost: %+v", got)
	}
}

func TestConversationInStoreAndTranscriptCountsOnce(t *testing.T) {
	home := t.TempDir()
	store := newStore(t, home)
	store.put("c", time.Now(), "", promptBubble, failedBubble, replyBubble)
	store.put("empty", time.Now(), "")
	store.exec(`DROP TABLE composerHeaders`) // as in an older IDE
	stored := adaptertest.Records(t, New(Options{}), home)
	want := adaptertest.Tally{Requests: 2, ToolCalls: 1, ToolErrors: 1, UserPrompts: 1}
	if got := adaptertest.Count(stored); got != want || stored[0].Info.Project != "/work/app" {
		t.Errorf("the store gives %+v of %+v, want %+v", got, stored[0].Info, want)
	}
	must(t, save(transcriptPath(home, "/work/app", "c"), user("list")+shell+reply("Two files.")+ended("success")))
	both := append(stored, adaptertest.Records(t, New(Options{}), home)...)
	if got := adaptertest.Count(both); got != want || slices.ContainsFunc(both, func(r event.Record) bool { return r.Session.ID != "c" }) {
		t.Errorf("both give %+v, want %+v of one session", got, want)
	}
}

func instances(t *testing.T, a *Adapter, m *adaptertest.Machine) string {
	found, err := a.Discover(t.Context(), m.Host())
	must(t, err)
	var names []string
	for _, d := range found {
		names = append(names, fmt.Sprintf("%d:%s:%s", d.PID, d.SessionID, filepath.ToSlash(d.Project)))
	}
	return strings.Join(names, " ")
}

func TestOnlySessionsOfTheCLIAreInstances(t *testing.T) {
	m := adaptertest.NewMachine(t.TempDir())
	m.Spawn(adapter.Process{PID: 1, Name: "node", Args: []string{"agent", script, "--workspace", "app"}}, "/work")
	for _, args := range [][]string{{script, "worker-server"}, {script, "--version"}, {script, "mcp", "list"}, {"/opt/agent/index.js"}} {
		m.Spawn(adapter.Process{PPID: 1, Name: "node", Args: append([]string{"node"}, args...)}, "/work")
	}
	if got := instances(t, New(Options{}), m); got != "1::/work/app" {
		t.Errorf("found %q", got)
	}
}

func TestIDEConversationsShowWhileRecentOrAtWork(t *testing.T) {
	home := t.TempDir()
	a, m, store, hourAgo := New(Options{}), adaptertest.NewMachine(home), newStore(t, home), time.Now().Add(-time.Hour)
	store.put("fresh", time.Now(), "")
	store.put("draft", time.Now(), `"isDraft":true,`)
	store.put("old", hourAgo, "")
	store.put("asking", hourAgo, `"hasBlockingPendingActions":true,`)
	store.put("crashed", hourAgo.Add(-5*time.Hour), `"unfinishedRunAt":1,`)
	store.put("long", hourAgo, "")
	must(t, save(transcriptPath(home, "/work/app", "long"), user("a")))
	m.Spawn(adapter.Process{Name: "cursor", Args: []string{"cursor", "--type=utility"}}, "")
	if got := instances(t, a, m); got != "" {
		t.Errorf("without the IDE, found %q", got)
	}
	ide := m.Spawn(adapter.Process{Name: "Cursor", StartedAt: hourAgo.Add(-time.Hour)}, "")
	m.Spawn(adapter.Process{PID: 7, Name: "node", Args: []string{"node", script}, StartedAt: hourAgo}, "/work/app")
	if got, want := instances(t, a, m), "0:asking:/work/app 0:fresh:/work/app 0:long:/work/app 7::/work/app"; got != want {
		t.Errorf("found %q, want %q", got, want)
	}
	m.Kill(ide.PID)
	if got := instances(t, a, m); got != "7::/work/app" {
		t.Errorf("after the IDE has exited, found %q", got)
	}
}

func TestIDEConversationGoesFromStoreToTranscript(t *testing.T) {
	home := t.TempDir()
	a, m, store := New(Options{}), adaptertest.NewMachine(home), newStore(t, home)
	m.Spawn(adapter.Process{Name: "Cursor"}, "")
	store.put("c", time.Now(), `"hasBlockingPendingActions":true,`, promptBubble)
	instances(t, a, m)
	r := a.agent.Open(a.agent.open["c"])
	wantRead(t, r, "prompt:list status:waitingguessed")
	store.put("c", time.Now(), `"unfinishedRunAt":1,`, promptBubble, failedBubble, `{"type":2,"text":"Two"}`)
	wantRead(t, r, "reply:Listing. tool_call:run_terminal_cmdfailed status:thinking")
	store.put("c", time.Now(), "", promptBubble, failedBubble, replyBubble)
	wantRead(t, r, "reply:Two files. turn_end:succeeded")

	path := transcriptPath(home, "/work/app", "c")
	must(t, save(path, user("list")+shell+reply("Two files.")+ended("success")+user("more")))
	wantRead(t, r, "tool_call:Shell tool_call:succeeded prompt:more")
	must(t, os.Remove(path))
	wantRead(t, r, "")
}
