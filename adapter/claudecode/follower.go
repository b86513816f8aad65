package claudecode

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// maxHeld limits the subagents' records that wait to be put in order among
// their parent's. Past it they go out ahead.
const maxHeld = 2048

// A follower reads the transcripts of one session as one stream.
type follower struct {
	id, root, cwd string
	out           adapter.Sink
	// Records from before replayUntil are replays. Subagents that were silent
	// since joinedAt died with an earlier process.
	replayUntil, joinedAt time.Time

	path    string
	found   bool
	log     *tail.Log
	folders []string
	files   map[string]*subagentFile
	failed  map[string]string // the last error reported, by path

	held    []event.Record
	working map[string]subagent
	// delegated is set by any news of a subagent, and cleared by the watcher.
	delegated bool
	// repliedAt is the time of the root agent's reply, until more follows it.
	repliedAt time.Time
	caughtUp  bool
}

type subagentFile struct {
	log     *tail.Log
	size    int64
	modTime time.Time
}

// A subagent is one that has started and not ended.
type subagent struct {
	toolCall string
	heardAt  time.Time
}

// sink adapts a function to [tail.Sink].
type sink struct {
	adapter.Sink
	emit func(records []event.Record)
}

func (s sink) Emit(records ...event.Record) { s.emit(records) }

func newFollower(in instance, replayUntil time.Time, out adapter.Sink) *follower {
	return &follower{
		id: in.session, root: in.root, cwd: in.file.cwd, out: out,
		replayUntil: replayUntil, joinedAt: timing.Latest(replayUntil, in.startedAt),
		files: map[string]*subagentFile{}, failed: map[string]string{}, working: map[string]subagent{},
	}
}

// paths lists the files and folders in which a change calls for read.
func (f *follower) paths() []string {
	if len(f.folders) == 0 {
		return []string{f.path, f.subagentsFolder()}
	}
	return append([]string{f.path}, f.folders...)
}

func (f *follower) subagentsFolder() string {
	return filepath.Join(strings.TrimSuffix(f.path, transcriptSuffix), "subagents")
}

// read emits what is new in all the session's files, in order of time.
func (f *follower) read() {
	if f.found = f.log != nil && plainfile.Exists(f.path); !f.found {
		var path string
		if path, f.found = locate(f.root, f.cwd, f.id); path != f.path {
			f.path, f.log = path, f.newLog(path)
		}
	}
	f.readSubagents()
	f.readLog(f.path, f.log, f.interleave)
	f.release(len(f.held))
	if !f.caughtUp {
		f.caughtUp = true
		f.endSubagents(f.joinedAt)
	}
}

func (f *follower) newLog(path string) *tail.Log {
	return tail.NewLog(path, func() tail.Parser {
		p := newParser(path)
		p.Session, p.endsSubagents = f.id, true
		return p
	})
}

// readLog reports an error once for as long as it lasts, and tries again at
// the next change.
func (f *follower) readLog(path string, log *tail.Log, emit func([]event.Record)) bool {
	err := log.Read(sink{f.out, emit})
	switch {
	case err == nil:
		delete(f.failed, path)
	case f.failed[path] != err.Error():
		f.failed[path] = err.Error()
		f.out.Skip(path, err)
	}
	return err == nil
}

func (f *follower) readSubagents() {
	f.folders = f.folders[:0]
	// The separator makes the walk enter a folder that is a symbolic link.
	_ = filepath.WalkDir(f.subagentsFolder()+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // most sessions have no such folder
		case entry.IsDir():
			f.folders = append(f.folders, filepath.Clean(path))
		case isTranscript(path):
			f.readSubagent(path, f.hold)
		}
		return nil
	})
	slices.SortStableFunc(f.held, func(a, b event.Record) int { return a.Time().Compare(b.Time()) })
}

func (f *follower) readSubagent(path string, emit func([]event.Record)) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	file := f.files[path]
	if file == nil {
		file = &subagentFile{log: f.newLog(path)}
		f.files[path] = file
	}
	if (info.Size() != file.size || !info.ModTime().Equal(file.modTime)) && f.readLog(path, file.log, emit) {
		file.size, file.modTime = info.Size(), info.ModTime()
	}
}

func (f *follower) hold(records []event.Record) {
	if f.held = append(f.held, records...); len(f.held) > maxHeld {
		f.release(len(f.held))
	}
}

// release emits the first n held records.
func (f *follower) release(n int) {
	f.emit(f.held[:n])
	if f.held = f.held[n:]; len(f.held) == 0 {
		f.held = nil
	}
}

// interleave emits the root's records, each after the held ones that precede it.
func (f *follower) interleave(records []event.Record) {
	start := 0
	for i, r := range records {
		due := 0
		for due < len(f.held) && f.held[due].Time().Before(r.Time()) {
			due++
		}
		endsSubagent := r.Kind == event.KindTurnEnd && r.Subagent != ""
		if due == 0 && !endsSubagent {
			continue
		}
		f.emit(records[start:i])
		f.release(due)
		start = i
		if endsSubagent {
			// Older versions keep a subagent's file beside its parent's.
			f.readSubagent(filepath.Join(filepath.Dir(f.path), "agent-"+filepath.Base(r.Subagent)+transcriptSuffix), f.emit)
		}
	}
	f.emit(records[start:])
}

// emit passes records on, with exactly one end for each subagent's start.
func (f *follower) emit(records []event.Record) {
	kept := make([]event.Record, 0, len(records))
	for _, r := range records {
		if r.Subagent == "" {
			f.noteReply(r)
		} else if !f.noteSubagent(r) {
			continue
		}
		if r.Kind == event.KindToolCall && r.Outcome != "" && r.Outcome != event.Succeeded {
			for id, s := range f.working {
				if s.toolCall == r.ID {
					kept = append(kept, f.abandon(id, r.End))
				}
			}
		}
		kept = append(kept, r)
	}
	for i, r := range kept {
		kept[i].Replay = timing.Predates(r.Time(), f.replayUntil) && !r.Time().IsZero()
	}
	if len(kept) > 0 {
		f.out.Emit(kept...)
	}
}

func (f *follower) noteReply(r event.Record) {
	switch r.Kind {
	case event.KindReply:
		f.repliedAt = r.Start
	case event.KindPrompt, event.KindToolCall, event.KindTurnEnd:
		f.repliedAt = time.Time{}
	}
}

// noteSubagent is false for the end of a subagent that is not working.
func (f *follower) noteSubagent(r event.Record) bool {
	f.delegated = true
	s, working := f.working[r.Subagent]
	switch {
	case r.Kind == event.KindTurnEnd:
		delete(f.working, r.Subagent)
		return working
	case r.Kind == event.KindSession:
		f.working[r.Subagent] = subagent{toolCall: r.Parent, heardAt: r.Time()}
	case working:
		s.heardAt = r.Time()
		f.working[r.Subagent] = s
	}
	return true
}

// endSubagents ends those that have been silent since a time.
func (f *follower) endSubagents(since time.Time) {
	for _, id := range slices.Sorted(maps.Keys(f.working)) {
		if heardAt := f.working[id].heardAt; heardAt.Before(since) {
			end := f.abandon(id, heardAt)
			end.Replay = timing.Predates(heardAt, f.replayUntil)
			f.out.Emit(end)
		}
	}
}

// abandon ends a subagent whose own file does not.
func (f *follower) abandon(id string, at time.Time) event.Record {
	delete(f.working, id)
	return event.Record{Kind: event.KindTurnEnd, ID: id + ":" + at.Format(time.RFC3339Nano), Subagent: id,
		Session: event.Session{Agent: Type, ID: f.id}, Source: event.SourceFile, Start: at, Outcome: event.Interrupted}
}
