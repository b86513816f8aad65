package follow

import (
	"bytes"
	"io"
	"os"
)

// Peek returns the first 64 KB of a regular file without a byte order mark, or
// nothing if it cannot be read.
func Peek(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path) //nolint:gosec // The path is of an agent's own file.
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return bytes.TrimPrefix(start, []byte("\xef\xbb\xbf"))
}
