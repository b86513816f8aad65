package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	// youth is the age below which a process may be a launcher about to exec.
	youth = 3 * time.Second
	// rotation is the number of scans in which every process is read once.
	rotation = 60
	// sweepGap is the least time between two readings of all processes.
	sweepGap = 5 * time.Second
	// freshEnough is how old a scan may be for a question about children.
	freshEnough = 200 * time.Millisecond
	// nameLimit is the length at which a kernel may have cut a name short.
	nameLimit = 15
)

// A table is the real [adapter.ProcessTable].
//
// Listing PIDs is cheap and reading processes is not, so a scan reads only those
// that are new or young, and an adapter's question reads those that it is about.
// That leaves an old process that execs, or whose PID is reused between two
// scans. It is caught by a sweep of all processes after an agent's folder has
// changed, or else at its turn in a slow rotation.
type table struct {
	kernel kernel

	mu      sync.Mutex
	entries map[int]*entry
	// byName lists the entries' PIDs, and some that have left. It is nil once a
	// process has come or changed its name.
	byName   map[string][]int
	scans    int
	listedAt time.Time
	sweptAt  time.Time
	doubted  bool
}

// An entry is what is known of one PID.
type entry struct {
	row
	// gone marks a PID that is listed but shows no process, such as a zombie's.
	gone bool
	// young is whether the process was young when it was last read.
	young bool
	// listed and read are the scans in which that last happened.
	listed, read int
	// details is read at most once, on demand, and outside the table's lock:
	// the arguments of a stuck process can take for ever.
	details func() details
}

func newTable(k kernel) *table { return &table{kernel: k, entries: map[int]*entry{}} }

// refresh scans, unless the latest scan began at since or later. After an error
// the table is as it was.
func (t *table) refresh(since time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scans > 0 && !t.listedAt.Before(since) {
		return nil
	}
	now := time.Now()
	pids, err := t.kernel.pids()
	if err != nil {
		return fmt.Errorf("list processes: %w", err)
	}
	t.scans++
	t.listedAt = now
	sweep := t.scans == 1 || t.doubted && now.Sub(t.sweptAt) >= sweepGap
	if sweep {
		t.doubted, t.sweptAt = false, now
	}
	for _, listed := range pids {
		pid := int(listed)
		// On Windows every PID is a multiple of four.
		turn := (pid/4)%rotation == t.scans%rotation
		e := t.entries[pid]
		if e == nil || e.young || sweep || turn {
			e = t.read(pid, true)
		}
		if e != nil {
			e.listed = t.scans
		}
	}
	maps.DeleteFunc(t.entries, func(_ int, e *entry) bool { return e.listed != t.scans })
	return nil
}

// doubt asks for a sweep, at the first scan that [sweepGap] allows.
func (t *table) doubt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.doubted = true
}

// read brings one entry up to date. A read that fails is no proof of an exit, so
// it returns the entry as it was, which may be nil. The details of a process that
// is still the same are kept unless anew is set.
func (t *table) read(pid int, anew bool) *entry {
	old := t.entries[pid]
	r, err := t.kernel.row(pid)
	if err != nil && !errors.Is(err, errGone) {
		return old
	}
	e := &entry{row: r, gone: err != nil, read: t.scans}
	e.Name = shortName(r.Name)
	if old != nil && !old.gone && old.Same(e.Process) {
		e.StartedAt = old.StartedAt
		if !anew && old.Name == e.Name {
			e.details = old.details
		}
	}
	if e.details == nil {
		e.details = sync.OnceValue(func() details { return t.kernel.details(pid) })
	}
	if old == nil || old.Name != e.Name {
		t.byName = nil
	}
	e.young = time.Since(e.StartedAt).Abs() < youth
	t.entries[pid] = e
	return e
}

// current is the entry for a known PID, read during the latest scan or since.
func (t *table) current(pid int) *entry {
	if e := t.entries[pid]; e.read == t.scans {
		return e
	}
	return t.read(pid, false)
}

func shortName(name string) string {
	if ext := filepath.Ext(name); strings.EqualFold(ext, ".exe") {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// process adds the arguments, and from them the end of a name that was cut short.
func (e *entry) process() adapter.Process {
	p := e.Process
	p.Args = slices.Clone(e.details().args)
	if len(p.Name) >= nameLimit {
		// A script's path follows its interpreter's.
		for _, arg := range p.Args[:min(2, len(p.Args))] {
			if whole := filepath.Base(arg); strings.HasPrefix(whole, p.Name) {
				p.Name = shortName(whole)
				break
			}
		}
	}
	return p
}

// Named implements [adapter.ProcessTable]. The list is in the order of PIDs.
func (t *table) Named(names ...string) []adapter.Process {
	if t.refresh(time.Time{}) != nil {
		return nil
	}
	var found []adapter.Process
	for _, e := range t.candidates(names) {
		if p := e.process(); slices.Contains(names, p.Name) && !e.details().foreign {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b adapter.Process) int { return cmp.Compare(a.PID, b.PID) })
	return found
}

func (t *table) candidates(names []string) []*entry {
	fits := func(short string) bool {
		if len(short) < nameLimit {
			return slices.Contains(names, short)
		}
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+".exe", short) })
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []*entry
	for name, pids := range t.index() {
		if !fits(name) {
			continue
		}
		for _, pid := range pids {
			if t.entries[pid] == nil {
				continue
			}
			if e := t.current(pid); !e.gone && !e.cloned && fits(e.Name) {
				found = append(found, e)
			}
		}
	}
	return found
}

// index returns byName, which all adapters' questions share.
func (t *table) index() map[string][]int {
	if t.byName == nil {
		t.byName = map[string][]int{}
		for pid, e := range t.entries {
			t.byName[e.Name] = append(t.byName[e.Name], pid)
		}
	}
	return t.byName
}

// Children implements [adapter.ProcessTable].
func (t *table) Children(pid int) []adapter.Process {
	if t.refresh(time.Now().Add(-freshEnough)) != nil {
		return nil
	}
	var children []adapter.Process
	for _, e := range t.childEntries(pid) {
		children = append(children, e.process())
	}
	return children
}

func (t *table) childEntries(pid int) []*entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []*entry
	for child, e := range t.entries {
		if parent := t.entries[pid]; parent != nil && e.PPID == pid && t.current(child).childOf(parent.row) {
			found = append(found, t.entries[child])
		}
	}
	return found
}

// Find implements [adapter.ProcessTable].
func (t *table) Find(pid int) (adapter.Process, bool) {
	t.mu.Lock()
	known := t.entries[pid]
	e := t.read(pid, known == nil || known.young)
	if e != nil && e.gone {
		// Kept, it would hide the next process to get this PID.
		delete(t.entries, pid)
	}
	t.mu.Unlock()
	if e == nil || e.gone {
		return adapter.Process{}, false
	}
	return e.process(), true
}

func (t *table) size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries)
}
