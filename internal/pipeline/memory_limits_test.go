package pipeline

import (
	"hash/maphash"
	"strconv"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestTheEvidenceOfTheLatest512RunsIsFollowed(t *testing.T) {
	var trails latest[int, trail]
	var seen []*trail
	for run := range 2*512 + 1 {
		seen = append(seen, trails.get(run))
	}
	if trails.get(512) != seen[512] || trails.get(511) == seen[511] {
		t.Error("the edge is not 512 runs back")
	}
}

func TestAFactIsRecognisedUntil500000KeysFollowIt(t *testing.T) {
	l := newLedger(maphash.MakeSeed())
	fill := func(keys uint64) {
		for key := range keys {
			l.retired.add(key)
		}
	}
	prompt := event.Record{Kind: event.KindPrompt, ID: "first", Session: event.Session{Agent: "a", ID: "s"}}
	fill(500_000 - 1) // The last of a generation is the soonest forgotten.
	l.retire(&fact{hashes: l.hashesOf(prompt)})
	fill(500_000)
	if _, counted := l.add(prompt, false); counted {
		t.Fatal("it is counted again too soon")
	}
	fill(1)
	if _, counted := l.add(prompt, false); !counted {
		t.Error("it is still remembered")
	}
}

func TestResultsReachThe256RunningCallsBeforeTheLatestFacts(t *testing.T) {
	l := newLedger(maphash.MakeSeed())
	add := func(id int, outcome event.Outcome) bool {
		_, news := l.add(event.Record{Kind: event.KindToolCall, ID: strconv.Itoa(id), Session: event.Session{Agent: "a", ID: "s"}, Outcome: outcome}, false)
		return news
	}
	for id := range 256 + 257 {
		add(id, "")
	}
	if oldest, next := add(0, event.Succeeded), add(1, event.Succeeded); oldest || !next {
		t.Errorf("the oldest's result is news: %t; the next's: %t", oldest, next)
	}
}
