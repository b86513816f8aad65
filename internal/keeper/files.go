package keeper

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	// A touch has the keeper look at so many of the agent's newest files.
	recentFiles = 64
	// Touches cause walks for at most one part in so many of the time.
	walkShare = 100
	// A file system's clock can be this far behind the program's.
	clockSlack = 20 * time.Millisecond
)

// An archive is one agent's files, as last seen.
type archive struct {
	agent   string
	source  adapter.Archive
	touched atomic.Bool

	files  map[string]*file
	recent []*file
	// listErr is why the last walk may have missed files.
	listErr  error
	walkedAt time.Time
	walkTook time.Duration
}

// A file is a transcript, and how far history has it.
type file struct {
	adapter.Transcript
	// listed is false for a file that only its checkpoints tell of.
	listed bool
	// marks are by pass: Usage or Records.
	marks [2]mark
	// err is why the last reading failed, and failed has the passes that are
	// not to be tried again before the file changes or the next walk.
	err    error
	failed [2]bool
}

// A mark is a stored checkpoint without its state.
type mark struct {
	stored  bool
	version int
	// size and modTime are the file's, from before it was read to its end.
	size    int64
	modTime time.Time
}

// unfinished is the size in a checkpoint from the middle of a reading.
const unfinished = -1

func (m mark) resumes(version int) bool { return m.stored && m.version == version }

func (f *file) done(pass Depth, version int) bool {
	m := f.marks[pass]
	return m.resumes(version) && m.size == f.Size && m.modTime.Equal(f.ModTime)
}

func newestFirst(a, b *file) int { return b.ModTime.Compare(a.ModTime) }

func (a *archive) file(path string) *file {
	f := a.files[path]
	if f == nil {
		f = &file{Transcript: adapter.Transcript{Path: path}}
		a.files[path] = f
	}
	return f
}

func (s *stage) loadCheckpoints(ctx context.Context) error {
	byAgent := map[string]*archive{}
	for _, a := range s.archives {
		a.files, a.recent = map[string]*file{}, nil
		byAgent[a.agent] = a
	}
	for _, pass := range []Depth{Usage, Records} {
		checkpoints, err := s.store.Checkpoints(ctx, int(pass))
		if err != nil {
			return err
		}
		for _, c := range checkpoints {
			if a := byAgent[c.Agent]; a != nil {
				a.file(c.Path).marks[pass] = mark{true, c.ParserVersion, c.Size, c.ModTime}
			}
		}
	}
	return nil
}

// look brings what is known of an agent's files up to date.
func (s *stage) look(ctx context.Context, a *archive, walk bool) error {
	if walk {
		return s.walk(ctx, a)
	}
	if !a.touched.Swap(false) || a.glance() {
		return nil
	}
	if time.Since(a.walkedAt) < walkShare*a.walkTook {
		s.Touch(a.agent)
		return nil
	}
	return s.walk(ctx, a)
}

// glance looks at the recent files alone, and reports whether that explains a
// touch: one of them has changed, and no file has come or gone near them.
func (a *archive) glance() bool {
	changed := false
	folders := map[string]bool{}
	for _, f := range a.recent {
		info, err := os.Stat(f.Path)
		if err != nil {
			return false
		}
		if info.Size() != f.Size || !info.ModTime().Equal(f.ModTime) {
			f.Size, f.ModTime, f.failed = info.Size(), info.ModTime(), [2]bool{}
			changed = true
		}
		folder := filepath.Dir(f.Path)
		folders[folder], folders[filepath.Dir(folder)] = true, true
	}
	for folder := range folders {
		if info, err := os.Stat(folder); err != nil || info.ModTime().After(a.walkedAt.Add(-clockSlack)) {
			return false
		}
	}
	return changed
}

// walk lists all of an agent's files, and forgets the checkpoints of those
// that are gone. A listing that failed is no proof that any is.
func (s *stage) walk(ctx context.Context, a *archive) error {
	started := time.Now()
	var found []adapter.Transcript
	listErr := survive(func() (err error) {
		found, err = a.source.Transcripts(ctx, s.options.Host)
		return err
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	a.listErr, a.walkedAt, a.walkTook = listErr, started, time.Since(started)

	for _, f := range a.files {
		f.listed = false
	}
	listed := make([]*file, len(found))
	for i, transcript := range found {
		f := a.file(transcript.Path)
		f.Transcript, f.listed, f.failed = transcript, true, [2]bool{}
		listed[i] = f
	}
	slices.SortFunc(listed, newestFirst)
	a.recent = slices.Clone(listed[:min(len(listed), recentFiles)])

	var gone []string
	for path, f := range a.files {
		if !f.listed {
			gone = append(gone, path)
		}
	}
	if listErr != nil || len(gone) == 0 {
		return nil
	}
	if err := s.store.ForgetFiles(ctx, a.agent, gone); err != nil {
		return err
	}
	for _, path := range gone {
		delete(a.files, path)
	}
	return nil
}

// survive turns an adapter's panic into an error.
func survive(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the adapter panicked: %v", cause)
		}
	}()
	return call()
}
