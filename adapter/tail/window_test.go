package tail

import (
	"testing"
)

func TestAnArchiveThatNeedsAWindowPastTheLimitIsRefused(t *testing.T) {
	// The descriptors are of 128 MiB, and of the next size that zstd has.
	for descriptor, read := range map[string]bool{"\x88": true, "\x89": false} {
		path, out := tempPath(t)+".zst", &sink{}
		write(t, path, "\x28\xb5\x2f\xfd\x00"+descriptor+"\x21\x00\x00one\n")
		if err := Import(t.Context(), path, nil, newEcho, out); (err == nil) != read || (len(out.lines()) == 1) != read {
			t.Errorf("descriptor %x: %q, %v", descriptor, out.lines(), err)
		}
	}
}
