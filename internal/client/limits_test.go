package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A silentTransport never answers.
type silentTransport struct{}

func (silentTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestARequestFailsAfterThirtySeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := &Client{Addr: "amp.test", http: &http.Client{Transport: silentTransport{}}}, time.Now()
		if err := c.do(t.Context(), http.MethodGet, "/", nil, nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 30*time.Second {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}

func TestAnAnswerPastTheLimitNamesIt(t *testing.T) {
	read := func(size int) error {
		return decodeUpTo(1<<20, io.NopCloser(strings.NewReader(`["`+strings.Repeat("a", size-4)+`"]`)), new([]string))
	}
	if at, past := read(1<<20), read(1<<20+1); at != nil || !strings.Contains(fmt.Sprint(past), "limit of 1 MiB") {
		t.Errorf("at the limit: %v; past it: %v", at, past)
	}
}
