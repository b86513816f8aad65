package claudecode_test

import (
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestStatusIsStatedByThePIDFile(t *testing.T) {
	f := newFixture(t)
	p := f.spawn()
	f.announce(p, sessionA)
	out := f.watch()
	want := ""
	for i, step := range [][3]string{
		{"busy", "", "status stated thinking"},
		{"waiting", "permission prompt", "; status stated waiting permission"},
		{"waiting", "input needed", "; status stated waiting question"},
		{"shell", "", "; status stated idle"},
		{"novel", "", "; status stated"},
	} {
		f.announce(p, sessionA, "status", step[0], "waitingFor", step[1], "statusUpdatedAt", 1000+i)
		want += step[2]
		out.await(t, want, "status")
	}
	equal(t, only(out.all(), event.KindStatus)[0].Start.UnixMilli(), 1000)
}

func TestWatchWaitsForItsOwnTranscript(t *testing.T) {
	f := newFixture(t)
	f.add(sessionB, user("the newest file"))
	f.announce(f.spawn(), sessionA, "status", "idle")
	out := f.watch()
	first := out.all()[0]
	equal(t, []any{first.Kind, first.Session.ID}, []any{event.KindSession, sessionA})
	f.add(sessionA, user("mine"))
	out.await(t, "prompt mine", "prompt")
}

func TestClearIsLiveAndResumedHistoryIsAReplay(t *testing.T) {
	f := newFixture(t)
	f.add(sessionC, with(user("last week"), "timestamp", time.Now().Add(-7*24*time.Hour)))
	p := f.spawn()
	f.announce(p, sessionA)
	out := f.watch()

	f.add(sessionA, user("first"))
	f.add(sessionB, user("cleared"))
	f.announce(p, sessionB)
	out.await(t, "prompt first; prompt cleared", "prompt")

	f.announce(p, sessionC)
	f.add(sessionC, user("resumed"))
	out.await(t, "prompt first; prompt cleared; prompt last week replayed; prompt resumed", "prompt")

	current := ""
	for _, r := range out.all() {
		if r.Session.ID != current {
			equal(t, r.Kind, event.KindSession)
			current = r.Session.ID
		}
	}
}

func TestSubagentsAreReportedInOrderAmongTheirParent(t *testing.T) {
	f := newFixture(t)
	f.announce(f.spawn(), sessionA)
	f.add(sessionA, user("go"))
	f.add(sessionA+"/subagents/agent-x", user("task"), answer("m1"))
	f.add(sessionA, with(result("t", "ok", false), "toolUseResult", object{"agentId": "x", "status": "completed"}), answer("m2"))
	out := f.watch()
	want := "prompt go; x prompt task; x turn_end succeeded; turn_end succeeded"
	out.await(t, want, "prompt", "turn_end")

	f.add(sessionA+"/subagents/workflows/w1/agent-y", user("deep"))
	out.await(t, want+"; y prompt deep", "prompt", "turn_end")
	f.add(sessionA+"/subagents/workflows/w1/agent-y", answer("m3"))
	out.await(t, want+"; y prompt deep; y turn_end succeeded", "prompt", "turn_end")
}

func TestBackgroundSubagentOutlivesTheTurnUntilItsParentHearsOfItsEnd(t *testing.T) {
	f := newFixture(t)
	f.announce(f.spawn(), sessionA)
	f.add(sessionA+"/subagents/agent-x", user("task"))
	f.add(sessionA, user("go"), with(result("t", "ok", false), "toolUseResult", object{"agentId": "x", "status": "async_launched"}),
		answer("m1"), with(system("turn_duration"), "pendingBackgroundAgentCount", 1))
	out := f.watch()
	out.await(t, "turn_end succeeded", "turn_end")
	f.add(sessionA, user("<task-notification><task-id>x</task-id><status>killed</status>"), answer("m2"), system("turn_duration"))
	out.await(t, "turn_end succeeded; x turn_end interrupted; turn_end succeeded", "turn_end")
}

func TestSubagentOfAnEarlierProcessIsNotStillWorking(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA+"/subagents/agent-x", with(user("task"), "timestamp", time.Now().Add(-time.Hour)))
	f.announce(f.spawn(), sessionA)
	f.watch().await(t, "x turn_end interrupted", "turn_end")
}

func TestOlderVersionsSubagentIsReadFromBesideItsParent(t *testing.T) {
	f := newFixture(t)
	f.announce(f.spawn(), sessionA)
	f.add("agent-x", with(user("task"), "sessionId", sessionA), with(assistant("m", nil, output(9), text("Hi")), "sessionId", sessionA))
	f.add(sessionA, with(result("t", "ok", false), "toolUseResult", object{"agentId": "x", "status": "completed"}))
	f.watch().await(t, "x model_call; x turn_end succeeded", "model_call", "turn_end")
}

func TestSilenceAfterAnOlderVersionsReplyIsAGuessedIdle(t *testing.T) {
	f := newFixture(t)
	f.version, f.clock = "2.0.1", time.Now().Add(-30*time.Second)
	f.spawn()
	f.add(sessionA, user("go"), assistant("m", nil, output(9), text("Hi")))
	f.watch().await(t, "status guessed idle", "status", "turn_end")
}
