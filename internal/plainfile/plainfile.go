// Package plainfile reads files that others write. It never blocks on a FIFO or
// a device, and never reads without a limit.
package plainfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// ErrNotRegular is why a folder, a FIFO or a device is not opened.
var ErrNotRegular = errors.New("not a regular file")

var byteOrderMark = []byte("\ufeff")

// Open opens a regular file for reading. It does not block, even on a FIFO that
// takes the file's place at the last moment.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Read returns a file's text without a byte order mark. It reads nothing of a
// file that is over limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s: %w", path, tooLarge(limit))
	}
	return ReadAll(file, limit)
}

// ReadAll is [Read] for a stream.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(text)) > limit {
		return nil, tooLarge(limit)
	}
	return bytes.TrimPrefix(text, byteOrderMark), err
}

func tooLarge(limit int64) error {
	if limit%(1<<20) == 0 {
		return fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	}
	return fmt.Errorf("larger than the limit of %d bytes", limit)
}

// Peek returns the first 64 KB of a file without a byte order mark, or nothing
// if it cannot be read.
func Peek(path string) []byte {
	file, err := Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return bytes.TrimPrefix(start, byteOrderMark)
}

// Exists reports whether path leads to a regular file.
func Exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// ModTime is when a file or folder last changed, or zero if it does not exist.
func ModTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
