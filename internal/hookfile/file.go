package hookfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// maxFile is the size in bytes of the largest settings file that is edited.
const maxFile = 8 << 20

// read takes a missing file as an empty one.
func read(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return "", fmt.Errorf("it is not a plain file of at most %d MiB", maxFile>>20)
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

// Apply makes the change in one step, so that the agent never reads half of
// it. A symbolic link stays one, and the file keeps its permissions.
func (e Edit) Apply() error {
	if e.After == e.Before {
		return nil
	}
	if err := e.apply(); err != nil {
		return fmt.Errorf("%s is left as it is: %w", e.path, err)
	}
	return nil
}

func (e Edit) apply() error {
	target, linked := e.path, false
	if _, err := os.Readlink(e.path); err == nil {
		if target, err = filepath.EvalSymlinks(e.path); err != nil {
			return fmt.Errorf("follow the link: %w", err)
		}
		linked = true
	}
	if info, err := os.Stat(target); err == nil && info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if now, err := read(target); err != nil || now != e.Before {
		return cmp.Or(err, errors.New("another program has just changed it; try again"))
	}
	if e.After == "" && !linked {
		return os.Remove(target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	text := e.After
	if text == "" && e.format.Layout != adapter.HookTables {
		text = "{}\n"
	}
	return atomic.WriteFile(target, strings.NewReader(text))
}
