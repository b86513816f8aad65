package history

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxGitFile bounds what is read of a .git file, which holds one path.
const maxGitFile = 8 << 10

func cleanFolder(folder string) string { return cmp.Or(strings.TrimRight(folder, `/\`), folder) }

// ProjectOf returns the project that a folder of this machine is reported under.
func ProjectOf(folder string) string { return projectOf(cleanFolder(folder), true) }

// projectOf returns the folder that a session's folder stands for: the same
// place in the repository if it lies in a git worktree, and otherwise itself.
// Only a folder of this machine can be looked at.
func projectOf(folder string, local bool) string {
	if local && filepath.IsAbs(folder) {
		if project, ok := followGitFile(folder); ok {
			return project
		}
	}
	return withoutWorktree(folder)
}

func followGitFile(folder string) (string, bool) {
	for top := folder; top != filepath.Dir(top); top = filepath.Dir(top) {
		info, err := os.Stat(filepath.Join(top, ".git"))
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() {
			break
		}
		// A submodule has such a file too, which points into .git/modules.
		worktrees := filepath.Dir(readGitFile(top))
		if filepath.Base(worktrees) != "worktrees" {
			break
		}
		repository := filepath.Dir(worktrees)
		if strings.HasPrefix(filepath.Base(repository), ".") {
			repository = filepath.Dir(repository)
		}
		return filepath.Join(repository, strings.TrimPrefix(folder, top)), true
	}
	return "", false
}

// readGitFile returns the path that the .git file in top names, if any.
func readGitFile(top string) string {
	file, err := os.Open(filepath.Join(top, ".git"))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxGitFile))
	_, target, _ := strings.Cut(string(content), "gitdir:")
	if target = strings.TrimSpace(target); !filepath.IsAbs(target) {
		return filepath.Join(top, target)
	}
	return filepath.Clean(target)
}

// withoutWorktree knows a worktree by its path: REPO/.worktrees/NAME, or
// REPO/.TOOL/worktrees/NAME. HOME/.TOOL/worktrees/ID/REPO does not say where
// the repository is, so all the IDs become one folder.
func withoutWorktree(folder string) string {
	separator := "/"
	if !strings.Contains(folder, separator) {
		separator = `\`
	}
	names := strings.Split(folder, separator)
	for i := 1; i < len(names)-1; i++ {
		from := i
		switch {
		case names[i] == ".worktrees":
		case names[i] != "worktrees" || !strings.HasPrefix(names[i-1], "."):
			continue
		case isHome(names[:i-1]):
			if i+2 == len(names) {
				return folder
			}
			from = i + 1
		default:
			from = i - 1
		}
		return strings.Join(slices.Delete(names, from, i+2), separator)
	}
	return folder
}

func isHome(names []string) bool {
	return (len(names) == 2 && names[1] == "root") || (len(names) == 3 && (names[1] == "home" || names[1] == "Users"))
}
