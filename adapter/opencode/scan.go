package opencode

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"

	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// pageSize is about how many bytes of rows one snapshot is used for. A row
	// counts for at least rowCost.
	pageSize = 4 << 20
	rowCost  = 2 << 10
	// lateness is how long after its time a message may be stored, in milliseconds.
	lateness = 2000
	// maxDepth bounds the nesting of subagents.
	maxDepth = 32
)

// A mark is how far a session has been read: the stamp that it had, and the
// time from which its messages may still change. Once the model has been asked
// again, all that came before is final.
type mark [2]int64

func (m mark) stamp() int64 { return m[0] }
func (m mark) from() int64  { return m[1] }

// A scanner reads what has changed in a database.
type scanner struct {
	path string
	// root limits it to one session and its subagents.
	root  string
	marks map[string]mark
}

// A reading is what one snapshot gave of one session.
type reading struct {
	key     string
	mark    mark
	records []event.Record
	skipped []error
}

// A task is a session that has changed.
type task struct {
	session
	from position
}

func (s session) key() string { return strconv.Itoa(int(s.generation)) + s.id }

// scan hands over one page of readings at a time, with the marks already moved past it.
func (sc *scanner) scan(ctx context.Context, take func([]reading) error) error {
	var todo []task
	for listed := false; !listed || len(todo) > 0; listed = true {
		var page []reading
		var rest []task
		var present map[string]bool
		err := livedb.Read(ctx, sc.path, func(tx *sql.Tx) error {
			t, err := openTables(ctx, tx)
			if rest = todo; err == nil && !listed {
				rest, present, err = sc.changed(ctx, t)
			}
			if err == nil {
				page, rest, err = readPage(ctx, t, rest)
			}
			return err
		})
		if err != nil {
			return err
		}
		if !listed {
			maps.DeleteFunc(sc.marks, func(key string, _ mark) bool { return !present[key] })
		}
		for _, r := range page {
			sc.marks[r.key] = r.mark
		}
		if err := take(page); err != nil {
			return err
		}
		todo = rest
	}
	return nil
}

// changed lists the sessions to read, parents first, and the keys of all.
func (sc *scanner) changed(ctx context.Context, t tables) (todo []task, present map[string]bool, err error) {
	sessions, err := t.family(ctx, sc.root)
	parents, present := map[string]string{}, map[string]bool{}
	for _, s := range sessions {
		parents[s.id], present[s.key()] = s.parent, true
	}
	for _, s := range sessions {
		m, known := sc.marks[s.key()]
		if known && m.stamp() == s.stamp && (s.counted || sc.root == "") {
			continue
		}
		s.root = cmp.Or(sc.root, rootOf(s.id, func(id string) (string, bool) { parent, ok := parents[id]; return parent, ok }))
		// What is older than its session is a fork's copy, with nothing to tie it to its original.
		todo = append(todo, task{s, position{created: max(m.from(), s.created)}})
	}
	slices.SortStableFunc(todo, func(a, b task) int { return cmp.Compare(a.created, b.created) })
	return todo, present, err
}

// rootOf climbs to a session that has no parent, or whose parent is gone.
func rootOf(id string, parentOf func(id string) (parent string, exists bool)) string {
	parent, _ := parentOf(id)
	for depth := 0; parent != "" && depth < maxDepth; depth++ {
		above, exists := parentOf(parent)
		if !exists {
			break
		}
		id, parent = parent, above
	}
	return id
}

// readPage works through the tasks until a page is full, and returns those that are left.
func readPage(ctx context.Context, t tables, todo []task) (page []reading, rest []task, err error) {
	for room := pageSize; len(todo) > 0 && room > 0; todo = todo[1:] {
		next := todo[0]
		p := newParser(next.session)
		from, cut := next.from.created, false
		room -= rowCost
		err := t.messages(ctx, next.session, next.from, func(m message) (bool, error) {
			if m.isAssistant() {
				from = m.created - lateness
				// A page ends only where all before is known to be final.
				if at := (position{m.created, m.id}); room <= 0 && at != next.from {
					next.from, cut = at, true
					return false, nil
				}
			}
			size, err := t.loadParts(ctx, next.generation, &m)
			room -= max(size, rowCost)
			p.parse(m)
			return true, err
		})
		if err != nil {
			return nil, nil, err
		}
		got := reading{key: next.key(), mark: mark{next.stamp, from}, records: p.records, skipped: p.skipped}
		if cut {
			got.mark = mark{0, from}
			return append(page, got), append([]task{next}, todo[1:]...), nil
		}
		page = append(page, got)
	}
	return page, todo, nil
}
