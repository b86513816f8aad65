package pipeline

import (
	"strconv"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// maxConnections is how many of a session's connections have a note each.
	// Later ones are summed for each of maxSums hosts, and then for otherHosts.
	maxConnections = 5000
	maxSums        = 256
	otherHosts     = "(other hosts)"
	// maxStanding bounds a session's other notes, which are each stored once.
	maxStanding = 512
)

// A dossier bounds the evidence of one session.
type dossier struct {
	connections int
	// open has the connections that have a note and no end.
	open     map[string]bool
	standing map[string]bool
	sums     map[destination]*sum
}

type destination struct{ host, port, transport, blocked, loopback string }

// A sum only grows, so history's merge of its sightings is the latest.
type sum struct {
	first             event.Record
	requests, out, in int64
}

// admit returns what history is to keep for a note, if anything.
func (d *dossier) admit(note event.Record) (event.Record, bool) {
	if d.open == nil {
		d.open, d.standing, d.sums = map[string]bool{}, map[string]bool{}, map[destination]*sum{}
	}
	if note.Name != event.NoteConnection {
		isNew := !d.standing[note.ID] && len(d.standing) < maxStanding
		if isNew {
			d.standing[note.ID] = true
		}
		return note, isNew
	}
	ended := !note.End.IsZero()
	if !d.open[note.ID] {
		if d.connections == maxConnections && ended {
			return d.addToSum(note), true
		} else if d.connections == maxConnections {
			return note, false
		}
		d.connections++
	}
	if d.open[note.ID] = true; ended {
		delete(d.open, note.ID)
	}
	return note, true
}

func (d *dossier) addToSum(note event.Record) event.Record {
	a := note.Attrs
	to := destination{a["host"], a["port"], a["transport"], a["blocked"], a["loopback"]}
	if d.sums[to] == nil && len(d.sums) >= maxSums {
		to = destination{host: otherHosts, blocked: to.blocked, loopback: to.loopback}
	}
	s := d.sums[to]
	if s == nil {
		s = &sum{first: event.Record{Kind: note.Kind, Name: note.Name, ID: note.ID, Session: note.Session, Source: note.Source, Start: note.Start}}
		d.sums[to] = s
	}
	out, _ := strconv.ParseInt(a["bytesOut"], 10, 64)
	in, _ := strconv.ParseInt(a["bytesIn"], 10, 64)
	s.requests, s.out, s.in = s.requests+1, s.out+out, s.in+in

	summed := s.first
	summed.End, summed.Attrs = note.End, map[string]string{
		"host": to.host, "port": to.port, "transport": to.transport, "blocked": to.blocked, "loopback": to.loopback,
		"requests": strconv.FormatInt(s.requests, 10), "bytesOut": strconv.FormatInt(s.out, 10), "bytesIn": strconv.FormatInt(s.in, 10),
	}
	return summed
}
