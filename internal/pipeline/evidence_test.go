package pipeline_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func connection(id, host string, ended bool) event.Record {
	note := event.Record{Kind: event.KindNote, Name: event.NoteConnection, ID: id, Source: event.SourceProxy, Start: tick(),
		Attrs: map[string]string{"host": host, "path": "/search/me", "bytesOut": "3", "bytesIn": "40"}}
	if ended {
		note.End = tick()
	}
	return note
}

// tunnel is traffic that tells only of its run.
func (l *launched) tunnel(id string, ended bool) {
	l.Witness(adapter.Evidence{Origin: adapter.Origin{Agent: robot, PID: l.own.PID}, Run: "run", Notes: []event.Record{connection(id, "a.test", ended)}})
}

func (l *launched) callIn(session string) {
	l.Witness(adapter.Evidence{Origin: adapter.Origin{Agent: robot, PID: l.own.PID, SessionID: session}, Run: "run", Leads: true})
}

func (l *launched) expectNotes(want ...string) {
	l.t.Helper()
	var got []string
	for _, line := range l.kept {
		if note, ok := strings.CutPrefix(line, "note "); ok {
			got = append(got, strings.TrimSuffix(note, " of 0"))
		}
	}
	if l.kept = nil; !slices.Equal(got, want) {
		l.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestEvidenceFollowsItsRunFromBeforeItsSessionToAfterItsEnd(t *testing.T) {
	withLaunched(t, func(l *launched) {
		l.tunnel("early", true)
		l.tunnel("long", false)
		l.expectNotes()
		l.callIn("first")
		l.expectNotes("early in first", "long in first")
		l.callIn("second")
		l.tunnel("long", true)
		l.tunnel("next", true)
		l.expectNotes("long in first", "next in second")
		time.Sleep(time.Hour)
		l.tunnel("late", true)
		l.expectNotes("late in second")
		l.expect("")
		if all := l.Snapshot().Instances; len(all) > 0 {
			t.Errorf("evidence made instances: %+v", all)
		}
	})
}

func TestEvidenceOfAnUnreadAgentFollowsItsFiles(t *testing.T) {
	withLaunched(t, func(l *launched) {
		sink := l.find()
		sink.Emit(session("unused", event.SessionInfo{}))
		l.tunnel("early", true)
		l.expectNotes()
		sink.Emit(session("first", event.SessionInfo{}), usage("call", 1))
		l.expectNotes("early in first")
		sink.Emit(session("second", event.SessionInfo{}))
		l.tunnel("next", true)
		l.expectNotes("next in second")
	})
}

// merging is a history that joins sightings.
type merging struct {
	shelf
	facts  map[string]event.Record
	writes int
}

func (m *merging) Keep(records []event.Record) {
	for _, r := range records {
		m.facts[r.ID], m.writes = event.Merge(m.facts[r.ID], r), m.writes+1
	}
}

func TestEvidenceIsBoundedAndLosesNoByte(t *testing.T) {
	kept := &merging{facts: map[string]event.Record{}}
	withOptions(t, pipeline.Options{History: kept, Privacy: "none"}, func(r *rig) {
		const connections = 7000
		for i := range connections {
			for _, ended := range []bool{false, true} {
				r.Witness(adapter.Evidence{Origin: adapter.Origin{Agent: robot, SessionID: "s"},
					Notes: []event.Record{event.ProxiedNote("all"), connection(strconv.Itoa(i), fmt.Sprint(i%1000, ".test"), ended)}})
			}
		}
		var requests, in int
		for _, note := range kept.facts {
			if note.Attrs["path"] != "" {
				t.Fatalf("a path was kept: %+v", note)
			}
			if note.Name == event.NoteConnection {
				n, _ := strconv.Atoi(note.Attrs["requests"])
				bytes, _ := strconv.Atoi(note.Attrs["bytesIn"])
				requests, in = requests+max(n, 1), in+bytes
			}
		}
		if len(kept.facts) != 1+5000+256+1 || kept.writes != 1+5000+connections || requests != connections || in != 40*connections {
			t.Errorf("%d notes in %d writes tell of %d requests and %d bytes", len(kept.facts), kept.writes, requests, in)
		}
	})
}

func TestEvidenceOfAnyProgramJoinsItsCalls(t *testing.T) {
	withLaunched(t, func(l *launched) {
		from, call := adapter.Origin{PID: l.worker}, usage("call", 1)
		call.Source = event.SourceProxy
		l.Witness(adapter.Evidence{Origin: from, Run: "run", Notes: []event.Record{connection("early", "a.test", true)}})
		l.Report(from, call)
		l.Witness(adapter.Evidence{Origin: from, Run: "run", Notes: []event.Record{connection("own", "a.test", true)}})
		session := strings.Fields(l.kept[0])[3]
		l.expectNotes("early in "+session, "own in "+session)
	})
}
