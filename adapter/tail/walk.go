package tail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// Walk lists the regular files under root whose path matches. It follows
// symlinks, passes over dangling and circular ones, and lists a file once,
// by a path without a symlink if it has one. A missing root is no error.
// With an error it still returns all that it could find.
func Walk(root string, match func(path string) bool) ([]adapter.Transcript, error) {
	w := walker{match: match, visited: map[string]bool{}}
	if _, err := os.Stat(root); err != nil {
		w.note(err)
		return nil, errors.Join(w.errs...)
	}
	for w.links = []string{root}; len(w.links) > 0; w.links = w.links[1:] {
		w.follow(w.links[0])
	}
	return w.found, errors.Join(w.errs...)
}

type walker struct {
	match func(path string) bool
	// visited holds resolved paths.
	visited map[string]bool
	// links wait until the folders that need no link have been walked.
	links []string
	found []adapter.Transcript
	errs  []error
}

func (w *walker) follow(link string) {
	resolved, err := filepath.EvalSymlinks(link)
	if err != nil {
		return
	}
	if info, err := os.Stat(resolved); err == nil {
		w.visit(link, resolved, fs.FileInfoToDirEntry(info))
	}
}

func (w *walker) visit(path, resolved string, entry fs.DirEntry) {
	switch {
	case w.visited[resolved]:
	case entry.Type()&fs.ModeSymlink != 0:
		w.links = append(w.links, path)
	case entry.IsDir():
		w.visited[resolved] = true
		entries, err := os.ReadDir(path)
		w.note(err)
		// Join would clean the whole path again for each entry.
		path, resolved = asFolder(path), asFolder(resolved)
		for _, entry := range entries {
			w.visit(path+entry.Name(), resolved+entry.Name(), entry)
		}
	case entry.Type().IsRegular() && w.match(path):
		w.visited[resolved] = true
		info, err := entry.Info()
		if err != nil {
			w.note(err)
			return
		}
		w.found = append(w.found, adapter.Transcript{Path: path, Size: info.Size(), ModTime: info.ModTime()})
	}
}

// asFolder returns path in the form that a name can be appended to.
func asFolder(path string) string {
	folder, _ := filepath.Split(filepath.Join(path, "name"))
	return folder
}

// note keeps an error, unless it is that of a file deleted during the walk.
func (w *walker) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.errs = append(w.errs, err)
	}
}
