package cursor

import (
	"hash/fnv"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// young is the age up to which a session has no past when it is first read.
	young = 10 * time.Second
	// maxSeen bounds the facts that are remembered. Past it, a rewrite relies on ids alone.
	maxSeen = 100_000
)

// A news is a sink that tells what is new from what is old, which lines with no
// times do not say. After the first read, a fact that it has not seen happens
// now. Of the first read only the last turn can be news.
type news struct {
	tail.Sink
	turns    *latestTurns
	seen     map[uint64]struct{}
	caughtUp bool
	// turn is the first read's latest turn, and earlier says that one came before it.
	turn    []event.Record
	earlier bool
	// moved says that the present read has found something.
	moved bool
}

// during passes what read emits on to out.
func (n *news) during(s follow.Session, out tail.Sink, read func() error) error {
	n.Sink, n.moved = out, false
	err := read()
	if !n.caughtUp {
		// A resume rewrites the file, so a finished turn may be of any age.
		n.release(endsTurn(n.turn) && (n.earlier || time.Since(s.Created) > young), s.Modified)
		n.caughtUp = err == nil
	}
	return err
}

func endsTurn(records []event.Record) (ended bool) {
	for _, r := range records {
		if r.Subagent == "" && r.ID != "" {
			ended = r.Kind == event.KindTurnEnd
		}
	}
	return ended
}

func (n *news) Emit(records ...event.Record) {
	for _, r := range records {
		if r.ID != "" && !n.isNew(r) {
			continue
		}
		n.moved = true
		switch {
		case n.caughtUp:
			r.Start = time.Now()
			n.turns.note(r)
			n.Sink.Emit(r)
		case r.Kind == event.KindSession && r.Subagent == "":
			n.Sink.Emit(r)
		case r.Kind == event.KindPrompt && r.Subagent == "" && len(n.turn) > 0:
			n.release(true, time.Time{})
			n.turn, n.earlier = []event.Record{r}, true
		default:
			n.turn = append(n.turn, r)
		}
	}
}

// release emits the turn that is held. The root agent's part is dated by the last
// change, since its prompt names only the minute.
func (n *news) release(old bool, modified time.Time) {
	for i := range n.turn {
		r := &n.turn[i]
		if r.Replay = old; r.Subagent == "" && (!old || modified.Sub(r.Start) < time.Minute) {
			r.Start = timing.Latest(r.Start, modified)
		}
		n.turns.note(*r)
	}
	n.Sink.Emit(n.turn...)
	n.turn = nil
}

func (n *news) isNew(r event.Record) bool {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(r.ID + string(r.Outcome)))
	if _, seen := n.seen[hash.Sum64()]; seen {
		return false
	}
	if n.seen == nil {
		n.seen = map[uint64]struct{}{}
	}
	if len(n.seen) < maxSeen {
		n.seen[hash.Sum64()] = struct{}{}
	}
	return true
}
