package logbook

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	logSuffix      = ".jsonl"
	rawSuffix      = ".raw.jsonl"
	snapshotSuffix = ".session.json"
	// maxNamed is how many files' faults are told one by one. Others are only counted.
	maxNamed = 20
)

// A file is what amp last knew of one in the folder. It outlasts the file and
// its sessions, so that neither comes back once it has been deleted.
type file struct {
	size    int64
	modTime time.Time
	// Own marks a file that amp wrote.
	Own bool `json:"own,omitempty"`
	// Events is how many it has of each session.
	Events map[string]int64 `json:"events,omitempty"`
	// Fault says why history lacks some of it.
	Fault string `json:"fault,omitempty"`
}

func (f file) is(info fs.FileInfo) bool {
	return f.size == info.Size() && f.modTime.Equal(info.ModTime())
}

// A folder is the state of the folder of logs.
type folder struct {
	// turn is held to read or write its files.
	turn chan struct{}
	// store is the history that files tells of. It belongs to whoever has the turn.
	store *history.Store
	// woken tells Run that a copy is behind.
	woken chan struct{}

	mu sync.Mutex
	// files is by path, and paths has the file of each session.
	files map[string]file
	paths map[string]string
	// behind has the sessions whose copies lack events.
	behind map[string]bool
	// unread is of the last look, and uncopied is by session.
	unread   []string
	uncopied map[string]error
}

// take waits for the turn, and returns the history that the files go with.
func (b *Book) take(ctx context.Context) (store *history.Store, release func(), err error) {
	f := &b.folder
	select {
	case f.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if store, err = b.options.Keeper.Store(ctx); err == nil && store != f.store {
		err = f.restore(ctx, store, b.options.Dir)
	}
	if err != nil {
		<-f.turn
		return nil, nil, err
	}
	return store, func() { <-f.turn }, nil
}

// restore recalls the files of dir, and finds the copies that a crash left behind.
func (f *folder) restore(ctx context.Context, store *history.Store, dir string) error {
	checkpoints, err := store.LogCheckpoints(ctx)
	if err != nil {
		return err
	}
	logs, _, err := store.Logs(ctx, history.LogQuery{Agent: event.Recorded})
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.files, f.paths = map[string]file{}, map[string]string{}
	f.mu.Unlock()
	filed := map[string]int64{}
	for _, c := range checkpoints {
		known := file{size: c.Size, modTime: c.ModTime}
		if filepath.Dir(c.Path) != filepath.Clean(dir) || json.Unmarshal(c.State, &known) != nil {
			continue
		}
		f.note(c.Path, known)
		for id, count := range known.Events {
			filed[id] += count
		}
	}
	for _, log := range logs {
		if log.Name() == recorded(log.ID) && log.Events > filed[log.ID] {
			f.markBehind(log.ID)
		}
	}
	f.store = store
	return nil
}

// remember stores what is known of files, by path.
func (b *Book) remember(ctx context.Context, files map[string]file) error {
	if len(files) == 0 {
		return nil
	}
	var checkpoints []history.Checkpoint
	for path, known := range files {
		state, err := json.Marshal(known)
		if err != nil {
			return err
		}
		checkpoints = append(checkpoints, history.Checkpoint{Agent: event.Recorded, Path: path, Size: known.size, ModTime: known.modTime, State: state})
		b.folder.note(path, known)
	}
	return b.options.Keeper.WriteCheckpoints(context.WithoutCancel(ctx), checkpoints)
}

func (f *folder) note(path string, known file) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files[path] = known
	for id := range known.Events {
		if known.Own || !f.files[f.paths[id]].Own {
			f.paths[id] = path
		}
	}
}

func (f *folder) known(path string) file {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.files[path]
}

func (f *folder) fileOf(id string) (path string, size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.paths[id], f.files[f.paths[id]].size
}

// sessionIn returns the session of the file with a name, if it has just one.
func (f *folder) sessionIn(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, path := range f.paths {
		if filepath.Base(path) == name && len(f.files[path].Events) == 1 {
			return id
		}
	}
	return ""
}

func (f *folder) markBehind(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.behind == nil {
		f.behind = map[string]bool{}
	}
	f.behind[id] = true
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

// Gaps tells what history lacks of the folder of logs, as of the last look.
func (b *Book) Gaps() []string {
	b.folder.mu.Lock()
	defer b.folder.mu.Unlock()
	return firstFew(slices.Clone(b.folder.unread))
}

func firstFew(faults []string) []string {
	slices.Sort(faults)
	if more := len(faults) - maxNamed; more > 0 {
		return append(faults[:maxNamed], fmt.Sprintf("and %d more in the folder of audit logs", more))
	}
	return faults
}

// Diagnose tells what was not read from the folder of logs, or not written to it.
func (b *Book) Diagnose() (findings []adapter.Finding) {
	tell := func(faults []string, advice string) {
		for _, fault := range faults {
			findings = append(findings, adapter.Finding{Subject: "audit logs", Problem: true, Message: fault, Advice: advice})
		}
	}
	tell(b.Gaps(), "Mend the file, and amp reads it again; or move it away.")
	b.folder.mu.Lock()
	defer b.folder.mu.Unlock()
	var faults []string
	for id, err := range b.folder.uncopied {
		faults = append(faults, fmt.Sprintf("session %q was not copied: %v", id, err))
	}
	tell(firstFew(faults), "History has it, and `amp export` writes it. amp tries again when it next starts, or the session grows.")
	return findings
}
