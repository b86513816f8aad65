package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Position is a place in the order in which records last changed. The zero value is before all.
type Position struct {
	Change int64 `json:"change"`
	ID     int64 `json:"id"`
}

// Compare orders positions as [cmp.Compare] does numbers.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Change, other.Change), cmp.Compare(p.ID, other.ID))
}

// A Change is how one fact now stands. It replaces all that the same history said of it before.
type Change struct {
	Position Position     `json:"-"`
	Record   event.Record `json:"record"`
	// Key names the fact within its session, with or without its text. It is
	// zero for a model call whose ids hold across sessions.
	Key int64 `json:"key,string,omitempty"`
	// Withdrawn says that it no longer counts. Record then only names it.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Withdrawal returns the change that takes c's fact back.
func (c Change) Withdrawal() Change {
	c.Record, c.Withdrawn = idsOf(c.Record), true
	return c
}

// idsOf leaves what a fact's key is made of.
func idsOf(r event.Record) event.Record {
	ids := event.Record{Kind: r.Kind, ID: r.ID, Session: r.Session}
	if r.Call != nil {
		ids.Call = &event.ModelCall{RequestID: r.Call.RequestID}
	}
	if _, _, isCopy := r.CopyOf(); isCopy {
		ids.Name, ids.Parent = r.Name, r.Parent
	}
	return ids
}

// noteWithdrawal is for a stored row that is deleted, but not by pruning: a hub has a retention of its own.
func (t *transaction) noteWithdrawal(r *row) error {
	if r.pruned {
		return nil
	}
	ids := idsOf(r.stored.record)
	ids.Session = event.Session{}
	body, err := encode(ids)
	if err != nil {
		return err
	}
	return t.exec("INSERT INTO withdrawals VALUES (?, ?, ?, ?, ?, ?)", t.change, r.id, r.stored.session, r.scope, r.hash, body)
}

// Changes returns the next changes after a position, in order: up to a number of
// them, and no more once their stored size has passed a number of bytes.
func (s *Store) Changes(ctx context.Context, after Position, count, bytes int) ([]Change, error) {
	// Both tables are read up to one change, so a write in between leaves no gap.
	var last int64
	if err := s.reader.QueryRowContext(ctx, "SELECT last_change FROM state").Scan(&last); err != nil {
		return nil, failed("read changes", err)
	}
	var changes []Change
	through := Position{Change: last + 1}
	for _, from := range []string{"r.hidden, 0 FROM records", "1, 1 FROM withdrawals"} {
		read, whole, err := s.changesIn(ctx, from, after, last, count, bytes)
		if err != nil {
			return nil, failed("read changes", err)
		}
		if changes = append(changes, read...); !whole {
			through = slices.MinFunc([]Position{through, read[len(read)-1].Position}, Position.Compare)
		}
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Position.Compare(through) > 0 })
	slices.SortFunc(changes, func(a, b Change) int { return a.Position.Compare(b.Position) })
	return changes[:min(len(changes), count)], nil
}

var errEnough = errors.New("enough")

func (s *Store) changesIn(ctx context.Context, from string, after Position, last int64, count, bytes int) (changes []Change, whole bool, err error) {
	err = s.walkRows(ctx, `SELECT r.change, r.id, r.scope, r.hash, r.body, s.tenant, s.host, s.agent, s.name, s.folder, s.project, `+from+` r
		JOIN sessions s ON s.id = r.session WHERE (r.change, r.id) > (?, ?) AND r.change <= ? ORDER BY r.change, r.id LIMIT ?`,
		[]any{after.Change, after.ID, last, count}, func(rows *sql.Rows) error {
			change, size, err := scanChange(rows)
			changes = append(changes, change)
			if bytes -= size; err == nil && (bytes < 0 || len(changes) == count) {
				return errEnough
			}
			return err
		})
	if errors.Is(err, errEnough) {
		return changes, false, nil
	}
	return changes, true, err
}

func scanChange(rows *sql.Rows) (c Change, size int, err error) {
	var (
		k               key
		body            []byte
		s               event.Session
		folder, project string
		hidden, deleted int
	)
	err = rows.Scan(&c.Position.Change, &c.Position.ID, &k.scope, &k.hash, &body, &s.Tenant, &s.Host, &s.Agent, &s.ID, &folder, &project, &hidden, &deleted)
	if err == nil {
		err = decode(body, &c.Record)
	}
	c.Record.Session = s
	if k.scope != callScope && k.scope != requestScope && k.scope != copyScope {
		c.Key = k.hash
	}
	// Only this machine can tell which repository a worktree is of.
	if info := c.Record.Info; info != nil && cleanFolder(info.Project) == folder {
		info.Project = project
	}
	if hidden == 1 && deleted == 0 && c.Record.Kind == event.KindSession {
		// A hidden fact of a session still fills gaps, as a copied one does wherever it is stored.
		c.Record.Copied = true
	} else if hidden == 1 {
		c = c.Withdrawal()
	}
	return c, len(body), err
}

// ChangesAfter counts the changes after a position.
func (s *Store) ChangesAfter(ctx context.Context, after Position) (count int64, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM records WHERE (change, id) > (?, ?)) + (SELECT count(*) FROM withdrawals WHERE (change, id) > (?, ?))`,
		after.Change, after.ID, after.Change, after.ID).Scan(&count)
	return count, failed("count changes", err)
}

// A Machine is who a history is to a hub.
type Machine struct {
	// ID is random, and made with the history.
	ID string
	// Host is the first hostname that it was given, since a laptop's may change with its network.
	Host string
}

// Machine returns who this history is. The hostname may be empty.
func (s *Store) Machine(ctx context.Context, hostname string) (m Machine, err error) {
	err = s.reader.QueryRowContext(ctx, "SELECT id, host FROM machine").Scan(&m.ID, &m.Host)
	if err != nil || m.Host != "" || hostname == "" {
		return m, failed("read the machine's id", err)
	}
	if _, err := s.writer.ExecContext(ctx, "UPDATE machine SET host = ? WHERE host = ''", hostname); err != nil {
		return m, failed("name the machine", err)
	}
	return s.Machine(ctx, "")
}

// A ForwardCursor is how far a hub has acknowledged a [Delivery]'s stream, sent under a forward.text.
type ForwardCursor struct {
	Hub, Text, Stream string
	Position
}

// ForwardCursor returns the cursor of a hub. It has no stream if nothing was last sent there under that text.
func (s *Store) ForwardCursor(ctx context.Context, hub, text string) (ForwardCursor, error) {
	c := ForwardCursor{Hub: hub, Text: text}
	err := s.reader.QueryRowContext(ctx, "SELECT stream, change, id FROM forward_cursors WHERE hub = ? AND text = ?", hub, text).Scan(&c.Stream, &c.Change, &c.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return c, nil
	}
	return c, failed("read the hub's cursor", err)
}

// SaveForwardCursor replaces the cursor of a hub. It takes no change number.
func (s *Store) SaveForwardCursor(ctx context.Context, c ForwardCursor) error {
	_, err := s.writer.ExecContext(ctx, `INSERT INTO forward_cursors VALUES (?, ?, ?, ?, ?) ON CONFLICT (hub) DO UPDATE SET
		text = excluded.text, stream = excluded.stream, change = excluded.change, id = excluded.id`, c.Hub, c.Text, c.Stream, c.Change, c.ID)
	return failed("save the hub's cursor", err)
}
