package codex

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	sessionsFolder = "sessions"
	locksFolder    = "thread-writer-locks"
	idLength       = len("01234567-89ab-7def-0123-456789abcdef")
	// maxHeader bounds the first line of a rollout, which holds the system prompt.
	maxHeader = 16 << 20
)

func isRollout(path string) bool {
	name := strings.TrimSuffix(filepath.Base(path), ".zst")
	return strings.HasPrefix(name, "rollout-") && strings.HasSuffix(name, ".jsonl")
}

// rolloutThread returns the thread in a name such as rollout-<time>-<thread>.jsonl
// or rollout-<time>-<thread>_<rollout>.jsonl, and otherwise nothing.
func rolloutThread(path string) string {
	name, plain := strings.CutSuffix(filepath.Base(path), ".jsonl")
	name, _, _ = strings.Cut(name, "_")
	if !plain || !strings.HasPrefix(name, "rollout-") || len(name) < idLength {
		return ""
	}
	return name[len(name)-idLength:]
}

// lockThread returns the thread in a name such as <thread>.lock, and otherwise nothing.
func lockThread(path string) string {
	if id, ok := strings.CutSuffix(filepath.Base(path), ".lock"); ok && len(id) == idLength {
		return id
	}
	return ""
}

// idTime returns when a version 7 UUID was made, and zero for any other id.
func idTime(id string) time.Time {
	if len(id) != idLength || id[14] != '7' {
		return time.Time{}
	}
	ms, err := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

func dayFolder(root string, t time.Time) string {
	return filepath.Join(root, sessionsFolder, t.Format("2006/01/02"))
}

// dayFolders lists where a rollout made at one of the times may be. Codex's
// time zone need not be amp's.
func dayFolders(root string, times ...time.Time) []string {
	var folders []string
	for _, t := range times {
		for _, offset := range []time.Duration{-12 * time.Hour, 0, 14 * time.Hour} {
			if folder := dayFolder(root, t.UTC().Add(offset)); !t.IsZero() && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// A listing holds the rollouts in some folders, by thread. Each folder is read once.
type listing map[string]map[string][]string

func (l listing) in(folder string) map[string][]string {
	if l[folder] == nil {
		l[folder] = map[string][]string{}
		entries, _ := os.ReadDir(folder) // most days have no folder
		for _, entry := range entries {
			if id := rolloutThread(entry.Name()); id != "" {
				l[folder][id] = append(l[folder][id], filepath.Join(folder, entry.Name()))
			}
		}
	}
	return l[folder]
}

// find returns a thread's rollouts from the day of its creation and from today.
func (l listing) find(root, thread string) []string {
	var paths []string
	for _, folder := range dayFolders(root, idTime(thread), time.Now()) {
		paths = append(paths, l.in(folder)[thread]...)
	}
	return paths
}

// addRollouts returns known and found together, oldest first. It goes by name,
// since a symbolic link gives one file two paths.
func addRollouts(known []string, found ...string) []string {
	all := slices.Concat(known, found)
	slices.SortStableFunc(all, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	return slices.CompactFunc(all, func(a, b string) bool { return filepath.Base(a) == filepath.Base(b) })
}

// readHeader returns the zero header until the rollout's first line is whole.
func readHeader(path string) header {
	file, err := plainfile.Open(path)
	if err != nil {
		return header{}
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxHeader)
	var p parser
	for lines.Scan() {
		if line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))); len(line) > 0 {
			_, _ = p.Parse(line, nil) // Watch counts bad lines
			break
		}
	}
	return p.Header
}

// rootOf returns the root that holds a rollout or lock, if any does.
func rootOf(path string, roots []string) string {
	within := func(folder string) bool { return strings.HasPrefix(path, folder+string(filepath.Separator)) }
	for _, root := range roots {
		if within(root) || within(resolve(root)) || within(resolve(filepath.Join(root, sessionsFolder))) {
			return root
		}
	}
	return ""
}
