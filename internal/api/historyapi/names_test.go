package historyapi

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestSessionWithNoTitleHasItsFirstPrompt(t *testing.T) {
	title := fact(event.KindSession, "titled", "", 0, "")
	title.Info = &event.SessionInfo{Title: "Named"}
	task := prompt("plain", "p0", 1, "Find the Makefile")
	task.Subagent = "explorer"
	r := newRig(t, task, prompt("plain", "p2", 2, "later"), prompt("plain", "p1", 1, "Mend\n  the build"), title, prompt("titled", "p3", 3, "other"))

	got := map[string]string{}
	for _, s := range ask[history.SessionPage](r, "sessions").Sessions {
		got[s.ID] = s.FirstPrompt
	}
	equal(t, "listed", got, map[string]string{"plain": "Mend the build", "titled": ""})
	equal(t, "alone", ask[history.Session](r, "sessions/plain").FirstPrompt, "Mend the build")
}

func TestHitNamesItsOwnOfTwoSessionsWithOneID(t *testing.T) {
	namesake := prompt("twin", "p2", 2, "hay")
	namesake.Session.Agent = "other"
	r := newRig(t, prompt("twin", "p1", 1, "needle"), namesake)

	hit := ask[history.SearchPage](r, "search?q=needle").Hits[0]
	equal(t, "agent", ask[history.Session](r, "sessions/"+hit.SessionUUID).Agent, "tester")
}
