package mcp

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestStdinWaitsThirtySecondsForAnAnswer(t *testing.T) {
	const report = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"report"}}` + "\n"
	synctest.Test(t, func(t *testing.T) {
		s := newStreams(strings.NewReader(fmt.Sprintf(report+report, 1, 2)), io.Discard, func(string) bool { return true })
		if _, err := s.Connect(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i, want := range []struct {
			wait time.Duration
			err  error
		}{{0, nil}, {30 * time.Second, nil}, {30 * time.Second, io.EOF}} {
			began := time.Now()
			if _, err := s.Read(t.Context()); !errors.Is(err, want.err) || time.Since(began) != want.wait {
				t.Errorf("read %d: %v after %v", i, err, time.Since(began))
			}
		}
	})
}
