package client

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Statuses that are no answer.
const down, silent = -1, -2

// A sentSpan is a span as it is on the wire.
type sentSpan map[string]any

type sentBatch struct {
	Spans       []sentSpan
	SessionMeta map[string]any
}

// A fakeAmp answers with no network, so that it works in a synctest bubble.
type fakeAmp struct {
	mu sync.Mutex
	// status, if set, is that of every answer.
	status int
	// intervention is the next answer to a poll. Its hint is given once.
	intervention struct{ Status, Hint string }
	tries        int
	stored       []sentBatch
	errors       []error
}

func newClient(t *testing.T) (*Client, *fakeAmp) {
	t.Helper()
	amp := &fakeAmp{}
	c, err := New(Options{Key: "al_test", Base: amp, OnError: func(err error) {
		amp.with(func() { amp.errors = append(amp.errors, err) })
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close(t.Context()) })
	return c, amp
}

func (a *fakeAmp) with(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}

func (a *fakeAmp) answerWith(status int) { a.with(func() { a.status = status }) }

func (a *fakeAmp) intervene(status, hint string) {
	a.with(func() { a.intervention.Status, a.intervention.Hint = status, hint })
}

// RoundTrip refuses a whole batch that has a span named "bad".
func (a *fakeAmp) RoundTrip(r *http.Request) (*http.Response, error) {
	var status int
	a.with(func() { status, a.tries = a.status, a.tries+1 })
	if status == silent {
		<-r.Context().Done()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	w := httptest.NewRecorder()
	var batch sentBatch
	switch {
	case status == down:
		return nil, errors.New("connection refused")
	case status != 0:
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"message": "not now"}`)
	case r.Method == http.MethodGet:
		_ = json.NewEncoder(w).Encode(a.intervention)
		a.intervention.Hint = ""
	case json.NewDecoder(r.Body).Decode(&batch) != nil, slices.ContainsFunc(batch.Spans, func(s sentSpan) bool { return s["name"] == "bad" }):
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"message": ["a bad span"]}`)
	default:
		a.stored = append(a.stored, batch)
		_, _ = io.WriteString(w, `{"status": "accepted"}`)
	}
	return w.Result(), nil
}

func (a *fakeAmp) batches() (batches []sentBatch) {
	a.with(func() { batches = slices.Clone(a.stored) })
	return batches
}

func (a *fakeAmp) spans() (spans []sentSpan) {
	for _, batch := range a.batches() {
		spans = append(spans, batch.Spans...)
	}
	return spans
}

// names lists the stored spans, with a bar between batches.
func (a *fakeAmp) names() string {
	var all []string
	for _, batch := range a.batches() {
		var names []string
		for _, s := range batch.Spans {
			names = append(names, s["name"].(string))
		}
		all = append(all, strings.Join(names, " "))
	}
	return strings.Join(all, " | ")
}

// has lists some of a span's fields as JSON.
func (s sentSpan) has(fields ...string) string {
	var values []string
	for _, field := range fields {
		values = append(values, string(encode(s[field])))
	}
	return strings.Join(values, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
