package tail

import (
	"os"
	"path/filepath"
	"strconv"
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

func BenchmarkWalk(b *testing.B) {
	root := b.TempDir()
	for i := range 5000 {
		folder := filepath.Join(root, strconv.Itoa(i%100))
		must(b, os.MkdirAll(folder, 0o700))
		must(b, os.WriteFile(filepath.Join(folder, strconv.Itoa(i)), nil, 0o600))
	}
	b.Run("walk", func(b *testing.B) {
		for b.Loop() {
			_, err := Walk(root, func(string) bool { return true })
			must(b, err)
		}
	})
	b.Run("baseline=filepath.Walk", func(b *testing.B) {
		for b.Loop() {
			must(b, filepath.Walk(root, func(_ string, _ os.FileInfo, err error) error { return err }))
		}
	})
}
