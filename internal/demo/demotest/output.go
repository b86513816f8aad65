package demotest

import (
	"strings"
	"sync"
	"testing"
)

// An Output collects what a running program prints. The zero value is ready.
type Output struct {
	mu     sync.Mutex
	unread string
}

// Write implements [io.Writer].
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unread += string(p)
	return len(p), nil
}

// Expect waits for text to be printed after whatever was expected before.
func (o *Output) Expect(t *testing.T, text string) {
	t.Helper()
	var unread string
	defer func() {
		if t.Failed() {
			t.Logf("printed instead:\n%s", unread)
		}
	}()
	Eventually(t, "the output has "+text, func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		unread = o.unread
		_, rest, found := strings.Cut(unread, text)
		if found {
			o.unread = rest
		}
		return found
	})
}
