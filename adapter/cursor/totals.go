package cursor

import (
	"strings"
	"sync"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxTurns bounds the sessions whose latest turn is remembered.
const maxTurns = 1024

// latestTurns lets the stop hook, which gives a turn's tokens as one total, put
// them on the turn's first request. As a call of its own they would add a request.
type latestTurns struct {
	mu        sync.Mutex
	bySession map[string]*latestTurn
}

type latestTurn struct{ firstCall, total string }

// note takes each record that a watcher reports.
func (l *latestTurns) note(r event.Record) {
	if r.Kind != event.KindPrompt || r.Subagent != "" || r.Replay {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bySession == nil || len(l.bySession) >= maxTurns {
		l.bySession = map[string]*latestTurn{}
	}
	turn, _, _ := strings.Cut(r.ID, "-")
	t := teller{Session: r.Session.ID, Turn: turn, Calls: 1}
	l.bySession[r.Session.ID] = &latestTurn{firstCall: t.callID()}
}

// place gives a total the id of its turn's first request. If the latest turn has
// another total already, the transcript is behind, and this one keeps its own id.
func (l *latestTurns) place(session string, total event.Record) event.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	if turn := l.bySession[session]; turn != nil && (turn.total == "" || turn.total == total.ID) {
		turn.total, total.ID = total.ID, turn.firstCall
	}
	return total
}
