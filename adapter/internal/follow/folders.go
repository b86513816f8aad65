package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// Roots lists an agent's own folder and the configured ones, each once.
func Roots(own string, configured ...string) []string {
	var roots []string
	for _, root := range append([]string{own}, configured...) {
		if clean := filepath.Clean(root); root != "" && !slices.Contains(roots, clean) {
			roots = append(roots, clean)
		}
	}
	return roots
}

// Under joins a path to each of the roots.
func Under(roots []string, path ...string) []string {
	joined := make([]string, len(roots))
	for n, root := range roots {
		joined[n] = filepath.Join(root, filepath.Join(path...))
	}
	return joined
}

// Transcripts lists the files under some folders whose paths match, for an
// [adapter.Archive].
func Transcripts(ctx context.Context, folders []string, match func(path string) bool) ([]adapter.Transcript, error) {
	var transcripts []adapter.Transcript
	var failures error
	for _, folder := range folders {
		if err := ctx.Err(); err != nil {
			return transcripts, err
		}
		files, err := tail.Walk(folder, match)
		failures = errors.Join(failures, err)
		transcripts = append(transcripts, files...)
	}
	return transcripts, failures
}

// Entries lists what is in a folder, the last changed first. A missing folder is empty.
func Entries(folder string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortStableFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos, err
}

// SameFolder reports whether two paths lead to one folder.
func SameFolder(a, b string) bool {
	if a == "" || b == "" || filepath.Clean(a) == filepath.Clean(b) {
		return a != "" && b != ""
	}
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func describeRoot(root string) adapter.Finding {
	_, err := os.ReadDir(root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return adapter.Finding{Message: root + " does not exist"}
	case err != nil:
		return adapter.Finding{Problem: true, Message: fmt.Sprintf("cannot read %s: %v", root, err), Advice: "Run amp as the user who runs the agent."}
	}
	return adapter.Finding{Message: "reads " + root}
}
