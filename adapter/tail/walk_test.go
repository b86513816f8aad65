package tail

import (
	"path/filepath"
	"strings"
	"testing"
)

func walked(t *testing.T, root string) (paths []string) {
	t.Helper()
	found, err := Walk(root, func(path string) bool { return strings.HasSuffix(path, ".jsonl") })
	must(t, err)
	for _, file := range found {
		if file.Size != 2 || file.ModTime.IsZero() {
			t.Errorf("found %+v, want a size of 2 and a time", file)
		}
		paths = append(paths, filepath.ToSlash(strings.TrimPrefix(file.Path, root)))
	}
	return paths
}

func TestWalkFollowsSymlinksOnce(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	write(t, root+"/real/deep/a.jsonl", "a\n")
	write(t, root+"/real/other.txt", "x\n")
	write(t, outside+"/project/b.jsonl", "b\n")
	write(t, outside+"/c", "c\n")
	for name, destination := range map[string]string{
		"alias": "real", "alias.jsonl": "real/deep/a.jsonl", "real/up": "..", "loop": "loop", "dangling.jsonl": "nowhere",
		"linked": outside + "/project", "linked-again": outside + "/project", "c.jsonl": outside + "/c",
	} {
		symlink(t, destination, filepath.Join(root, name))
	}
	want := []string{"/real/deep/a.jsonl", "/c.jsonl", "/linked/b.jsonl"}
	wantStrings(t, walked(t, root), want...)
	symlink(t, root, outside+"/root")
	wantStrings(t, walked(t, filepath.Join(outside, "root")), want...)
}

func TestWalkOfAMissingRootFindsNothing(t *testing.T) {
	wantStrings(t, walked(t, tempPath(t)))
}
