package pipeline

import (
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/track"
)

const (
	// maxRecent is how many facts of an instance can still be added to, and
	// how many more tool calls can wait for their result.
	maxRecent = 256
	// maxRetired is how many older facts are at least recognised, so that a
	// file that is read again counts nothing twice.
	maxRetired = 500_000
	// maxOutlived is the same for all the traces that are no longer instances.
	maxOutlived = 100_000
)

// A ledger remembers the facts of one instance, to tell what a sighting adds.
// It knows keys by their hashes, which are a tenth of the size.
type ledger struct {
	seed   maphash.Seed
	recent map[uint64]*fact
	// settled and running hold the recent facts, oldest first. A tool call
	// that has no result when its time comes moves from one to the other.
	settled, running []*fact
	retired          generations
}

// generations is a set that drops its older half when the newer is full.
type generations struct {
	limit        int
	newer, older map[uint64]struct{}
}

func (g *generations) add(hash uint64) {
	if g.newer == nil || len(g.newer) >= g.limit {
		g.older, g.newer = g.newer, map[uint64]struct{}{}
	}
	g.newer[hash] = struct{}{}
}

func (g *generations) has(hash uint64) bool {
	_, newer := g.newer[hash]
	_, older := g.older[hash]
	return newer || older
}

type fact struct {
	record event.Record
	hashes []uint64
	// borrowed is as in [track.Change].
	borrowed bool
}

func newLedger(seed maphash.Seed) *ledger {
	return &ledger{seed: seed, recent: map[uint64]*fact{}, retired: generations{limit: maxRetired}}
}

// keysOf lists a record's keys, its own id first.
func keysOf(r event.Record) []event.Key {
	var keys []event.Key
	if r.Kind == event.KindSession || r.Kind == event.KindStatus || r.Kind == event.KindQuota {
		return nil
	}
	if key, ok := r.Key(); ok {
		keys = append(keys, key)
	}
	if key, ok := r.RequestKey(); ok {
		keys = append(keys, key)
	}
	return keys
}

func (l *ledger) hashesOf(r event.Record) []uint64 {
	var hashes []uint64
	for _, key := range keysOf(r) {
		hashes = append(hashes, maphash.Comparable(l.seed, key))
	}
	return hashes
}

// owns reports whether the ledger has the fact that r is a sighting of, and
// has not just borrowed it.
func (l *ledger) owns(r event.Record) bool {
	hashes := l.hashesOf(r)
	return len(hashes) > 0 && (l.retired.has(hashes[0]) || slices.ContainsFunc(l.matches(r, hashes), func(f *fact) bool { return !f.borrowed }))
}

// add merges a sighting into the ledger, and reports whether it told anything new.
func (l *ledger) add(r event.Record, borrowed bool) (track.Change, bool) {
	change := track.Change{Record: r, At: r.Time(), Replay: r.Replay, Borrowed: borrowed}
	hashes := l.hashesOf(r)
	if len(hashes) == 0 || r.Copied {
		return change, true
	}
	matches := l.matches(r, hashes)
	if len(matches) == 0 && l.retired.has(hashes[0]) {
		return change, false
	}
	for _, match := range matches {
		change.Before = append(change.Before, match.record)
		change.Record = event.Merge(match.record, change.Record)
	}
	l.keep(change, hashes, matches)
	return change, len(matches) != 1 || !reflect.DeepEqual(change.Before[0], change.Record)
}

// matches finds the recent facts that r is a sighting of.
func (l *ledger) matches(r event.Record, hashes []uint64) []*fact {
	var found []*fact
	for _, hash := range hashes {
		f := l.recent[hash]
		if f != nil && !slices.Contains(found, f) && (r.ID == "" || f.record.ID == "" || f.record.ID == r.ID) {
			found = append(found, f)
		}
	}
	return found
}

// keep stores a merged record in place of its matches.
func (l *ledger) keep(c track.Change, hashes []uint64, matches []*fact) {
	kept := &fact{borrowed: c.Borrowed}
	if len(matches) > 0 {
		kept = matches[0]
	} else {
		l.settled = append(l.settled, kept)
	}
	kept.record = c.Record
	for _, absorbed := range matches[min(1, len(matches)):] {
		for _, hash := range absorbed.hashes {
			delete(l.recent, hash)
		}
		hashes, absorbed.hashes = append(hashes, absorbed.hashes...), nil
	}
	for _, hash := range hashes {
		// A request id that several calls share stays with the first.
		if l.recent[hash] == nil {
			l.recent[hash] = kept
			kept.hashes = append(kept.hashes, hash)
		}
	}
	l.makeRoom()
}

func (l *ledger) makeRoom() {
	if len(l.settled) <= maxRecent {
		return
	}
	oldest := l.settled[0]
	l.settled = slices.Delete(l.settled, 0, 1)
	if !oldest.isRunning() {
		l.retire(oldest)
		return
	}
	l.running = append(l.running, oldest)
	if len(l.running) > maxRecent {
		i := max(0, slices.IndexFunc(l.running, func(f *fact) bool { return !f.isRunning() }))
		l.retire(l.running[i])
		l.running = slices.Delete(l.running, i, i+1)
	}
}

// isRunning holds for a fact that has no end yet, and a model call that has no id yet.
func (f *fact) isRunning() bool {
	return f.isOpen() || f.record.Kind == event.KindModelCall && f.record.ID == ""
}

func (f *fact) isOpen() bool {
	return f.record.Kind == event.KindToolCall && f.record.Outcome == "" || f.record.Span != nil && f.record.Span.Open
}

func (l *ledger) retire(f *fact) {
	for _, hash := range f.hashes {
		delete(l.recent, hash)
		l.retired.add(hash)
	}
}

// bequeath adds the facts that have ended to a set that outlasts the ledger.
func (l *ledger) bequeath(to *generations) {
	for hash := range l.retired.newer {
		to.add(hash)
	}
	for hash, f := range l.recent {
		if !f.isOpen() {
			to.add(hash)
		}
	}
}
